#pragma once

#include <dlfcn.h>

#include "absl/status/status.h"
#include "runtime/base/status.h"

namespace frit {

// A library that is loaded when it is first needed, and then for good, so that processes without a
// use for it neither pay for it nor need to have it.
class SharedLibrary {
 public:
  SharedLibrary(const char* soname, const char* debian_package)
      : handle_(dlopen(soname, RTLD_NOW | RTLD_LOCAL)) {
    if (handle_ != nullptr) return;
    status_ =
        FailedPrecondition("cannot load ", soname, " (Debian: ", debian_package, "): ", dlerror());
  }

  template <typename Function>
  Function* Find(const char* name) {
    void* address = handle_ != nullptr ? dlsym(handle_, name) : nullptr;
    if (address == nullptr) status_.Update(FailedPrecondition("cannot find the function ", name));
    return reinterpret_cast<Function*>(address);
  }

  // Whether it loaded, and had all that was looked for.
  const absl::Status& status() const { return status_; }

 private:
  void* handle_;
  absl::Status status_;
};

}  // namespace frit

// Declares a member that points to the function of that name, in a struct with a member `library`.
// NOLINTNEXTLINE(bugprone-macro-parentheses): `name` is being declared.
#define FRIT_IMPORT(name) decltype(&::name) name = library.Find<decltype(::name)>(#name)
