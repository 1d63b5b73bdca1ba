#pragma once

#include <sstream>
#include <string>

#include "runtime/gpu/cuda_api.h"

namespace frit::driver_double {

// Thrown wherever the real driver or GPU would fail, or would be allowed to misbehave.
struct Fault {
  cuda::Result result;
  std::string message;
};

template <typename... Parts>
[[noreturn]] void Fail(cuda::Result result, const Parts&... parts) {
  std::ostringstream message;
  (message << ... << parts);
  throw Fault{result, message.str()};
}

template <typename... Parts>
[[noreturn]] void RefusePtx(const Parts&... parts) {
  Fail(cuda::Result::kInvalidPtx, parts...);
}

}  // namespace frit::driver_double
