#pragma once

#include <algorithm>
#include <cstring>
#include <initializer_list>
#include <string>
#include <vector>

#include "frit/frit.h"
#include "runtime/base/exceptions.h"
#include "runtime/base/status.h"
#include "runtime/tensor/tensor.h"

// What all of the C API's functions share: errors, sized structs and tensors.

struct FritError {
  FritCode code;
  std::string message;
};

struct FritTensor {
  frit::Tensor value;
};

namespace frit::api {

// Null for success. Never fails, even if memory has run out.
FritError* ToError(const absl::Status& status) noexcept;
// Frees `error`, which may be null.
absl::Status ConsumeError(FritError* error);

// An argument of any pointer type.
struct RequiredPointer {
  template <typename T>
  RequiredPointer(T* pointer) : is_null(pointer == nullptr) {}
  bool is_null;
};

// The body of each function that can fail. `required` are the arguments that must not be null.
template <typename Body>
FritError* Guard(const char* function, std::initializer_list<RequiredPointer> required,
                 const Body& body) noexcept {
  return ToError(CatchExceptions([&]() -> absl::Status {
    if (std::ranges::any_of(required, &RequiredPointer::is_null)) {
      return InvalidArgument(function, ": a required argument is NULL");
    }
    return body();
  }));
}

// Fails if a struct of `size` bytes has none, or uses fields beyond the `known` bytes.
absl::Status CheckStructSize(const void* given, size_t size, size_t known);

// A caller's struct, which may be of an older or newer version. Null gives the defaults.
template <typename Struct>
absl::StatusOr<Struct> ReadStruct(const Struct* given) {
  Struct copy{};
  if (given == nullptr) return copy;
  FRIT_RETURN_IF_ERROR(CheckStructSize(given, given->struct_size, sizeof(Struct)));
  std::memcpy(&copy, given, std::min(given->struct_size, sizeof(Struct)));
  return copy;
}

// Fills in the fields that the caller's version of the struct has.
template <typename Struct>
absl::Status WriteStruct(Struct value, Struct* wanted) {
  FRIT_RETURN_IF_ERROR(CheckStructSize(wanted, wanted->struct_size, wanted->struct_size));
  value.struct_size = wanted->struct_size;
  std::memcpy(wanted, &value, std::min(wanted->struct_size, sizeof(Struct)));
  return absl::OkStatus();
}

// `what` names the array in errors.
absl::StatusOr<std::vector<std::string>> ReadStrings(const char* what, const char* const* strings,
                                                     size_t count);

absl::Status CheckIndex(const char* what, size_t index, size_t count);

// Hands a new tensor to the caller.
absl::Status GiveTensor(absl::StatusOr<Tensor> tensor, FritTensor** result);
absl::Status GiveTensorMap(absl::StatusOr<NamedTensors> tensors, FritTensorMap** result);

// Whether the tensor is in Frit's memory, which frit_tensor_mutable_data has handed out.
bool IsLent(const Tensor& tensor);

FritDType ToApi(DType dtype);
// Invalid for a number that names no type.
DType FromApi(FritDType dtype);

}  // namespace frit::api
