#include "codegen/passes/move_pairs.h"

#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "codegen/ir/rewrite.h"

namespace frit::ir {
namespace {

// Bounds the recursion.
constexpr int kMostSteps = 64;

Shape Paired(const Shape& shape) { return JoinDims({shape, {2}}); }

bool JoinsTwoParts(const Instruction& op) {
  return op.opcode == Opcode::kConcat && op.operands.size() == 2 && op.type.size() > 0 &&
         op.attrs<AxisAttrs>().axis == op.type.rank() - 1 && op.operand(0).type.shape.back() == 1 &&
         op.operand(1).type.shape.back() == 1;
}

// The pairs that two slices of one shape take apart, if they do.
Value SourceOfParts(Value first, Value second) {
  SliceAttrs slice = first->attrs<SliceAttrs>();
  if (first.operand(0) != second.operand(0) || first.rank() == 0 || first.dim(-1) != 1) return {};
  SliceAttrs next = slice;
  next.starts.back() += 1;
  if (next != second->attrs<SliceAttrs>()) return {};
  Shape sizes = first.shape();
  sizes.back() = 2;
  return Reshape(Slice(first.operand(0), slice.starts, sizes, slice.strides),
                 Paired(first.shape()));
}

// Whether a slice takes so little of each row that its own speed does not matter.
bool IsMargin(const Instruction& slice) {
  constexpr int64_t kMostPart = 16;
  return slice.type.shape.back() * kMostPart <= slice.operand(0).type.shape.back();
}

// `op` with one more axis, which it leaves alone. Nothing if it is better on the parts, as it is
// where whole vectors of those would be repeated, padded or shuffled.
std::optional<Attributes> AttributesForPairs(const Instruction& op) {
  Attributes attributes = op.attributes;
  switch (op.opcode) {
    case Opcode::kTranspose: std::get<AxesAttrs>(attributes).axes.push_back(op.type.rank()); break;
    case Opcode::kSlice: {
      auto& slice = std::get<SliceAttrs>(attributes);
      if (op.type.rank() == 0 || (slice.strides.back() != 1 && !IsMargin(op))) return std::nullopt;
      slice.starts.push_back(0);
      slice.strides.push_back(1);
      break;
    }
    case Opcode::kReshape:
    case Opcode::kConcat:
    case Opcode::kGather:
    case Opcode::kScatter:
    case Opcode::kCopy:
    case Opcode::kNeg:
    case Opcode::kAdd:
    case Opcode::kSub: break;
    default: return std::nullopt;
  }
  return attributes;
}

class Pairer {
 public:
  // The two side by side along a new last axis, if that needs no interleaving.
  Value Pair(Value first, Value second, int steps = 0) {
    if (first.opcode() != second.opcode() || first.type() != second.type() ||
        first->operands.size() != second->operands.size() || steps > kMostSteps) {
      return {};
    }
    const std::pair key(first.get(), second.get());
    if (const auto known = pairs_.find(key); known != pairs_.end()) return known->second;
    const Value pair = Build(first, second, steps);
    return pairs_[key] = pair;
  }

 private:
  Value Build(Value first, Value second, int steps) {
    if (first.opcode() == Opcode::kSlice) {
      if (const Value source = SourceOfParts(first, second)) return source;
    }
    if (first == second && first.opcode() == Opcode::kBroadcast && first.operand(0).rank() == 0)
      return Broadcast(first.operand(0), Paired(first.shape()), {});
    std::optional<Attributes> attributes = AttributesForPairs(*first.get());
    if (!attributes || first->attributes != second->attributes) return {};
    const bool is_indexed = first.opcode() == Opcode::kGather || first.opcode() == Opcode::kScatter;
    std::vector<Value> operands;
    for (int i = 0; i < std::ssize(first->operands); ++i) {
      if (is_indexed && i == 1) {
        if (first.operand(i) != second.operand(i)) return {};
        operands.push_back(first.operand(i));
      } else if (!operands.emplace_back(Pair(first.operand(i), second.operand(i), steps + 1))) {
        return {};
      }
    }
    return Emit(first.function(), first.opcode(), {first.dtype(), Paired(first.shape())}, operands,
                *std::move(attributes));
  }

  absl::flat_hash_map<std::pair<const Instruction*, const Instruction*>, Value> pairs_;
};

}  // namespace

bool MovePairs(Function& function) {
  Pairer pairer;
  return RewriteWhere(function, JoinsTwoParts,
                      [&](Function&, const Instruction& old, std::span<const Value> operands) {
                        const Value pair = pairer.Pair(operands[0], operands[1]);
                        return pair ? Reshape(pair, old.type.shape) : Value();
                      });
}

}  // namespace frit::ir
