#pragma once

#include <cstdio>
#include <string>

namespace frit {

// Tells the user, on standard error, of something that does not stop the run.
inline void Warn(const std::string& message) {
  std::fprintf(stderr, "frit: warning: %s\n", message.c_str());
}

}  // namespace frit
