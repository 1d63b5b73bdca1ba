#include "codegen/backends/cpu/narrow_factors.h"

#include <algorithm>
#include <array>
#include <optional>

#include "codegen/analysis/coded_values.h"
#include "codegen/analysis/patterns.h"
#include "codegen/analysis/rounding_sensitivity.h"
#include "codegen/backends/cpu/multipliers.h"
#include "codegen/composites/arrays.h"
#include "codegen/composites/factors.h"
#include "codegen/ir/rewrite.h"
#include "codegen/kernel/access.h"

namespace frit::ir {
namespace {

// With fewer, packing an operand that changes costs more than the product.
constexpr int64_t kLeastRowsToPack = 4;
constexpr int64_t kLeastRunOfTerms = 3;

// The product of `old`, with the result's last axis coming from the right.
class NarrowProduct {
 public:
  NarrowProduct(const Instruction& old, std::span<const Value> operands, int right)
      : old_(old),
        left_(old, 1 - right, operands[1 - right]),
        right_(old, right, operands[right]) {}

  Value OfBytes(const Target& target) const {
    std::optional<CodedValue> a = FindCodes(left_.value);
    std::optional<CodedValue> b = FindCodes(right_.value, ColumnAxis());
    const auto is_bytes = [](const std::optional<CodedValue>& x) {
      return x && !x->scale && ByteWidth(x->codes.dtype()) == 1;
    };
    if (!is_bytes(a) || !is_bytes(b)) return {};
    const bool is_small =
        b->codes.dtype() == DType::kInt8 && IsWithin(b->codes, cpu::kMostSmallWeight);
    a = a->As(cpu::LeftTypeForBytes(is_small, target), DType::kInt32);
    b = b->As(DType::kInt8, DType::kInt32);
    Value sum = InWholeLanes(a->codes, b->codes);
    if (sum && a->shift) sum = sum + a->shift * SumsOfRight(Convert(b->codes, DType::kInt32));
    return sum && b->shift ? sum + b->shift * SumsOfLeft() : sum;
  }

  Value OfBFloat16(const Target& target) const {
    const std::optional<CodedValue> a = FindCodes(left_.value);
    const std::optional<CodedValue> b = FindCodes(right_.value);
    if (!a || !b || target.sums_portably || !a->IsPlain() || !b->IsPlain() ||
        cpu::MultiplierFor(a->codes.dtype(), b->codes.dtype(), target) !=
            cpu::Multiplier::kBFloat16)
      return {};
    return InWholeLanes(a->codes, b->codes);
  }

  Value WithNarrowWeights(bool may_round_differently) const {
    std::optional<CodedValue> b = FindCodes(right_.value, ColumnAxis());
    if (!b || (!b->IsPlain() && !may_round_differently)) return {};
    // Codes about zero leave less for the shift to cancel.
    if (b->shift && b->codes.dtype() == DType::kUInt8) b = b->As(DType::kInt8, DType::kFloat32);
    Value sum = Multiply(left_.value, b->codes);
    if (b->scale) sum = sum * b->scale;
    return b->shift ? sum + b->shift * SumsOfLeft() : sum;
  }

 private:
  int ColumnAxis() const {
    return static_cast<int>(std::ranges::find(right_.labels, old_.type.rank() - 1) -
                            right_.labels.begin());
  }

  Value Multiply(Value a, Value b) const {
    if (old_.opcode == Opcode::kConv) return Conv(a, b, old_.attrs<ConvAttrs>());
    return Dot(a, b, left_.labels, right_.labels, old_.type.rank());
  }

