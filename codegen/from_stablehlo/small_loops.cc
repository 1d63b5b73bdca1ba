#include "codegen/from_stablehlo/small_loops.h"

#include "codegen/kernel/access.h"

namespace frit::stablehlo {
namespace {

using ir::Instruction;
using ir::Opcode;

// Costs are in elements that a kernel computes. The limits are where the two came out even on scans
// of sums, functions, matrix products and reductions.
constexpr double kLeastTurnWork = 4096;
constexpr double kLeastLargestOp = 512;
constexpr double kWorkPerFilledElement = 8;
constexpr double kTermsPerElement = 8;
constexpr double kTurnOverhead = 2000;
constexpr double kOpOverhead = 50;
constexpr double kNegligibleShare = 0.2;

struct Cost {
  void Add(const Cost& part, double times) {
    work += part.work * times;
    overhead += part.overhead * times;
    largest_op = std::max(largest_op, part.largest_op);
    small_loops.insert(small_loops.end(), part.small_loops.begin(), part.small_loops.end());
  }

  double work = 0;
  double largest_op = 0;
  double overhead = 0;  // Of these:
  std::vector<const Instruction*> small_loops;
};

double WorkOf(const Instruction& op) {
  if (op.operands.empty() || IsGiven(op.opcode) || IsStridedView(op)) return 0;
  const auto size = [](const Instruction& value) {
    return static_cast<double>(value.type.size().value());
  };
  if (op.opcode == Opcode::kDynamicUpdateSlice) return size(op.operand(1));
  if (op.opcode == Opcode::kScatter) return size(op.operand(2));
  const auto terms = static_cast<double>(Extent(TermCount(op)).value());
  return size(op) * std::max(IsProduct(op.opcode) ? terms / kTermsPerElement : terms, 1.0);
}

// A `scan` counts up to a constant. Of other loops, an inner one is usually a short search.
double GuessTurns(const Instruction& loop, bool is_nested) {
  const Instruction& test = *loop.regions()[0].results[0];
  if (test.opcode == Opcode::kLt && IsInteger(test.operand(1).type.dtype) &&
      test.operand(1).opcode == Opcode::kConstant) {
    return std::max(test.operand(1).attrs<ir::ConstantAttrs>().value().DoubleAt(0), 1.0);
  }
  return is_nested ? 1 : 256;
}

// A `scan` stacks its results on zeros, which XLA does not write.
double FilledElements(const Instruction& loop) {
  double elements = 0;
  for (const Instruction* state : loop.operands) {
    if (state->opcode == Opcode::kBroadcast)
      elements += static_cast<double>(state->type.size().value());
  }
  return elements;
}

Cost CostOf(const ir::Region& region, bool is_in_loop) {
  Cost cost;
  for (const Instruction* op : region.instructions) {
    if (op->opcode != Opcode::kWhile) {
      for (const ir::Region& way : op->regions()) cost.Add(CostOf(way, is_in_loop), 1);
      if (HasValue(op->opcode)) cost.Add({WorkOf(*op), WorkOf(*op)}, 1);
      continue;
    }
    const ir::Region& body = op->regions()[0];
    Cost turn = CostOf(body, /*is_in_loop=*/true);
    const double turns = GuessTurns(*op, is_in_loop);
    const double filled = FilledElements(*op) / turns;
    if (turn.work < std::max(kLeastTurnWork, kWorkPerFilledElement * filled) ||
        turn.largest_op < kLeastLargestOp) {
      turn.overhead += kTurnOverhead + filled * kWorkPerFilledElement +
                       (kOpOverhead * static_cast<double>(body.instructions.size()));
      turn.small_loops = {op};
    }
    cost.Add(turn, turns);
  }
  return cost;
}

}  // namespace

std::vector<const Instruction*> FindSmallLoops(const ir::Function& function) {
  if (!function.HasStatements()) return {};
  const Cost cost = CostOf(function.Body(), /*is_in_loop=*/false);
  if (cost.overhead <= kNegligibleShare * cost.work) return {};
  return cost.small_loops;
}

}  // namespace frit::stablehlo
