#pragma once

#include <cstdio>
#include <cstdlib>

namespace frit::internal {

[[noreturn]] inline void CheckFailed(const char* file, int line, const char* what) {
  std::fprintf(stderr, "frit: internal error at %s:%d: %s\n", file, line, what);
  std::abort();
}

}  // namespace frit::internal

// For Frit's own invariants only. Anything that a user can cause returns a status.
#define FRIT_CHECK(condition)                        \
  (__builtin_expect(static_cast<bool>(condition), 1) \
       ? void()                                      \
       : ::frit::internal::CheckFailed(__FILE__, __LINE__, #condition))

#define FRIT_UNREACHABLE() ::frit::internal::CheckFailed(__FILE__, __LINE__, "unreachable")
