#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "runtime/gpu/cuda_api.h"

namespace frit::cuda {

// The entry points of an initialised driver library, which stays loaded for good.
struct Driver {
  // An empty `library` means $FRIT_CUDA_DRIVER, or else the system's libcuda.so.1.
  static absl::StatusOr<Driver> Load(std::string library);

  // Running out of memory is ResourceExhausted, and any other failure Internal.
  absl::Status Check(Result result, const char* call) const;

  void* library = nullptr;  // As dlopen gave it.
  int version = 0;          // 12040 for CUDA 12.4.
// NOLINTNEXTLINE(bugprone-macro-parentheses): these are parts of a declarator.
#define FRIT_DECLARE(name, suffix, parameters) Result(*name) parameters = nullptr;
  FRIT_CUDA_FUNCTIONS(FRIT_DECLARE)
#undef FRIT_DECLARE
};

// A device's primary context, which other libraries in the process share.
struct Connection {
  Driver driver;
  Context context = nullptr;
};

// Makes the context current while it lives, and then leaves the thread as it found it.
class ScopedContext {
 public:
  explicit ScopedContext(const Connection& connection)
      : driver_(connection.driver),
        pushed_(driver_.cuCtxPushCurrent(connection.context) == Result::kSuccess) {}
  ~ScopedContext() {
    Context popped = nullptr;
    if (pushed_) driver_.cuCtxPopCurrent(&popped);
  }
  ScopedContext(const ScopedContext&) = delete;
  ScopedContext& operator=(const ScopedContext&) = delete;

  const Driver* operator->() const { return &driver_; }

 private:
  const Driver& driver_;
  bool pushed_;
};

inline Address AddressOf(const void* pointer) { return reinterpret_cast<Address>(pointer); }
// For device addresses, and for the integers that the driver takes in place of pointers.
inline void* AsPointer(uint64_t value) {
  return reinterpret_cast<void*>(value);  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace frit::cuda

// Calls a driver function in a connection's context, and gives a status.
#define FRIT_CUDA_CALL(connection, function, ...) \
  (connection)                                    \
      .driver.Check(::frit::cuda::ScopedContext(connection)->function(__VA_ARGS__), #function)
