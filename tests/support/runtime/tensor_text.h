#pragma once

#include <gmock/gmock.h>

#include <string>

#include "absl/strings/str_cat.h"
#include "tests/support/runtime/graph_text.h"

namespace frit {

// Matches a tensor that is bit for bit the one that TensorFromText reads.
MATCHER_P(IsTensor, text, std::string("is ") + text) {
  const Tensor& actual = arg;
  if (!actual.valid()) return false;
  *result_listener << "which is " << actual.TypeToString();
  for (int64_t i = 0; i < std::min<int64_t>(actual.size(), 32); ++i) {
    *result_listener << " "
                     << (actual.dtype() == DType::kString ? actual.elements<std::string>()[i]
                                                          : absl::StrCat(actual.DoubleAt(i)));
  }
  return actual.IsIdenticalTo(TensorFromText(text));
}

}  // namespace frit
