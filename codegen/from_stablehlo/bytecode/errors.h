#pragma once

#include "absl/strings/str_cat.h"
#include "codegen/ir/builder.h"

// Reading and lowering fail as the IR's builder does, by throwing TypeError. Their entries turn it
// into a status.
namespace frit::stablehlo {

// For what no valid module holds.
template <typename... Parts>
void Require(bool condition, const Parts&... message) {
  if (!condition) [[unlikely]]
    throw ir::TypeError(absl::StrCat(message...));
}

// For what is valid, but beyond Frit.
template <typename... Parts>
[[noreturn]] void Decline(const Parts&... reason) {
  throw ir::TypeError(absl::StrCat(reason...), absl::StatusCode::kUnimplemented);
}

inline void RequireWithin(const absl::Status& limit) {
  if (!limit.ok()) throw ir::TypeError(std::string(limit.message()), limit.code());
}

}  // namespace frit::stablehlo
