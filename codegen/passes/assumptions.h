#pragma once

#include "absl/status/status.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "codegen/ir/builder.h"

// A pass may rely on something that is almost always so, if it says so with Assume. Where it is not
// so, the compiled run fails like any failed check, and the launch runs the graph uncompiled.
namespace frit::ir {

inline constexpr absl::string_view kAssumptionPrefix = "compiled code assumes that ";

inline void Assume(Value condition, absl::string_view what) {
  Check(condition, absl::StatusCode::kUnimplemented, absl::StrCat(kAssumptionPrefix, what));
}

inline bool IsBrokenAssumption(const absl::Status& status) {
  return absl::IsUnimplemented(status) && absl::StrContains(status.message(), kAssumptionPrefix);
}

}  // namespace frit::ir
