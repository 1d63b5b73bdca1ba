#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "runtime/tensor/tensor.h"

namespace frit {

// NumPy's archives of arrays. Errors name the file and the array.
//
// Strings are fixed-width bytes, which lose their trailing zero bytes as they do in NumPy; Unicode
// arrays are read as UTF-8. NumPy has no bfloat16, and stores it as two-byte voids, as we do.

// In the archive's order.
absl::StatusOr<NamedTensors> ReadNpz(const std::string& path);
// A failure leaves an existing file as it was.
absl::Status WriteNpz(const NamedTensors& arrays, const std::string& path, bool compress = false);

// A single array.
bool IsNpyFile(const std::string& path);
absl::StatusOr<Tensor> ReadNpy(const std::string& path);

}  // namespace frit
