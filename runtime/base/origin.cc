#include "runtime/base/origin.h"

#include "runtime/base/status.h"

namespace frit {
namespace {

constexpr absl::string_view kBlamedNode = "frit/node";
constexpr absl::string_view kFailedCheck = "frit/failed_check";
constexpr absl::string_view kBrokenAssumption = "frit/broken_assumption";

}  // namespace

std::string Origin::ToString() const { return absl::StrCat("node '", node, "' (", op, ")"); }

absl::Status Blame(const absl::Status& error, const OriginRef& origin) {
  if (origin == nullptr) return error;
  absl::Status blamed = Annotate(error, origin->ToString());
  blamed.SetPayload(kBlamedNode, absl::Cord(origin->node));
  return blamed;
}

std::optional<std::string> BlamedNode(const absl::Status& error) {
  const auto node = error.GetPayload(kBlamedNode);
  if (!node) return std::nullopt;
  return std::string(*node);
}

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
