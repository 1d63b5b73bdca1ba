#include "jit/jax/shared_engine.h"

#include <array>
#include <utility>

FritError* frit_jax_engine(FritEngine** engine) {
  // Never freed, since XLA's threads may outlive statics.
  static const auto kOutcome = [] {
    // As in JAX's own GPU back end, only a product that asks for the highest precision gets it.
    const std::array defaults = {"--auto_jit=off", "--tf32=on"};
    const FritEngineOptions options{.struct_size = sizeof(options),
                                    .default_flags = defaults.data(),
                                    .default_flag_count = defaults.size()};
    FritEngine* created = nullptr;
    const FritError* error = frit_engine_create(&options, &created);
    return std::pair(created, error);
  }();
  const auto [created, error] = kOutcome;
  if (error != nullptr) return frit_error_create(frit_error_code(error), frit_error_message(error));
  *engine = created;
  return nullptr;
}
