#pragma once

#include <atomic>
#include <cstdint>

namespace frit::driver_double {

// What the process has asked of the double, for tests that see Frit only from outside. Each is
// exported as `uint64_t frit_double_NAME(void)`.
#define FRIT_DOUBLE_TALLIES(X)               \
  X(uploaded_bytes)                          \
  X(downloaded_bytes)                        \
  X(compilations) /* Of PTX. */              \
  X(instructions) /* That warps have run. */ \
  X(graphs_built)

struct Tallies {
#define FRIT_DECLARE(name) std::atomic<uint64_t> name = 0;
  FRIT_DOUBLE_TALLIES(FRIT_DECLARE)
#undef FRIT_DECLARE
};

inline constinit Tallies tallies;

}  // namespace frit::driver_double
