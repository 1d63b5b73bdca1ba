#include "jit/api/boundary.h"

#include <array>
#include <span>

namespace frit::api {
namespace {

// Short enough not to allocate.
FritError out_of_memory = {FRIT_RESOURCE_EXHAUSTED, "out of memory"};

constexpr auto kCodeNames = std::to_array(
    {"OK", "CANCELLED", "UNKNOWN", "INVALID_ARGUMENT", "DEADLINE_EXCEEDED", "NOT_FOUND",
     "ALREADY_EXISTS", "PERMISSION_DENIED", "RESOURCE_EXHAUSTED", "FAILED_PRECONDITION", "ABORTED",
     "OUT_OF_RANGE", "UNIMPLEMENTED", "INTERNAL", "UNAVAILABLE", "DATA_LOSS", "UNAUTHENTICATED"});

constexpr auto kDTypes = std::to_array<std::pair<DType, FritDType>>({
    {DType::kFloat32, FRIT_FLOAT32},     {DType::kFloat64, FRIT_FLOAT64},
    {DType::kFloat16, FRIT_FLOAT16},     {DType::kBFloat16, FRIT_BFLOAT16},
    {DType::kInt8, FRIT_INT8},           {DType::kInt16, FRIT_INT16},
    {DType::kInt32, FRIT_INT32},         {DType::kInt64, FRIT_INT64},
    {DType::kUInt8, FRIT_UINT8},         {DType::kUInt16, FRIT_UINT16},
    {DType::kUInt32, FRIT_UINT32},       {DType::kUInt64, FRIT_UINT64},
    {DType::kComplex64, FRIT_COMPLEX64}, {DType::kComplex128, FRIT_COMPLEX128},
    {DType::kQInt8, FRIT_QINT8},         {DType::kQUInt8, FRIT_QUINT8},
    {DType::kQInt16, FRIT_QINT16},       {DType::kQUInt16, FRIT_QUINT16},
    {DType::kQInt32, FRIT_QINT32},       {DType::kBool, FRIT_BOOL},
    {DType::kString, FRIT_STRING},       {DType::kResource, FRIT_RESOURCE},
    {DType::kVariant, FRIT_VARIANT},
});

bool IsErrorCode(FritCode code) { return code > FRIT_OK && code < std::ssize(kCodeNames); }

FritError* NewError(FritCode code, absl::string_view message) noexcept {
  try {
    return new FritError{IsErrorCode(code) ? code : FRIT_UNKNOWN, std::string(message)};
  } catch (const std::bad_alloc&) {
    return &out_of_memory;
  }
}

}  // namespace

FritError* ToError(const absl::Status& status) noexcept {
  return status.ok() ? nullptr : NewError(status.raw_code(), status.message());
}

absl::Status ConsumeError(FritError* error) {
  if (error == nullptr) return absl::OkStatus();
  const absl::Status status(static_cast<absl::StatusCode>(error->code), error->message);
  frit_error_free(error);
  return status;
}

absl::Status CheckStructSize(const void* given, size_t size, size_t known) {
  constexpr size_t kLargestPlausibleSize = 4096;
  if (size < sizeof(size_t) || size > kLargestPlausibleSize) {
    return InvalidArgument("a struct's struct_size is ", size, "; initialise it with FRIT_INIT");
  }
  const std::span bytes(static_cast<const char*>(given), size);
  if (std::ranges::any_of(bytes.subspan(std::min(known, size)), std::identity())) {
    return Unimplemented("a struct uses fields that Frit ", frit_version(), " does not have");
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<std::string>> ReadStrings(const char* what, const char* const* strings,
                                                     size_t count) {
  std::vector<std::string> copies;
  for (size_t i = 0; i < count; ++i) {
    if (strings == nullptr || strings[i] == nullptr) {
      return InvalidArgument(what, "[", i, "] is NULL");
    }
    copies.emplace_back(strings[i]);
  }
  return copies;
}

absl::Status CheckIndex(const char* what, size_t index, size_t count) {
  if (index < count) return absl::OkStatus();
  return OutOfRange("there is no ", what, " ", index, " among ", count);
}

absl::Status GiveTensor(absl::StatusOr<Tensor> tensor, FritTensor** result) {
  if (!tensor.ok()) return tensor.status();
  *result = new FritTensor{*std::move(tensor)};
  return absl::OkStatus();
}

FritDType ToApi(DType dtype) {
  const auto* found = std::ranges::find(kDTypes, dtype, &std::pair<DType, FritDType>::first);
  return found == kDTypes.end() ? FRIT_DTYPE_UNKNOWN : found->second;
}

DType FromApi(FritDType dtype) {
  const auto* found = std::ranges::find(kDTypes, dtype, &std::pair<DType, FritDType>::second);
  return found == kDTypes.end() ? DType::kInvalid : found->first;
}

}  // namespace frit::api

using namespace frit::api;

const char* frit_version(void) { return FRIT_VERSION; }

FritError* frit_error_create(FritCode code, const char* message) {
  return NewError(code, message != nullptr ? message : "");
}

void frit_error_free(FritError* error) {
  if (error != &out_of_memory) delete error;
}

FritCode frit_error_code(const FritError* error) { return error ? error->code : FRIT_OK; }

const char* frit_error_message(const FritError* error) {
  return error ? error->message.c_str() : "";
}

const char* frit_code_name(FritCode code) {
  return kCodeNames[code == FRIT_OK || IsErrorCode(code) ? code : FRIT_UNKNOWN];
}

const char* frit_dtype_name(FritDType dtype) { return frit::DTypeName(FromApi(dtype)); }
