#include "codegen/kernel/window_winner.h"

#include <array>

#include "codegen/ir/builder.h"

namespace frit {
namespace {

using ir::Opcode;

NodeId Not(NodeBuilder& nodes, NodeId guard) {
  if (guard < 0) return guard == kAlways ? kNever : kAlways;
  return nodes.Elementwise(Opcode::kNot, DType::kBool, std::array{guard});
}

NodeId Either(NodeBuilder& nodes, NodeId a, NodeId b) {
  if (a == kAlways || b == kNever) return a;
  return b == kAlways || a == kNever ? b : nodes.Binary(Opcode::kOr, a, b);
}

NodeId Lowest(NodeBuilder& nodes, DType dtype) {
  return nodes.Constant({ir::IdentityOf(Opcode::kMax, dtype)});
}

// Whether any tap after a NaN wins, and a NaN wins over any before it.
bool RestartsAtNan(const ir::Instruction& winner) {
  return IsFloat(winner.operand(0).type.dtype) &&
         winner.attrs<ir::ReduceWindowAttrs>().combine == Opcode::kLe;
}

// Whether all the taps before this one can be padding while it is not.
bool MayComeFirst(const ir::Window& window, int64_t number) {
  for (size_t axis = window.sizes.size(); axis-- > 0; number /= window.sizes[axis]) {
    if (number % window.sizes[axis] * window.dilations[axis] >=
        window.low[axis] + window.dilations[axis])
      return false;
  }
  return true;
}

}  // namespace

NodeId WinnerTapByTap(NodeBuilder& nodes, const ir::Instruction& winner,
                      absl::FunctionRef<Tap(const Affine& number)> read) {
  const ir::Window& window = winner.attrs<ir::ReduceWindowAttrs>().window;
  const DType dtype = ir::AccumulatorType(winner.operand(0).type.dtype);
  NodeId best = Lowest(nodes, dtype);
  NodeId chosen = nodes.Integer(DType::kInt32, -1);
  NodeId has_best = kNever;
  for (int64_t number = 0; number < NumElements(window.sizes); ++number) {
    const Tap tap = read(number);
    const NodeId rival = nodes.Convert(tap.value, dtype);
    NodeId wins = RestartsAtNan(winner) ? Not(nodes, nodes.Binary(Opcode::kLe, rival, best))
                                        : nodes.Binary(Opcode::kLt, best, rival);
    if (MayComeFirst(window, number)) {
      wins = Either(nodes, wins, Not(nodes, has_best));
      has_best = Either(nodes, has_best, tap.is_inside);
    }
    wins = nodes.Both(wins, tap.is_inside);
    best = nodes.Select(wins, rival, best);
    chosen = nodes.Select(wins, nodes.Integer(DType::kInt32, number), chosen);
  }
  return chosen;
}

NodeId WinnerOfRow(NodeBuilder& nodes, const ir::Instruction& winner, const Tap& tap,
                   const Affine& number, LoopSet outer_loops) {
  const auto reduce = [&](Opcode combine, NodeId guard, NodeId term, NodeId otherwise) {
    return nodes.Add({.kind = KernelNode::Kind::kReduce,
                      .dtype = nodes[term].dtype,
                      .opcode = combine,
                      .operands = {nodes.Select(guard, term, otherwise)},
                      .loops = outer_loops});
  };
  const DType dtype = ir::AccumulatorType(winner.operand(0).type.dtype);
  const NodeId lowest = Lowest(nodes, dtype);
  const NodeId here = nodes.Index(number, DType::kInt32);
  const NodeId beyond = nodes.Integer(DType::kInt32, INT32_MAX);
  const NodeId value = nodes.Convert(tap.value, dtype);
  const NodeId is_number = IsFloat(dtype) ? nodes.Binary(Opcode::kEq, value, value) : kAlways;
  const NodeId is_nan = nodes.Both(Not(nodes, is_number), tap.is_inside);

  NodeId fallback = nodes.Integer(DType::kInt32, -1);
  NodeId competes = nodes.Both(is_number, tap.is_inside);
  NodeId is_unbeatable = kNever;
  if (RestartsAtNan(winner)) {
    fallback = reduce(Opcode::kMax, is_nan, here, fallback);
    competes = nodes.Both(nodes.Binary(Opcode::kLt, fallback, here), tap.is_inside);
  } else if (IsFloat(dtype)) {
    const NodeId first = tap.is_inside == kAlways
                             ? nodes.Integer(DType::kInt32, 0)
                             : reduce(Opcode::kMin, tap.is_inside, here, beyond);
    is_unbeatable = nodes.Both(is_nan, nodes.Binary(Opcode::kEq, here, first));
  }
  const NodeId largest = reduce(Opcode::kMax, competes, value, lowest);
  const NodeId is_largest = nodes.Both(nodes.Binary(Opcode::kEq, value, largest), competes);
  const NodeId chosen =
      reduce(Opcode::kMin, Either(nodes, is_largest, is_unbeatable), here, beyond);
  return nodes.Select(nodes.Binary(Opcode::kEq, chosen, beyond), fallback, chosen);
}

}  // namespace frit
