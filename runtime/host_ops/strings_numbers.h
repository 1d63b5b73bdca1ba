#pragma once

#include "absl/strings/string_view.h"
#include "runtime/tensor/tensor.h"

namespace frit {

// Sets one element of a tensor of strings, or of 32- or 64-bit numbers, to what `text` spells.
// Returns whether it does spell one.
bool ParseElement(absl::string_view text, Tensor& tensor, int64_t index);

}  // namespace frit
