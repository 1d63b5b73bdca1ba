#include "codegen/backends/cpu/passes/split_into_planes.h"

#include <array>
#include <cstdint>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "codegen/analysis/patterns.h"
#include "codegen/ir/rewrite.h"
#include "codegen/kernel/access.h"
#include "codegen/passes/alignment.h"

namespace frit::ir {
namespace {

// More planes make kernels of too many streams, which also take long to compile.
constexpr int64_t kMostPlanes = 4;
constexpr int64_t kLeastPlaneElements = 1 << 12;
// For a convolution or product: how many pairs of an input and an output plane it may connect.
constexpr int64_t kMostPlanePairs = 12;
constexpr int64_t kMostTaps = 25;
// Bounds the growth of the function.
constexpr int64_t kMostPlaneInstructions = 1 << 14;

// What a stretch gains or loses for each element, in passes over it that go lane by lane. Several
// broadcasts usually share one such pass.
constexpr double kCrossingGain = 1;
constexpr double kBroadcastGain = 0.5;
constexpr double kTapsPerPass = 2;
constexpr double kEntryLoss = 1;
constexpr double kExitLoss = 2;

bool HasShortAxis(const Type& type) {
  if (type.rank() < 2) return false;
  const Extent planes = type.shape.back();
  return planes >= 2 && planes <= kMostPlanes && type.size() >= planes * kLeastPlaneElements;
}

int LastAxis(const Instruction& op) { return op.type.rank() - 1; }

bool IsSmallConv(const Instruction& conv) {
  const Extent taps = NumElements(conv.attrs<ConvAttrs>().window.sizes);
  // A long window is better as a product, unless it is depthwise.
  const bool is_depthwise =
      conv.operand(1).type.shape.end()[-2] == 1 && conv.attrs<ConvAttrs>().groups > 1;
  return (taps <= kMostTaps || is_depthwise) &&
         conv.operand(1).type.size() <= taps * kMostPlanePairs;
}

// Such as a change of colour space.
bool AppliesSmallMatrix(const Instruction& dot) {
  const auto& labels = dot.attrs<DotAttrs>();
  const int rank = dot.type.rank();
  return dot.operand(1).type.size() <= kMostPlanePairs && labels.rhs == Dims{rank, rank - 1} &&
         labels.lhs.back() == rank && !absl::c_linear_search(labels.lhs, rank - 1);
}

// Whether the instruction can take its large operands as planes, and give its result as planes.
bool WorksOnPlanes(const Instruction& op) {
  if (op.operands.empty() || op.type.size() == 0 || op.operand(0).type.size() == 0) return false;
  const Type& x = op.operand(0).type;
  switch (op.opcode) {
    case Opcode::kBroadcast:
    case Opcode::kSlice:
    case Opcode::kConcat: return true;
    case Opcode::kReduce: return AccumulatorType(x.dtype) == x.dtype;
    case Opcode::kReshape:
    case Opcode::kPad:
      return x.rank() > 0 && op.type.rank() > 0 && x.shape.back() == op.type.shape.back();
    case Opcode::kTranspose: return x.rank() > 0 && Alignment(op, 0).back() == LastAxis(op);
    case Opcode::kGather:
      return op.attrs<GatherAttrs>().axis + 1 < x.rank() && !HasShortAxis(op.operand(1).type);
    case Opcode::kReduceWindow: {
      const Window& window = op.attrs<ReduceWindowAttrs>().window;
      return x.rank() > 0 && window.sizes.back() == 1 && window.strides.back() == 1 &&
             window.low.back() == 0 && window.high.back() == 0;
    }
    case Opcode::kConv: return AccumulatorType(x.dtype) == x.dtype && IsSmallConv(op);
    case Opcode::kDot: return AccumulatorType(x.dtype) == x.dtype && AppliesSmallMatrix(op);
    default: return IsElementwise(op.opcode);
  }
}

double GainPerElement(const Instruction& op) {
  switch (op.opcode) {
    case Opcode::kBroadcast: return op.operand(0).type.size() > 1 ? kBroadcastGain : 0;
    case Opcode::kReshape: return 0;
    // Every tap would cross.
    case Opcode::kConv: return kCrossingGain * static_cast<double>(TermCount(op)) / kTapsPerPass;
    default: return IsElementwise(op.opcode) ? 0 : kCrossingGain;
  }
}

// The connected stretches of work on short axes, and what splitting each would gain.
class Stretches {
 public:
  explicit Stretches(const Function& function)
      : leader_(function.size()), works_(function.size()), totals_(function.size()) {
    std::iota(leader_.begin(), leader_.end(), 0);
    const std::vector<bool> stable = FindStableValues(function);
    for (const Instruction* op : function.instructions()) {
      const auto is_short = [](const Instruction* value) { return HasShortAxis(value->type); };
      works_[op->id] = (!stable[op->id] || op->opcode == Opcode::kBroadcast) &&
                       (is_short(op) || absl::c_any_of(op->operands, is_short)) &&
                       WorksOnPlanes(*op);
      if (!works_[op->id]) continue;
      for (const Instruction* operand : op->operands) {
        // Equal splats are shared by stretches that have nothing else in common.
        const bool links = operand->opcode != Opcode::kBroadcast || GainPerElement(*operand) > 0;
        if (is_short(operand) && links) leader_[Find(operand->id)] = Find(op->id);
      }
    }
    AddUp(function);
  }

