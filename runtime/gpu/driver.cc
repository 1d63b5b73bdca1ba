#include "runtime/gpu/driver.h"

#include <dlfcn.h>

#include <cstdlib>

#include "runtime/base/status.h"

namespace frit::cuda {
namespace {

constexpr int kOldestVersion = 12000;
constexpr const char* kRemedy =
    "install NVIDIA's driver, release 525 or later, or use --device=cpu";

// Gives the name of the first function that the library lacks, or null.
const char* Resolve(void* library, Driver& driver) {
  const char* missing = nullptr;
#define FRIT_RESOLVE(name, suffix, parameters)                                          \
  driver.name = reinterpret_cast<decltype(driver.name)>(dlsym(library, #name #suffix)); \
  if (driver.name == nullptr && missing == nullptr) missing = #name #suffix;
  FRIT_CUDA_FUNCTIONS(FRIT_RESOLVE)
#undef FRIT_RESOLVE
  return missing;
}

}  // namespace

absl::StatusOr<Driver> Driver::Load(std::string library) {
  if (const char* chosen = std::getenv("FRIT_CUDA_DRIVER"); library.empty() && chosen != nullptr) {
    library = chosen;
  }
  if (library.empty()) library = "libcuda.so.1";
  void* handle = dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) return Unavailable("no CUDA driver (", dlerror(), "): ", kRemedy);

  Driver driver;
  driver.library = handle;
  const char* missing = Resolve(handle, driver);
  // An old driver lacks functions too, but its version is the better explanation.
  if (driver.cuDriverGetVersion != nullptr &&
      driver.cuDriverGetVersion(&driver.version) == Result::kSuccess &&
      driver.version < kOldestVersion) {
    return Unavailable("the driver ", library, " supports CUDA ", driver.version / 1000, ".",
                       driver.version % 1000 / 10, ", and Frit needs 12.0: ", kRemedy);
  }
  if (missing != nullptr) {
    return Unavailable(library, " is not a usable CUDA driver, as it lacks ", missing, ": ",
                       kRemedy);
  }
  if (const absl::Status started = driver.Check(driver.cuInit(0), "cuInit"); !started.ok()) {
    return Unavailable("the CUDA driver found no usable GPU: ", started.message());
  }
  return driver;
}

absl::Status Driver::Check(Result result, const char* call) const {
  if (result == Result::kSuccess) return absl::OkStatus();
  const char* name = nullptr;
  const char* text = nullptr;
  const bool is_known = cuGetErrorName(result, &name) == Result::kSuccess &&
                        cuGetErrorString(result, &text) == Result::kSuccess;
  const std::string message = is_known
                                  ? absl::StrCat(call, " gave ", name, " (", text, ")")
                                  : absl::StrCat(call, " gave error ", static_cast<int>(result));
  return result == Result::kOutOfMemory ? ResourceExhausted(message) : Internal(message);
}

}  // namespace frit::cuda
