#include "codegen/from_stablehlo/ops/regions.h"

#include <array>

#include "absl/algorithm/container.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "codegen/from_stablehlo/ops/numbers.h"

namespace frit::stablehlo {
namespace {

class Speller {
 public:
  Speller(const OpContext& op, const Body& region, absl::string_view letters)
      : op_(op), region_(region), letters_(letters) {}

  bool Append(int value) {
    constexpr size_t kLongest = 1024;
    if (text.size() > kLongest) return false;
    if (const auto found = absl::c_find(region_.arguments, value);
        found != region_.arguments.end()) {
      text += At(letters_, found - region_.arguments.begin(), "operand for argument");
      return text.back() != '?';
    }
    const Operation* producer = ProducerOf(region_, value);
    if (producer == nullptr) {
      absl::StrAppend(&text, "%", value);
      return true;
    }
    if (!producer->regions.empty()) return false;
    AppendName(*producer, value);
    for (size_t i = 0; i < producer->operands.size(); ++i) {
      text += i == 0 ? '(' : ',';
      if (!Append(producer->operands[i])) return false;
    }
    text += ')';
    return true;
  }

  std::string text;

 private:
  void AppendName(const Operation& producer, int value) {
    constexpr std::array kDirections = {"EQ", "NE", "GE", "GT", "LE", "LT"};
    if (const std::optional<Comparison> comparison = ComparisonOf(op_, &producer)) {
      absl::StrAppend(&text, kDirections[static_cast<int>(comparison->direction)],
                      comparison->is_total ? "!" : "");
      return;
    }
    absl::StrAppend(&text, producer.name.substr(0, producer.name.rfind("_v")),
                    absl::BytesToHexString(producer.properties));
    if (producer.results.size() > 1) absl::StrAppend(&text, "#", value - producer.results[0]);
    if (absl::EndsWith(producer.name, "convert_v1"))
      absl::StrAppend(&text, ":", op_.TypeNumber(value));
  }

  const OpContext& op_;
  const Body& region_;
  const absl::string_view letters_;
};

}  // namespace

Comparison ComparisonOf(Attribute direction, Attribute type) {
  constexpr uint64_t kTotalOrder = 2;
  Require(direction.Choice() <= static_cast<uint64_t>(Direction::kLt), "it has no such direction");
  return {static_cast<Direction>(direction.Choice()), type.Choice() == kTotalOrder};
}

const Operation* ProducerOf(const Body& region, int value) {
  const auto found = absl::c_find_if(
      region.ops, [&](const Operation& op) { return absl::c_linear_search(op.results, value); });
  return found == region.ops.end() ? nullptr : &*found;
}

std::optional<Comparison> ComparisonOf(const OpContext& op, const Operation* compare) {
  if (compare == nullptr || compare->name != "compare_v1" || compare->operands.size() != 2) {
    return std::nullopt;
  }
  const Artifact& artifact = op.lowering().artifact();
  return ComparisonOf(artifact.PropertyOf(*compare, 1), artifact.PropertyOf(*compare, 0));
}

std::optional<std::string> Spell(const OpContext& op, const Body& region, int value,
                                 absl::string_view letters) {
  Speller speller(op, region, letters);
  return speller.Append(value) ? std::optional(std::move(speller.text)) : std::nullopt;
}

std::optional<Opcode> CombinerOf(const OpContext& op, size_t region, DType dtype) {
  constexpr std::array<std::pair<const char*, Opcode>, 7> kCommutative = {
      {{"add", Opcode::kAdd},
       {"multiply", Opcode::kMul},
       {"minimum", Opcode::kMin},
       {"maximum", Opcode::kMax},
       {"and", Opcode::kAnd},
       {"or", Opcode::kOr},
       {"xor", Opcode::kXor}}};
  const Body& body = op.region(region);
  const std::vector<int>& results = body.ops.back().operands;
  if (body.arguments.size() != 2 || results.size() != 1) return std::nullopt;
  const std::optional<std::string> formula = Spell(op, body, results[0], "ab");
  if (formula == "b") return Opcode::kCopy;
  if (formula == "subtract(a,b)") return Opcode::kSub;
  for (const auto& [name, opcode] : kCommutative) {
    if (IsComplex(dtype) && opcode != Opcode::kAdd) continue;
    if (formula == absl::StrCat(name, "(a,b)") || formula == absl::StrCat(name, "(b,a)")) {
      return OpcodeFor(opcode, dtype);
    }
  }
  return std::nullopt;
}

std::optional<Opcode> ReducerOf(const OpContext& op, size_t region, DType dtype) {
  const std::optional<Opcode> combine = CombinerOf(op, region, dtype);
  if (combine == Opcode::kCopy || combine == Opcode::kSub || combine == Opcode::kXor) {
    return std::nullopt;
  }
  return combine;
}

}  // namespace frit::stablehlo
