#include "codegen/passes/move_batches_last.h"

#include <cmath>
#include <numeric>

#include "absl/algorithm/container.h"
#include "codegen/composites/arrays.h"
#include "codegen/ir/rewrite.h"
#include "codegen/ir/statements.h"

namespace frit::ir {
namespace {

constexpr int64_t kLeastBatch = 32;
constexpr int64_t kLongestShortAxis = 8;
constexpr int64_t kMostSummedTerms = 16;
constexpr double kTurnsPerLoop = 8;

bool HasBatch(const Type& type) { return type.rank() > 0 && type.shape[0] >= kLeastBatch; }
// Whether moving its batch moves any element.
bool CanTurn(const Type& type) { return HasBatch(type) && type.size() > type.shape[0]; }
bool EndsShort(const Type& type) {
  return CanTurn(type) && WithoutUnitAxes(type.shape).back() <= kLongestShortAxis;
}

// Whether the first axis of an operand is the one that the op keeps apart.
bool CarriesBatch(const Instruction& op, size_t operand) {
  const Type& type = op.operands[operand]->type;
  if (!HasBatch(type)) return false;
  if (op.opcode == Opcode::kBroadcast || op.opcode == Opcode::kTranspose) {
    return op.attrs<AxesAttrs>().axes[0] == 0;
  }
  if (op.opcode == Opcode::kDot) {
    return (operand == 0 ? op.attrs<DotAttrs>().lhs : op.attrs<DotAttrs>().rhs)[0] == 0;
  }
  return op.opcode == Opcode::kReduce || type.shape[0] == op.type.shape[0];
}

Extent SummedTerms(const Instruction& dot) {
  Extent terms = 1;
  for (int axis = 0; axis < dot.operand(0).type.rank(); ++axis) {
    if (dot.attrs<DotAttrs>().lhs[axis] >= dot.type.rank())
      terms *= dot.operand(0).type.shape[axis];
  }
  return terms;
}

// Whether TurnedOp can write it with the batch last.
bool WorksTurned(const Instruction& op) {
  using enum Opcode;
  if (op.opcode == kReduce) return HasBatch(op.operand(0).type);
  if (!HasBatch(op.type)) return false;
  switch (op.opcode) {
    case kIota:
    case kBroadcast:
    case kCopy: return true;
    case kReshape:
    case kTranspose:
    case kSlice:
    case kPad:
    case kConcat:
    case kDynamicSlice: return CarriesBatch(op, 0);
    case kDynamicUpdateSlice: return CarriesBatch(op, 1);
    case kDot:
      return SummedTerms(op) <= kMostSummedTerms && (EndsShort(op.type) || !CanTurn(op.type));
    default: return IsElementwise(op.opcode);
  }
}

// The elements that it handles a few at a time. Plain elementwise work is one flat loop.
Extent ShortWork(const Instruction& op) {
  using enum Opcode;
  if (op.opcode == kDot) return op.type.size() * SummedTerms(op);
  if (IsElementwise(op.opcode) || op.opcode == kReshape || op.opcode == kCopy ||
      (op.opcode == kBroadcast && op.operand(0).type.size() == 1)) {
    return 0;
  }
  const Type& handled = op.opcode == kReduce               ? op.operand(0).type
                        : op.opcode == kDynamicUpdateSlice ? op.operand(1).type
                                                           : op.type;
  const bool is_short = EndsShort(handled) || (!op.operands.empty() && !CanTurn(handled) &&
                                               EndsShort(op.operand(0).type));
  return is_short ? handled.size() : Extent(0);
}

// Sets of instructions that must have one layout, and which of them gain by turning.
class LayoutChoice {
 public:
  explicit LayoutChoice(const Function& function)
      : parents_(function.size()), loops_around_(function.size()) {
    CountLoops(function.Body(), 0);
    std::iota(parents_.begin(), parents_.end(), 0);
    for (const Instruction* op : function.instructions()) Connect(function, *op);
    sets_.resize(parents_.size());
    for (const Instruction* op : function.instructions()) Weigh(*op);
    for (const Instruction* result : function.results()) Charge(*result, 0);
  }

  // Work outside loops stays as it is, and so joins nothing.
  bool MayTurn(const Instruction& op) const { return loops_around_[op.id] > 0 && WorksTurned(op); }
  bool Turns(const Instruction& op) {
    const Set& set = sets_[Root(op.id)];
    return set.is_carried && set.gain > 2 * set.cost;
  }

 private:
  struct Set {
    bool is_carried = false;
    double gain = 0;
    double cost = 0;
  };

  void CountLoops(const Region& region, int loops) {
    for (const Instruction* op : region.instructions) {
      loops_around_[op->id] = loops;
      for (const Region& inner : op->regions()) {
        CountLoops(inner, op->opcode == Opcode::kWhile ? loops + 1 : loops);
      }
    }
  }

  int Root(int id) {
    while (parents_[id] != id) id = parents_[id] = parents_[parents_[id]];
    return id;
  }
  void Join(const Instruction& a, const Instruction& value) {
    if (CanTurn(value.type)) parents_[Root(a.id)] = Root(value.id);
  }

