#pragma once

#include <exception>
#include <new>
#include <stdexcept>
#include <system_error>

#include "absl/status/status.h"

namespace frit {

// Stands in for std::bad_alloc where it is a limit that has run out, and says which.
class LimitError : public std::runtime_error {
 public:
  using runtime_error::runtime_error;
};

// Calls `work`, which returns a Status or StatusOr, and turns an exception into an error. The
// standard library throws when memory or threads run out.
template <typename Work>
auto CatchExceptions(const Work& work) -> decltype(work()) {
  try {
    return work();
  } catch (const std::bad_alloc&) {
    return absl::ResourceExhaustedError("out of memory");
  } catch (const LimitError& error) {
    return absl::ResourceExhaustedError(error.what());
  } catch (const std::length_error&) {
    return absl::ResourceExhaustedError("out of memory");
  } catch (const std::system_error& error) {
    if (error.code() != std::errc::resource_unavailable_try_again) {
      return absl::InternalError(error.what());
    }
    return absl::ResourceExhaustedError("the system has no thread to spare");
  } catch (const std::exception& exception) {
    return absl::InternalError(exception.what());
  }
}

}  // namespace frit
