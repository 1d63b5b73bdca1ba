#include "codegen/ir/failed_check.h"

namespace frit {
namespace {

constexpr absl::string_view kFailedCheck = "frit/failed_check";
constexpr absl::string_view kBrokenAssumption = "frit/broken_assumption";

}  // namespace

absl::Status FailedCheck(absl::StatusCode code, absl::string_view message, const OriginRef& origin,
                         bool is_assumption) {
  absl::Status error = Blame({code, message}, origin);
  error.SetPayload(kFailedCheck, {});
  if (is_assumption) error.SetPayload(kBrokenAssumption, {});
  return error;
}

bool IsFailedCheck(const absl::Status& error) { return error.GetPayload(kFailedCheck).has_value(); }

bool IsBrokenAssumption(const absl::Status& error) {
  return error.GetPayload(kBrokenAssumption).has_value();
}

}  // namespace frit
