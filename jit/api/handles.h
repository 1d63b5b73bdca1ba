#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "frit/frit.h"
#include "jit/embed/caller_gpu.h"
#include "jit/embed/shared_clusters.h"
#include "jit/session/session.h"
#include "jit/session/variables.h"
#include "jit/stablehlo/module_cache.h"

struct FritSession {
  std::shared_ptr<frit::Session> session;
  std::vector<frit::VariableInfo> variables;
};

struct FritEngine {
  std::shared_ptr<frit::Engine> engine;
  std::optional<frit::CallerGpu> gpu;
  frit::SharedClusters clusters{engine};
  std::shared_ptr<frit::ModuleCache> modules = std::make_shared<frit::ModuleCache>(engine);
};

struct FritDeviceTensor {
  frit::Tensor value;
  frit::Shape shape = value.shape();  // Stays put when `value` is replaced by a copy.
};

struct FritCancellation {
  frit::Cancellation cancellation;
};

struct FritCall {
  std::shared_ptr<frit::Session> session;  // Owns `call`.
  const frit::Call* call;
};

namespace frit::api {

// The environment's flags, overridden by these, and checked.
absl::StatusOr<Flags> ReadFlagsOverEnvironment(const char* const* flags, size_t count);

absl::StatusOr<CallSpec> ReadCallSpec(const FritCallSpec* given);

absl::Status RunWithOptions(const Call& call, const FritRunOptions* given,
                            std::span<const Tensor* const> inputs, std::span<Tensor> outputs);

}  // namespace frit::api
