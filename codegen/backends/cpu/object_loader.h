#pragma once

#include <memory>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "codegen/executable/backend.h"

namespace frit {

class LoadedObject : public LoadedKernel {
 public:
  virtual void* entry() const = 0;
  // The first call gives the code its name in debuggers and profilers.
  virtual void NameOnce(absl::FunctionRef<std::string()> name) const = 0;
};

// Links an object file into this process through ORC, and finds the function `entry_name`.
// Thread-safe.
absl::StatusOr<std::shared_ptr<const LoadedObject>> LoadObject(absl::string_view object,
                                                               absl::string_view entry_name);

}  // namespace frit
