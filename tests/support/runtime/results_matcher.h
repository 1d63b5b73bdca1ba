#pragma once

#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_join.h"
#include "tests/support/runtime/tensor_text.h"

namespace frit {

MATCHER_P(GivesTensors, texts, "gives " + absl::StrJoin(texts, ", ")) {
  *result_listener << arg.status();
  if (!arg.ok() || arg->size() != texts.size()) return false;
  for (size_t i = 0; i < texts.size(); ++i) {
    *result_listener << "; result " << i << " ";
    if (!testing::ExplainMatchResult(IsTensor(texts[i]), (*arg)[i], result_listener)) return false;
  }
  return true;
}

// Matches a successful run's results, in the notation of TensorFromText.
template <typename... Texts>
auto Gives(const Texts&... texts) {
  return GivesTensors(std::vector<std::string>{texts...});
}

}  // namespace frit
