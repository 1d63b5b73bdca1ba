#include "codegen/backends/gpu/scatters.h"

#include <algorithm>
#include <array>

#include "codegen/backends/gpu/sorts.h"
#include "codegen/composites/arrays.h"
#include "codegen/ir/rewrite.h"
#include "codegen/passes/expand_sorts.h"

namespace frit::gpu {
namespace {

using ir::Opcode;
using ir::Value;

// One launch deals out this many in less time than a sort's launches take.
constexpr int64_t kMostDealtUpdates = 512;
// Up to here, a few rounds of merges take less than a sort by digits does.
constexpr int64_t kMostMergedUpdates = 16 * kLongestBlockSort;
constexpr int64_t kMostUpdates = 1 << 30;
// A reduction for each row reads each update that often. Single elements share their index's cost.
constexpr int64_t kMostReducedRows = 32;
constexpr int64_t kMostReducedWideRows = 4;
// The most updates of one row that a thread applies.
constexpr int64_t kPiece = 64;
constexpr double kSkipped = -1;

// What combines two updates of one row into one.
std::optional<Opcode> FoldOf(Opcode combine) {
  using enum Opcode;
  if (combine == kSub) return kAdd;
  constexpr std::array kFolds = {kAdd, kMin, kMax, kAnd, kOr};
  return std::ranges::count(kFolds, combine) > 0 ? std::optional(combine) : std::nullopt;
}

bool HasFewRows(const ir::Instruction& scatter) {
  const Extent rows = scatter.type.shape[0];
  return FoldOf(scatter.attrs<ir::ScatterAttrs>().combine) &&
         (rows <= kMostReducedWideRows || scatter.type.size() <= kMostReducedRows);
}

Value Neutral(Opcode fold, Value like) {
  return Constant(like.function(), ir::IdentityOf(fold, like.dtype()));
}

// Folds the middle axis of [m, n, d] updates, of which only the `chosen` [m, n] take part.
Value FoldChosen(Opcode fold, Value chosen, Value updates) {
  updates = Widen(updates);
  return Reduce(fold, Select(InsertAxis(chosen, 2), updates, Neutral(fold, updates)), {1});
}

// A row that no update names keeps even the sign of a zero.
Value Apply(Opcode combine, Value base, Value totals) {
  const Value combined = Convert(Elementwise(combine, {Widen(base), totals}), base.dtype());
  return combine == Opcode::kAdd && IsFloat(base.dtype()) ? Select(Eq(totals, 0), base, combined)
                                                          : combined;
}

// `updates[order[i]]` goes to `rows[i]`. Equal rows are neighbours, at most `longest` of them.
struct Groups {
  Value rows;
  Value order;
  Value updates;
  Extent longest;
};

// From tagged rows that have been sorted, within each run or as a whole.
Groups GroupsOf(Value sorted, Extent row_count, Value updates) {
  const Value rows = Convert(sorted >> 32, DType::kInt32);
  const Value run = Iota(rows.function(), rows.type(), 0);
  return {Flatten(Select(Ge(rows, 0), rows + run * row_count, kSkipped)),
          Flatten(Convert(sorted, DType::kInt32)), updates, sorted.dim(1)};
}

Value ScatterInOrder(Value base, Value rows, const Groups& groups, Opcode combine) {
  // In memory, since each thread also reads its neighbours'.
  return Emit(Opcode::kScatter,
              std::array{base, Copy(rows), Gather(groups.updates, groups.order, 0)},
              ir::ScatterAttrs{combine, /*is_grouped=*/true});
}

// Cuts the updates into pieces. What a piece has of a group that began before it is folded into one
// update, and those go through the same again.
Value ScatterGroups(Value base, const Groups& groups, Opcode combine) {
  const Extent count = groups.rows.size();
  if (combine == Opcode::kCopy) {
    const Value next = PadAxis(SliceAxis(groups.rows, 0, 1, count - 1), kSkipped, 0, 0, 1);
    return ScatterInOrder(base, Select(Eq(groups.rows, next), kSkipped, groups.rows), groups,
                          combine);
  }
  const std::optional<Opcode> fold = FoldOf(combine);
  if (!fold || groups.longest <= kPiece) return ScatterInOrder(base, groups.rows, groups, combine);

  const Extent pieces = CeilDiv(count, kPiece);
  const auto cut = [&](Value x) {
    return Reshape(PadAxis(x, kSkipped, 0, 0, pieces * kPiece - count), {pieces, kPiece});
  };
  const Value rows = cut(Copy(groups.rows));
  const Value before = PadAxis(Slice(rows, {0, kPiece - 1}, {pieces - 1, 1}), kSkipped, 0, 1, 0);
  const Value continues = Eq(rows, before);
  const Value own = SliceAxis(Flatten(Select(continues, kSkipped, rows)), 0, 0, count);
  // The others read one row, which stays in cache.
  const Value picked = Gather(groups.updates, Select(continues, cut(groups.order), 0), 0);
  const Value first = SliceAxis(rows, 1, 0, 1);
  return ScatterGroups(ScatterInOrder(base, own, groups, combine),
                       {Flatten(Select(Eq(first, before), first, kSkipped)),
                        Iota(base.function(), {DType::kInt32, {pieces}}, 0),
                        Copy(Convert(FoldChosen(*fold, continues, picked), base.dtype())),
                        CeilDiv(groups.longest, kPiece)},
                       combine);
}

Value Regroup(const ir::Instruction& scatter, Value base, Value indices, Value updates) {
  ir::Function& function = base.function();
  const Opcode combine = scatter.attrs<ir::ScatterAttrs>().combine;
  const std::optional<Opcode> fold = FoldOf(combine);
  const Extent row_count = base.dim(0);
  const Extent count = indices.size();
  // A negative index becomes a huge one.
  const Value in_range = Lt(Convert(indices, DType::kUInt64), row_count);
  const Value rows =
      Reshape(Select(in_range, Convert(indices, DType::kInt32), kSkipped), {1, count});
  if (fold && HasFewRows(scatter)) {
    const Value chosen = Eq(rows, Iota(function, {DType::kInt32, {row_count, count}}, 0));
    return Apply(combine, base, FoldChosen(*fold, chosen, InsertAxis(updates, 0)));
  }
  const Value tagged = WithPositions(Bitcast(rows, DType::kUInt32));
  if (!fold || count <= kLongestBlockSort || 2 * row_count > kLongestBlockSort) {
    const Value sorted =
        count > kMostMergedUpdates ? SortByDigits(tagged, row_count) : SortTagged(tagged);
    return ScatterGroups(base, GroupsOf(sorted, row_count, updates), combine);
  }
  const Value runs = SortRuns(tagged, kLongestBlockSort, kLongestBlockSort);
  updates = Widen(updates);
  const Value empty =
      Broadcast(Neutral(*fold, updates), {runs.dim(0) * row_count, base.dim(1)}, {});
  const Value tables = ScatterGroups(empty, GroupsOf(runs, row_count, updates), *fold);
  return Apply(combine, base,
               Reduce(*fold, Reshape(tables, {runs.dim(0), row_count, base.dim(1)}), {0}));
}

}  // namespace

bool HasAtomic(Opcode combine, DType dtype) {
  return IsInteger(dtype) && ByteWidth(dtype) >= 4 && (FoldOf(combine) || combine == Opcode::kXor);
}

bool GroupScatters(ir::Function& function) {
  const auto applies = [](const ir::Instruction& op) {
    if (op.opcode != Opcode::kScatter || op.type.size() == 0) return false;
    const auto [combine, is_grouped] = op.attrs<ir::ScatterAttrs>();
    const Extent count = op.operand(1).type.size();
    return !is_grouped && count > kMostDealtUpdates && count <= kMostUpdates &&
           op.type.shape[0] <= INT32_MAX && (HasFewRows(op) || !HasAtomic(combine, op.type.dtype));
  };
  return RewriteWhere(
      function, applies,
      [](ir::Function&, const ir::Instruction& old, std::span<const Value> operands) {
        const Extent width = old.type.size() / old.type.shape[0];
        const auto as_matrix = [&](Value x) { return Reshape(x, {x.dim(0), width}); };
        return Reshape(Regroup(old, as_matrix(operands[0]), operands[1], as_matrix(operands[2])),
                       old.type.shape);
      });
}

std::optional<ScatterNodes> FindScatter(const Kernel& kernel) {
  using enum KernelNode::Kind;
  const LoopSet updates = kernel.RowLoopSet();
  ScatterNodes found{.store = -1, .row = -1};
  for (NodeId id = 0; id < kernel.size(); ++id) {
    const KernelNode& node = kernel[id];
    if (node.kind == kScan || node.kind == kReduce) return std::nullopt;
    if (node.IsSink() && (node.loops & updates) == 0) return std::nullopt;
    if (node.kind == kLoad && kernel.buffers[node.buffer].written) found.old = id;
    if (node.kind != kStore || node.guard() < 0) continue;
    found.store = id;
    for (const NodeId term : kernel[node.operands[0]].operands) {
      if ((kernel[term].loops & updates) == 0) continue;
      if (found.row >= 0 || (kernel[term].loops & ~updates) != 0) return std::nullopt;
      found.row = term;
    }
  }
  return found.row >= 0 ? std::optional(found) : std::nullopt;
}

}  // namespace frit::gpu