  bool Splits(const Instruction& op) {
    const Total& total = totals_[Find(op.id)];
    // Simplify slices a broadcast by itself.
    return works_[op.id] && op.opcode != Opcode::kBroadcast && total.gain > 0 &&
           total.instructions <= kMostPlaneInstructions;
  }

 private:
  struct Total {
    Estimate gain;
    Extent instructions = 0;
  };

  int Find(int id) {
    while (leader_[id] != id) id = leader_[id] = leader_[leader_[id]];
    return id;
  }

  void AddUp(const Function& function) {
    std::vector<bool> is_needed_whole(function.size());
    for (const Instruction* result : function.results()) is_needed_whole[result->id] = true;
    for (const Instruction* op : function.instructions()) {
      for (const Instruction* operand : op->operands) {
        if (!works_[op->id]) is_needed_whole[operand->id] = true;
      }
    }
    for (const Instruction* op : function.instructions()) {
      Total& total = totals_[Find(op->id)];
      const bool is_short = HasShortAxis(op->type);
      const auto size = Estimate(op->type.size());
      if (!works_[op->id]) {
        if (is_short && op->opcode != Opcode::kIota) total.gain += -kEntryLoss * size;
        continue;
      }
      const bool sums = !is_short && op->opcode >= Opcode::kReduce;
      total.gain += GainPerElement(*op) * (sums ? Estimate(op->operand(0).type.size()) : size);
      if (is_short && is_needed_whole[op->id]) total.gain += -kExitLoss * size;
      total.instructions += is_short ? op->type.shape.back() : Extent(1);
    }
  }

  std::vector<int> leader_;
  std::vector<bool> works_;
  std::vector<Total> totals_;
};

Value Plane(Value x, Extent position) { return SliceAxis(x, x.rank() - 1, position, 1); }

Value ReduceAcrossPlanes(const Instruction& reduce, Value x) {
  auto [combine, axes] = reduce.attrs<ReduceAttrs>();
  Value combined = Plane(x, 0);
  for (int64_t i = 1; i < x.dim(-1); ++i) combined = Elementwise(combine, {combined, Plane(x, i)});
  return Reduce(combine, combined, axes);
}

// One output plane of a convolution or product, as a sum over the input planes that it reads.
Value SumOverPlanes(const Instruction& op, Value x, Value weights, Extent position) {
  const Extent inputs = weights.dim(-2);
  const Extent outputs_per_group = weights.dim(-1) / (x.dim(-1) / inputs);
  Attributes attributes = op.attributes;
  if (auto* conv = std::get_if<ConvAttrs>(&attributes)) conv->groups = 1;
  Type type = op.type;
  type.shape.back() = 1;
  Value sum;
  for (int64_t i = 0; i < inputs; ++i) {
    const std::array factors = {Plane(x, position / outputs_per_group * inputs + i),
                                SliceAxis(Plane(weights, position), weights.rank() - 2, i, 1)};
    const Value term = Emit(x.function(), op.opcode, type, factors, attributes);
    sum = sum ? sum + term : term;
  }
  return sum;
}

Value BuildPlane(const Instruction& op, std::span<const Value> operands, Extent position) {
  if (op.opcode == Opcode::kConv || op.opcode == Opcode::kDot) {
    return SumOverPlanes(op, operands[0], operands[1], position);
  }
  Attributes attributes = op.attributes;
  if (auto* slice = std::get_if<SliceAttrs>(&attributes)) {
    position = std::exchange(slice->starts.back(), 0) + position * slice->strides.back();
  }
  std::vector<Value> planes(operands.begin(), operands.end());
  for (int i = 0; i < std::ssize(planes); ++i) {
    if (op.opcode == Opcode::kReshape || absl::c_linear_search(Alignment(op, i), LastAxis(op))) {
      planes[i] = Plane(planes[i], position);
    }
  }
  Type type = op.type;
  type.shape.back() = 1;
  return Emit(planes[0].function(), op.opcode, type, planes, attributes);
}

Value Split(const Instruction& op, std::span<const Value> operands) {
  if (op.opcode == Opcode::kConcat && op.attrs<AxisAttrs>().axis == LastAxis(op)) return {};
  if (op.opcode == Opcode::kReduce && Alignment(op, 0).back() == kUnaligned) {
    return HasShortAxis(operands[0].type()) ? ReduceAcrossPlanes(op, operands[0]) : Value();
  }
  if (op.type.shape.back() > kMostPlanePairs) return {};
  std::vector<Value> planes(op.type.shape.back());
  for (int64_t i = 0; i < std::ssize(planes); ++i) planes[i] = BuildPlane(op, operands, i);
  return Concat(planes, LastAxis(op));
}

}  // namespace

bool SplitIntoPlanes(Function& function) {
  Stretches stretches(function);
  return RewriteWhere(
      function, [&](const Instruction& op) { return stretches.Splits(op); },
      [](Function&, const Instruction& old, std::span<const Value> operands) {
        return Split(old, operands);
      });
}

}  // namespace frit::ir