  void Connect(const Function& function, const Instruction& op) {
    for (size_t i = 0; MayTurn(op) && i < op.operands.size(); ++i) {
      if (CarriesBatch(op, i)) Join(op, *op.operands[i]);
    }
    for (const Region& region : op.regions()) {
      const auto outputs = OutputsOf(function, op);
      for (size_t i = 0; i < outputs.size(); ++i) {
        Join(*outputs[i], *region.results[i]);
        if (op.opcode != Opcode::kWhile) continue;
        Join(*outputs[i], *region.arguments[i]);
        Join(*outputs[i], *op.operands[i]);
      }
    }
  }

  static double Weight(Extent elements, int loops) {
    return static_cast<double>(elements.value()) * std::pow(kTurnsPerLoop, std::min(loops, 8));
  }
  void Charge(const Instruction& value, int loops) {
    if (CanTurn(value.type)) sets_[Root(value.id)].cost += Weight(value.type.size(), loops);
  }

  void Weigh(const Instruction& op) {
    Set& set = sets_[Root(op.id)];
    if (op.opcode == Opcode::kArgument && CanTurn(op.type)) set.is_carried = true;
    if (op.opcode >= Opcode::kWhile) return;
    const bool works_turned = MayTurn(op);
    const int loops = loops_around_[op.id];
    if (works_turned) {
      set.gain += Weight(ShortWork(op), loops);
    } else {
      Charge(op, loops);
    }
    for (size_t i = 0; i < op.operands.size(); ++i) {
      if (!works_turned || !CarriesBatch(op, i)) Charge(*op.operands[i], loops);
    }
  }

  std::vector<int> parents_;
  std::vector<int> loops_around_;
  std::vector<Set> sets_;
};

template <typename List>
List FirstToLast(List list) {
  if (!list.empty()) std::rotate(list.begin(), list.begin() + 1, list.end());
  return list;
}

Dims TurnedAxes(Dims axes, int rank) {
  for (int64_t& axis : axes) axis = (axis + rank - 1) % rank;
  return axes;
}

Value WithBatchLast(Value x) {
  const Dims back = TurnedAxes(AxisRange(0, x.rank()), x.rank());
  if (x.opcode() == Opcode::kTranspose && x->attrs<AxesAttrs>().axes == back) return x.operand(0);
  return Transpose(x, FirstToLast(AxisRange(0, x.rank())));
}

Value WithBatchFirst(Value x) { return MoveAxis(x, x.rank() - 1, 0); }

// Axis i of `x` becomes axis `places[i]` of `shape`.
Value Placed(Value x, Dims places, const Shape& shape) {
  Dims order = AxisRange(0, x.rank());
  absl::c_sort(order, [&](int64_t a, int64_t b) { return places[a] < places[b]; });
  absl::c_sort(places);
  return Broadcast(Transpose(x, order), shape, places);
}

// As a sum along leading axes, which runs in vectors along the batch.
Value TurnedDot(const Instruction& old, std::span<const Value> operands) {
  const int rank = old.type.rank();
  std::array labels = {old.attrs<DotAttrs>().lhs, old.attrs<DotAttrs>().rhs};
  const int64_t summed = absl::c_count_if(labels[0], [&](int64_t label) { return label >= rank; });
  Shape shape(rank + summed);
  for (int side = 0; side < 2; ++side) {
    for (int axis = 0; axis < operands[side].rank(); ++axis) {
      int64_t& label = labels[side][axis];
      label = label >= rank ? label - rank : summed + ((label + rank - 1) % rank);
      shape[label] = operands[side].dim(axis);
    }
  }
  const auto factor = [&](int side) {
    return Convert(Placed(operands[side], labels[side], shape), old.type.dtype);
  };
  return ReduceSum(factor(0) * factor(1), AxisRange(0, summed));
}

// The op's result with its batch last, from operands as they were.
Value TurnedOp(Function& out, const Instruction& old, std::vector<Value> operands) {
  using enum Opcode;
  const int rank = old.type.rank();
  const Type type{old.type.dtype, FirstToLast(old.type.shape)};
  if (old.opcode == kDot) return TurnedDot(old, operands);
  if (old.opcode == kBroadcast) {
    return Placed(operands[0], TurnedAxes(old.attrs<AxesAttrs>().axes, rank), type.shape);
  }
  if (old.opcode == kTranspose) {
    return Transpose(operands[0], FirstToLast(old.attrs<AxesAttrs>().axes));
  }
  for (Value& operand : operands) {
    if (operand.rank() > 0) operand = WithBatchLast(operand);
  }
  if (old.opcode == kDynamicSlice || old.opcode == kDynamicUpdateSlice) {
    std::rotate(operands.end() - rank, operands.end() - rank + 1, operands.end());
  }
  Attributes attributes = old.attributes;
  if (auto* along = std::get_if<AxisAttrs>(&attributes)) {
    along->axis = (along->axis + rank - 1) % rank;
  } else if (auto* slice = std::get_if<SliceAttrs>(&attributes)) {
    *slice = {FirstToLast(slice->starts), FirstToLast(slice->strides)};
  } else if (auto* pad = std::get_if<PadAttrs>(&attributes)) {
    *pad = {FirstToLast(pad->low), FirstToLast(pad->high), FirstToLast(pad->interior)};
  } else if (auto* reduce = std::get_if<ReduceAttrs>(&attributes)) {
    return Reduce(reduce->combine, operands[0], TurnedAxes(reduce->axes, operands[0].rank()));
  }
  return Emit(out, old.opcode, type, operands, std::move(attributes));
}

// Every value keeps its shape, as a view of what is stored. Simplify cancels those that meet.
class BatchMover {
 public:
  BatchMover(const Function& function, LayoutChoice& choice)
      : function_(function), choice_(choice), values_(function.size()), stored_(function.size()) {}

