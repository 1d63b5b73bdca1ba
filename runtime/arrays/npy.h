#pragma once

#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "runtime/tensor/tensor.h"

namespace frit {

// One array in NumPy's .npy format; see npz.h for how types correspond.

inline constexpr absl::string_view kNpyMagic = "\x93NUMPY";

// Fills `destination` with the next `bytes` bytes of a stream.
using ReadBytes = absl::FunctionRef<absl::Status(void* destination, int64_t bytes)>;

// `size` is the length of the stream, which the header is checked against before any allocation.
absl::StatusOr<Tensor> DecodeNpy(ReadBytes read, int64_t size);

// The file is the header, then the bytes of a plain tensor: the array itself, unless that holds
// strings.
struct NpyParts {
  std::string header;
  Tensor data;
};
absl::StatusOr<NpyParts> EncodeNpy(const Tensor& array);

}  // namespace frit
