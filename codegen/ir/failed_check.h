#pragma once

#include "absl/status/status.h"
#include "runtime/base/origin.h"

namespace frit {

// The error of a `check` that failed. Whatever its code, it can be told from a mishap of the run.
absl::Status FailedCheck(absl::StatusCode code, absl::string_view message, const OriginRef& origin,
                         bool is_assumption);

bool IsFailedCheck(const absl::Status& error);
// Whether the check was the compiler's own, so that the program is not at fault.
bool IsBrokenAssumption(const absl::Status& error);

}  // namespace frit
