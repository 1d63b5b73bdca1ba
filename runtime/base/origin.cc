#include "runtime/base/origin.h"

#include "runtime/base/status.h"

namespace frit {
namespace {

constexpr absl::string_view kBlamedNode = "frit/node";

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

}  // namespace frit
