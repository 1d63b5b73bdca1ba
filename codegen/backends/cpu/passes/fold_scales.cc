#include "codegen/backends/cpu/passes/fold_scales.h"

#include <array>
#include <limits>
#include <ranges>
#include <utility>
#include <vector>

#include "codegen/analysis/patterns.h"
#include "codegen/analysis/rounding_sensitivity.h"
#include "codegen/ir/rewrite.h"
#include "codegen/kernel/access.h"

namespace frit::ir {
namespace {

// Whether the value varies at most along its last axis.
bool IsPerColumn(const Instruction& value) {
  if (value.opcode != Opcode::kBroadcast) return value.type.size() == value.type.shape.back();
  const Dims& axes = value.attrs<AxesAttrs>().axes;
  return axes.empty() || axes[0] == value.type.rank() - 1;
}

// A chain starts at a product, and each link scales, shifts or reshapes the one before.
class Chains {
 public:
  explicit Chains(const Function& function)
      : stable_(FindStableValues(function)), uses_(CountUses(function)), links_(function.size()) {
    const RoundingSensitivity sensitivity(function);
    for (const Instruction* op : function.instructions()) {
      if (stable_[op->id] || op->type.rank() == 0) continue;
      links_[op->id].is_in_chain = HasPrivateWeights(*op);
      for (int side = 0; side < std::ssize(op->operands); ++side) {
        const int before = op->operand(side).id;
        if (!links_[before].is_in_chain || uses_[before] != 1 || !Extends(*op, side)) continue;
        const bool scales = op->opcode == Opcode::kMul || op->opcode == Opcode::kDiv;
        const bool shifts = op->opcode == Opcode::kAdd || op->opcode == Opcode::kSub;
        links_[op->id] = {.is_in_chain = true,
                          .side = side,
                          .scales = links_[before].scales + (scales ? 1 : 0),
                          .shifts = links_[before].shifts + (shifts ? 1 : 0)};
        links_[op->id].must_round = sensitivity.Matters(*op);
        links_[before].is_continued = true;
      }
    }
  }

  // Whether a chain that has something to fold ends here.
  bool EndsAt(const Instruction& op) const {
    const Link& link = links_[op.id];
    return !link.is_continued && !link.must_round && (link.scales > 0 || link.shifts > 1);
  }

  // Which operand is the link before; -1 for the product.
  int SideOf(const Instruction& op) const { return links_[op.id].side; }

 private:
  struct Link {
    bool is_in_chain = false;
    bool is_continued = false;
    bool must_round = false;
    int side = -1;
    int scales = 0;
    int shifts = 0;
  };

  bool HasPrivateWeights(const Instruction& op) const {
    if (!ColumnAxisOfWeights(op) || !stable_[op.operand(1).id]) return false;
    const DType factors = op.operand(1).type.dtype;
    if (factors != DType::kFloat32 && factors != DType::kFloat64) return false;
    const Instruction* weights = op.operands[1];
    while (uses_[weights->id] == 1 && IsStridedView(*weights)) weights = weights->operands[0];
    return uses_[weights->id] == 1;
  }

  bool Extends(const Instruction& op, int side) const {
    switch (op.opcode) {
      case Opcode::kReshape: return op.type.shape.back() == op.operand(0).type.shape.back();
      case Opcode::kDiv:
        if (side != 0) return false;
        [[fallthrough]];
      case Opcode::kAdd:
      case Opcode::kSub:
      case Opcode::kMul:
        return stable_[op.operand(1 - side).id] && IsPerColumn(op.operand(1 - side));
      default: return false;
    }
  }

  std::vector<bool> stable_;
  std::vector<int> uses_;
  std::vector<Link> links_;
};

// `product * scale + shift`, column by column. Either may be absent.
struct ColumnMap {
  Value scale;
  Value shift;

  // Follows it with an opcode whose operand `side` is the result so far.
  void Then(Opcode opcode, int side, Value other) {
    if (opcode == Opcode::kMul || opcode == Opcode::kDiv) {
      scale = Elementwise(opcode, {scale ? Term(scale) : Term(1.0), other});
      if (shift) shift = Elementwise(opcode, {shift, other});
    } else if (opcode == Opcode::kSub && side == 1) {
      scale = scale ? -scale : FullLike(other, -1);
      shift = shift ? other - shift : other;
    } else {
      const Value term = opcode == Opcode::kSub ? -other : other;
      shift = shift ? shift + term : term;
    }
  }
};

Value ColumnsOf(Value value) {
  const Shape columns = {value.dim(-1)};
  return value.opcode() == Opcode::kBroadcast ? BroadcastTo(value.operand(0), columns)
                                              : Reshape(value, columns);
}

// Adds to `infinite` whether each column's scale is.
Value FoldChain(Rebuilder& rebuilder, const Chains& chains, const Instruction& end,
                std::vector<Value>& infinite) {
  std::vector<const Instruction*> links;
  const Instruction* product = &end;
  for (; chains.SideOf(*product) >= 0; product = product->operands[chains.SideOf(*product)]) {
    if (product->opcode != Opcode::kReshape) links.push_back(product);
  }
  ColumnMap map;
  for (const Instruction* link : links | std::views::reverse) {
    const int side = chains.SideOf(*link);
    map.Then(link->opcode, side, ColumnsOf(rebuilder[link->operand(1 - side)]));
  }
  Value result = rebuilder[*product];
  if (map.scale) {
    infinite.push_back(Eq(Abs(map.scale), std::numeric_limits<double>::infinity()));
    const Value weights = result.operand(1);
    const Value scaled =
        weights * Broadcast(map.scale, weights.shape(), {*ColumnAxisOfWeights(*product)});
    result = CloneWith(result.function(), *product, std::array{result.operand(0), scaled});
  }
  return Reshape(map.shift ? result + map.shift : result, end.type.shape);
}

}  // namespace

bool FoldScales(Function& function) {
  const Chains chains(function);
  const auto ends_chain = [&](const auto& op) { return chains.EndsAt(*op); };
  if (std::ranges::none_of(function.instructions(), ends_chain)) return false;
  Rebuilder rebuilder(function);
  std::vector<Value> infinite;
  rebuilder.Visit([&](const Instruction& op) {
    return chains.EndsAt(op) ? FoldChain(rebuilder, chains, op, infinite) : Value();
  });
  if (!infinite.empty()) {
    Assume(Not(Reduce(Opcode::kOr, Concat(infinite, 0), {0})), "no scale is infinite");
  }
  std::move(rebuilder).Finish();
  return true;
}

}  // namespace frit::ir