  Function Run() && {
    for (const Instruction* result : CopyRegion(function_.Body(), /*is_top=*/true)) {
      out_.AddResult(result);
    }
    return std::move(out_);
  }

 private:
  bool IsTurned(const Instruction& value) { return CanTurn(value.type) && choice_.Turns(value); }

  // In the layout of its set.
  Value Stored(const Instruction& value) {
    return IsTurned(value) ? WithBatchLast(stored_[value.id]) : values_[value.id];
  }
  void SetStored(const Instruction& old, Value value) {
    values_[old.id] = stored_[old.id] = IsTurned(old) ? WithBatchFirst(value) : value;
  }

  Instructions CopyRegion(const Region& region, bool is_top = false) {
    for (const Instruction* argument : region.arguments) {
      if (is_top) CopyOp(*argument);
    }
    for (const Instruction* op : region.instructions) {
      if (IsStatement(op->opcode)) {
        CopyStatement(*op);
      } else if (!IsGiven(op->opcode)) {
        CopyOp(*op);
      }
    }
    Instructions results;
    for (const Instruction* result : region.results) {
      results.push_back((is_top ? values_[result->id] : Stored(*result)).get());
    }
    return results;
  }

  void CopyOp(const Instruction& old) {
    out_.SetOrigin(old.origin);
    const bool turns = choice_.MayTurn(old) && choice_.Turns(old);
    std::vector<Value> operands;
    operands.reserve(old.operands.size());
    for (size_t i = 0; i < old.operands.size(); ++i) {
      operands.push_back((turns && CarriesBatch(old, i) ? stored_ : values_)[old.operands[i]->id]);
    }
    if (!turns) {
      const Value value = values_[old.id] = CloneWith(out_, old, operands);
      // Here, and not in each turn of a loop that reads it.
      stored_[old.id] = IsTurned(old) ? WithBatchFirst(Copy(WithBatchLast(value))) : value;
      return;
    }
    const Value value = TurnedOp(out_, old, operands);
    const bool sums_batch = old.opcode == Opcode::kReduce && old.attrs<ReduceAttrs>().axes[0] == 0;
    values_[old.id] = stored_[old.id] = sums_batch ? value : WithBatchFirst(value);
  }

  void CopyStatement(const Instruction& old) {
    std::vector<Value> operands;
    for (const Instruction* operand : old.operands) operands.push_back(Stored(*operand));
    RegionAttrs regions;
    for (const Region& region : old.regions()) {
      out_.OpenRegion();
      std::vector<Value> arguments;
      arguments.reserve(region.arguments.size());
      for (size_t i = 0; i < region.arguments.size(); ++i) {
        arguments.push_back(RegionArgument(out_, operands[i].type()));
      }
      for (size_t i = 0; i < arguments.size(); ++i) SetStored(*region.arguments[i], arguments[i]);
      Instructions results = CopyRegion(region);
      regions.regions.emplace_back(out_.CloseRegion()).results = std::move(results);
    }
    out_.SetOrigin(old.origin);
    const std::vector<Value> outputs = Statement(old.opcode, operands, std::move(regions));
    for (size_t i = 0; i < outputs.size(); ++i)
      SetStored(*OutputsOf(function_, old)[i], outputs[i]);
  }

  const Function& function_;
  LayoutChoice& choice_;
  Function out_;
  std::vector<Value> values_;
  std::vector<Value> stored_;  // The same, as views of turned copies where their sets turn.
};

}  // namespace

bool MoveBatchesLast(Function& function) {
  const auto is_beyond = [](const Instruction* op) {
    const auto replaces = [](const Region& region) { return !region.replaced.empty(); };
    return op->type.IsList() || absl::c_any_of(op->regions(), replaces);
  };
  if (!function.HasStatements() || absl::c_any_of(function.instructions(), is_beyond)) return false;
  LayoutChoice choice(function);
  if (absl::c_none_of(function.instructions(), [&](auto* op) { return choice.Turns(*op); })) {
    return false;
  }
  function = BatchMover(function, choice).Run();
  return true;
}

}  // namespace frit::ir