  // Makes the last summed axis contiguous on the left, and a whole number of lanes long.
  Value InWholeLanes(Value a, Value b) const {
    const int terms = cpu::TermsPerLane(a.dtype());
    const auto axis = static_cast<int>(left_.summed().back());
    const Extent missing = RoundUp(a.dim(axis), terms) - a.dim(axis);
    const std::optional<Extents> strides = ViewStrides(*a.get());
    if (terms > 1 && (missing > 0 || !strides || (*strides)[axis] != 1)) {
      // Overlapping windows would have to be spelled out.
      if (a.dim(axis) < kLeastRunOfTerms || a.size() > ViewSource(*a.get()).type.size()) return {};
      const int last = a.rank() - 1;
      a = MoveAxis(Copy(PadAxis(MoveAxis(a, axis, last), 0, last, 0, missing)), last, axis);
      b = PadAxis(b, 0, static_cast<int>(right_.summed().back()), 0, missing);
    }
    return Multiply(a, b);
  }

  // The product, had the other operand been all ones.
  Value SumsOfLeft() const {
    if (old_.opcode == Opcode::kDot)
      return left_.Aligned(left_.ReduceTerms(Opcode::kAdd, left_.value));
    const Value x = left_.value;
    const Shape taps = JoinDims({old_.attrs<ConvAttrs>().window.sizes, {1, 1}});
    return Multiply(ReduceSum(x, {x.rank() - 1}, kKeepDims),
                    Full(x.function(), x.dtype(), taps, 1));
  }

  Value SumsOfRight(Value weights) const {
    const auto* conv = std::get_if<ConvAttrs>(&old_.attributes);
    if (conv == nullptr || (AllEqual(conv->window.low, 0) && AllEqual(conv->window.high, 0))) {
      return right_.Aligned(right_.ReduceTerms(Opcode::kAdd, weights));
    }
    Shape plane = left_.value.shape();
    plane.front() = plane.back() = 1;
    return Multiply(Full(weights.function(), weights.dtype(), plane, 1),
                    ReduceSum(weights, {weights.rank() - 2}, kKeepDims));
  }

  const Instruction& old_;
  Factor left_;
  Factor right_;
};

// Which operand alone has the result's last axis, if the product could run in tiles.
std::optional<int> SideOfColumns(const Instruction& op) {
  const bool has_tiles = op.type.dtype == DType::kFloat32 || op.type.dtype == DType::kInt32;
  if (!has_tiles || !IsContraction(op) || op.type.rank() == 0 || op.type.shape.back() == 1)
    return std::nullopt;
  if (op.opcode == Opcode::kConv)
    return op.attrs<ConvAttrs>().groups == 1 ? std::optional(1) : std::nullopt;
  const auto has_columns = [&](const Dims& labels) {
    return std::ranges::count(labels, op.type.rank() - 1) > 0;
  };
  const auto& [lhs, rhs] = op.attrs<DotAttrs>();
  if (has_columns(lhs) == has_columns(rhs)) return std::nullopt;
  return has_columns(rhs) ? 1 : 0;
}

}  // namespace

bool NarrowFactors(Function& function, const Target& target) {
  const auto widens = [](const Instruction* op) {
    return op->opcode == Opcode::kConvert && IsCode(op->operand(0).type.dtype);
  };
  if (std::ranges::none_of(function.instructions(), widens)) return false;
  const std::vector<bool> stable = FindStableValues(function);
  const RoundingSensitivity sensitivity(function);
  return RewriteWhere(
      function, [](const Instruction& op) { return SideOfColumns(op).has_value(); },
      [&](Function&, const Instruction& old, std::span<const Value> operands) -> Value {
        const int right = *SideOfColumns(old);
        const bool has_weights = stable[old.operand(right).id];
        const Extent rows = ReadsPerWeight(old, right);
        if (!has_weights && rows < kLeastRowsToPack) return {};
        const NarrowProduct product(old, operands, right);
        if (old.type.dtype == DType::kInt32) return product.OfBytes(target);
        if (const Value sum = product.OfBFloat16(target)) return sum;
        if (!has_weights || stable[old.id] || !WaitsForWeights(old, right)) return {};
        return product.WithNarrowWeights(!sensitivity.Matters(old));
      });
}

}  // namespace frit::ir
