#include "codegen/kernel/node_builder.h"

#include <algorithm>
#include <array>
#include <limits>

namespace frit {
namespace {

using Kind = KernelNode::Kind;
using ir::Opcode;

Extent FloorDiv(Extent a, Extent b) { return (a / b) - OneIfLess(a % b, 0); }

}  // namespace

Affine operator+(Affine a, const Affine& b) {
  a.offset += b.offset;
  for (const Affine::Term& term : b.terms) {
    const auto place = std::ranges::lower_bound(a.terms, term.node, {}, &Affine::Term::node);
    if (place == a.terms.end() || place->node != term.node) {
      a.terms.insert(place, term);
      continue;
    }
    place->factor += term.factor;
    if (place->factor == 0) a.terms.erase(place);
  }
  return a;
}

Affine operator*(Affine a, Extent factor) {
  if (factor == 0) return 0;
  a.offset *= factor;
  for (Affine::Term& term : a.terms) term.factor *= factor;
  return a;
}

size_t NodeBuilder::NodeHash::operator()(const KernelNode& node) const {
  return absl::HashOf(node.kind, node.opcode, node.buffer, node.number.value, node.operands);
}

NodeId NodeBuilder::AddLoop(Extent extent, bool may_split) {
  const auto id = static_cast<NodeId>(nodes_.size());
  nodes_.push_back(
      {.kind = Kind::kLoop, .dtype = DType::kInt64, .number = {extent}, .loops = LoopBit(id)});
  ranges_[id] = {0, extent - 1};
  if (may_split) splittable_ |= LoopBit(id);
  return id;
}

NodeId NodeBuilder::Add(KernelNode node) {
  if (node.loops == 0 && node.kind != Kind::kReduce) {
    for (const NodeId operand : node.operands) node.loops |= nodes_[operand].loops;
  }
  const auto [entry, is_new] = ids_.try_emplace(node, static_cast<NodeId>(nodes_.size()));
  if (is_new) nodes_.push_back(std::move(node));
  return entry->second;
}

NodeBuilder::Range NodeBuilder::RangeOf(const Affine& index) const {
  Range range{index.offset, index.offset};
  for (const auto& [node, factor] : index.terms) {
    const Range& term = ranges_.at(node);
    range.min += factor * (factor > 0 ? term.min : term.max);
    range.max += factor * (factor > 0 ? term.max : term.min);
  }
  return range;
}

LoopSet NodeBuilder::LoopsOf(const Affine& index) const {
  LoopSet loops = 0;
  for (const Affine::Term& term : index.terms) loops |= nodes_[term.node].loops;
  return loops;
}

Affine NodeBuilder::Bounded(NodeId node, Range range) {
  ranges_[node] = range;
  return Affine::Of(node);
}

DType NodeBuilder::UnsignedTypeFor(Extent limit) {
  return limit < std::numeric_limits<int32_t>::max() ? DType::kUInt32 : DType::kUInt64;
}

bool NodeBuilder::AskForSplit(const Affine& index, Extent divisor) {
  if (wanted_split_) return true;
  for (const auto& [node, factor] : index.terms) {
    if (nodes_[node].kind != Kind::kLoop || (splittable_ & LoopBit(node)) == 0) continue;
    if (divisor % factor != 0) continue;
    const Extent inner = divisor / Magnitude(factor);
    const Extent extent = nodes_[node].number.value;
    if (extent > inner && extent % inner == 0) {
      wanted_split_ = Split{node, inner};
      return true;
    }
  }
  return false;
}

std::pair<Affine, Affine> NodeBuilder::TakeMultiples(const Affine& index, Extent divisor) const {
  Affine quotient;
  Affine rest = index.offset;
  for (const Affine::Term& term : index.terms) {
    if (term.factor % divisor == 0) {
      quotient.terms.push_back({term.node, term.factor / divisor});
    } else {
      rest.terms.push_back(term);
    }
  }
  quotient.offset = FloorDiv(RangeOf(rest).min, divisor);
  rest.offset -= quotient.offset * divisor;
  return {std::move(quotient), std::move(rest)};
}

std::pair<Affine, Affine> NodeBuilder::DivMod(const Affine& index, Extent divisor) {
  const auto [quotient, rest] = TakeMultiples(index, divisor);
  const Extent max = RangeOf(rest).max;
  if (max < divisor) return {quotient, rest};
  if (const Affine plain = WithoutAssumptions(rest); plain != rest) {
    const auto [more, remainder] = DivMod(plain, divisor);
    return {quotient + more, remainder};
  }
  if (AskForSplit(rest, divisor)) return {quotient, 0};  // The nodes will be thrown away.

  // Terms that stay below a factor of the divisor need not be divided. They are the inner loops, so
  // their lanes stay adjacent.
  for (const Affine::Term& term : rest.terms) {
    const Extent unit = Gcd(term.factor, divisor);
    if (unit == 1) continue;
    const auto [units, within] = TakeMultiples(rest, unit);
    if (within.terms.empty() || RangeOf(within).max >= unit) continue;
    const auto [more, remainder] = DivMod(units, divisor / unit);
    return {quotient + more, remainder * unit + within};
  }

  const DType dtype = UnsignedTypeFor(max);
  const NodeId dividend = Index(rest, dtype);
  const NodeId by = Integer(dtype, divisor);
  return {quotient + Bounded(Binary(Opcode::kDiv, dividend, by), {0, max / divisor}),
          Bounded(Binary(Opcode::kRem, dividend, by), {0, divisor - 1})};
}

Affine NodeBuilder::Coordinate(const Affine& index, std::span<const Extent> shape, int axis) {
  return Remap(index, std::array<Axis, 3>{{{NumElements(shape.first(axis)), 0},
                                           {shape[axis], 1},
                                           {NumElements(shape.subspan(axis + 1)), 0}}});
}

Affine NodeBuilder::Remap(const Affine& index, std::span<const Axis> axes) {
  // Neighbours whose strides continue each other need no division between them.
  absl::InlinedVector<Axis, 6> runs;
  for (const Axis& axis : axes) {
    if (axis.extent == 1) continue;
    if (!runs.empty() && runs.back().stride == axis.extent * axis.stride) {
      runs.back() = {runs.back().extent * axis.extent, axis.stride};
    } else {
      runs.push_back(axis);
    }
  }
  if (runs.empty()) return 0;
  Affine result;
  Affine rest = index;
  for (size_t i = runs.size() - 1; i > 0; --i) {
    auto [quotient, coordinate] = DivMod(rest, runs[i].extent);
    result = std::move(result) + coordinate * runs[i].stride;
    rest = std::move(quotient);
  }
  return result + rest * runs[0].stride;
}

NodeId NodeBuilder::InRange(const Affine& index, Extent extent) {
  if (wanted_split()) return kNever;  // The index is a stand-in, and must leave no guards.
  const Range range = RangeOf(index);
  if (range.IsWithin(extent)) return kAlways;
  if (range.max < 0 || range.min >= extent) return kNever;
  // A negative index wraps to a large one, so one comparison does for both ends.
  const DType dtype = UnsignedTypeFor(Greatest(Greatest(-range.min, range.max), extent));
  return Binary(Opcode::kLt, Index(index, dtype), Integer(dtype, extent));
}

Affine NodeBuilder::AssumeInRange(const Affine& index, Extent extent) {
  if (wanted_split() || extent == 1) return 0;
  const Range range = RangeOf(index);
  if (range.IsWithin(extent) || range.max < 0 || range.min >= extent) return index;
  const auto [entry, is_new] =
      stand_ins_.try_emplace({index, extent}, static_cast<NodeId>(nodes_.size()));
  if (is_new) {
    nodes_.push_back({.kind = Kind::kIndex, .loops = LoopsOf(index)});
    stands_for_[entry->second] = WithoutAssumptions(index);
  }
  return Bounded(entry->second, {Greatest(range.min, 0), Least(range.max, extent - 1)});
}

Affine NodeBuilder::WithoutAssumptions(const Affine& index) const {
  if (stands_for_.empty()) return index;
  Affine plain = index.offset;
  for (const auto& [node, factor] : index.terms) {
    const auto found = stands_for_.find(node);
    plain =
        std::move(plain) + (found == stands_for_.end() ? Affine::Of(node) : found->second) * factor;
  }
  return plain;
}

NodeId NodeBuilder::Both(NodeId guard, NodeId other) {
  if (guard == kAlways || other == kNever) return other;
  if (other == kAlways || guard == kNever) return guard;
  return Binary(Opcode::kAnd, guard, other);
}

NodeId NodeBuilder::Select(NodeId guard, NodeId if_true, NodeId if_false) {
  if (guard == kAlways) return if_true;
  if (guard == kNever) return if_false;
  const bool falls_to_zero =
      nodes_[if_false].kind == Kind::kConstant && nodes_[if_false].number.Is(0);
  if (falls_to_zero && nodes_[if_true].kind == Kind::kLoad && nodes_[if_true].guard() == guard) {
    return if_true;
  }
  return Elementwise(Opcode::kSelect, nodes_[if_true].dtype, std::array{guard, if_true, if_false});
}

Affine NodeBuilder::Clamp(NodeId value, Extent max) {
  if (max == 0) return 0;
  const bool fits = ByteWidth(nodes_[value].dtype) == 8 ||
                    (ByteWidth(nodes_[value].dtype) == 4 && max <= INT32_MAX);
  if (!fits) value = Convert(value, DType::kInt64);
  const DType dtype = nodes_[value].dtype;
  if (IsSignedInteger(dtype)) value = Binary(Opcode::kMax, value, Integer(dtype, 0));
  return Bounded(Binary(Opcode::kMin, value, Integer(dtype, max)), {0, max});
}

NodeId NodeBuilder::Constant(const ir::ConstantAttrs& scalar) {
  const DType dtype = scalar.sample.dtype();
  const Extent element = scalar.element(0);
  const int width = ByteWidth(dtype);
  // A node holds the bits, with zeros above them.
  return Integer(dtype, width < 8 && element < 0 ? element + (int64_t{1} << (8 * width)) : element);
}

NodeId NodeBuilder::Integer(DType dtype, Extent value) {
  return Add({.kind = Kind::kConstant, .dtype = dtype, .number = {value}});
}

NodeId NodeBuilder::Index(const Affine& assumed, DType dtype) {
  const Affine index = WithoutAssumptions(assumed);
  KernelNode node{.kind = Kind::kIndex, .dtype = dtype, .number = {index.offset}};
  for (const Affine::Term& term : index.terms) {
    node.operands.push_back(term.node);
    node.factors.push_back({term.factor});
  }
  return Add(std::move(node));
}

NodeId NodeBuilder::Elementwise(Opcode opcode, DType dtype, std::span<const NodeId> operands) {
  return Add({.kind = Kind::kElementwise,
              .dtype = dtype,
              .opcode = opcode,
              .operands = {operands.begin(), operands.end()}});
}

NodeId NodeBuilder::Binary(Opcode opcode, NodeId a, NodeId b) {
  return Elementwise(opcode, IsComparison(opcode) ? DType::kBool : nodes_[a].dtype,
                     std::array{a, b});
}

NodeId NodeBuilder::Convert(NodeId value, DType dtype) {
  if (nodes_[value].dtype == dtype) return value;
  return Elementwise(Opcode::kConvert, dtype, std::array{value});
}

}  // namespace frit
