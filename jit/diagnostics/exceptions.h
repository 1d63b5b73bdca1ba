#pragma once

#include <exception>
#include <new>

#include "absl/status/status.h"

namespace frit {

// Calls `work`, which returns a Status or StatusOr, and turns an exception into an error. Frit
// throws none itself, but the standard library does when memory or threads run out.
template <typename Work>
auto CatchExceptions(const Work& work) -> decltype(work()) {
  try {
    return work();
  } catch (const std::bad_alloc&) {
    return absl::ResourceExhaustedError("out of memory");
  } catch (const std::exception& exception) {
    return absl::InternalError(exception.what());
  }
}

}  // namespace frit
