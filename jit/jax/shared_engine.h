#pragma once

#include <memory>

#include "frit/stablehlo.h"

// The process's engine, which both entrances use. Fails if FRIT_FLAGS is wrong.
extern "C" FRIT_API FritError* frit_jax_engine(FritEngine** engine);

namespace frit::jax {

template <auto kFree>
struct Freer {
  void operator()(auto* object) const { kFree(object); }
};

using OwnedError = std::unique_ptr<FritError, Freer<frit_error_free>>;
using OwnedModule = std::unique_ptr<FritModule, Freer<frit_module_free>>;
using OwnedTensor = std::unique_ptr<FritTensor, Freer<frit_tensor_free>>;

}  // namespace frit::jax
