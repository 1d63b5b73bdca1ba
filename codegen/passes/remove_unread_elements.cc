#include "codegen/passes/remove_unread_elements.h"

#include <algorithm>
#include <numeric>
#include <optional>
#include <ranges>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "codegen/analysis/patterns.h"
#include "codegen/ir/rewrite.h"
#include "codegen/passes/alignment.h"
#include "codegen/passes/lattice.h"

namespace frit::ir {
namespace {

// A smaller saving is lost again to ragged tiles and to copies of the cropped operands.
constexpr double kLargestPart = 0.75;

// Along one axis, result o reads the first operand at `o * stride + k * dilation - low`, for k
// below `size`.
struct Taps {
  Extent size = 1;
  Extent stride = 1;
  Extent dilation = 1;
  Extent low = 0;

  // What `outputs` read, padding included, as a progression that covers it.
  Progression Reach(const Progression& outputs) const {
    const Extent first = Least(outputs.start * stride, outputs.last() * stride) - low;
    const Extent span =
        Magnitude((outputs.last() - outputs.start) * stride) + (size - 1) * dilation;
    const Extent spacing =
        Greatest(Gcd(outputs.spacing() * stride, size > 1 ? dilation : Extent(0)), 1);
    return {first, span / spacing + 1, spacing};
  }
};

const Window* WindowOf(const Instruction& op) {
  if (op.opcode == Opcode::kConv) return &op.attrs<ConvAttrs>().window;
  return op.opcode == Opcode::kReduceWindow ? &op.attrs<ReduceWindowAttrs>().window : nullptr;
}

int FirstWindowAxis(const Instruction& op) { return op.opcode == Opcode::kConv ? 1 : 0; }

Taps TapsOf(const Instruction& op, int64_t axis) {
  if (op.opcode == Opcode::kPad) return {.low = op.attrs<PadAttrs>().low[axis]};
  if (op.opcode == Opcode::kSlice) {
    const auto& slice = op.attrs<SliceAttrs>();
    return {.stride = slice.strides[axis], .low = -slice.starts[axis]};
  }
  const Window* window = WindowOf(op);
  const int64_t i = axis - FirstWindowAxis(op);
  if (window == nullptr || i < 0 || i >= std::ssize(window->sizes)) return {};
  return {window->sizes[i], window->strides[i], window->dilations[i], window->low[i]};
}

// What the part `computed` of an instruction reads of an operand. It is empty along an axis where
// only padding is read.
std::optional<Lattice> LatticeRead(const Instruction& op, const Lattice& computed, int operand) {
  const Shape& shape = op.operand(operand).type.shape;
  if (op.opcode == Opcode::kReshape) return ReshapeLattice(computed, op.type.shape, shape);
  Lattice read = WholeLattice(shape);
  const Dims aligned = Alignment(op, operand);
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    if (aligned[axis] == kUnaligned) continue;
    const Progression reach =
        (operand == 0 ? TapsOf(op, axis) : Taps()).Reach(computed[aligned[axis]]);
    read[axis] = ClippedProgression(reach.start, reach.last(), reach.stride, shape[axis]);
  }
  return read;
}

// `wanted`, grown to the whole along the axes that the instruction cannot compute in part.
Lattice ComputablePart(const Instruction& op, const Lattice& wanted) {
  if (op.opcode == Opcode::kBroadcast || op.opcode == Opcode::kReshape) return wanted;
  Lattice part = WholeLattice(op.type.shape);
  for (int operand = 0; operand < std::ssize(op.operands); ++operand) {
    for (const int64_t axis : Alignment(op, operand)) {
      if (axis != kUnaligned) part[axis] = wanted[axis];
    }
  }
  return part;
}

bool TouchesEmptyValue(const Instruction& op) {
  return op.type.size() == 0 || absl::c_any_of(op.operands, [](const Instruction* operand) {
           return operand->type.size() == 0;
         });
}

// Rewrites one axis of a window to give `outputs` from an operand of which `held` is at hand.
// Returns how much of that to pass to it.
Progression FitWindow(const Taps& taps, const Progression& outputs, Progression held,
                      const Progression& read, Window& window, int i) {
  const Progression reach = taps.Reach(outputs);
  if (reach.spacing() % held.stride != 0) held = {read.start, read.count, reach.stride};
  const Extent unit = held.stride;
  window.strides[i] = Greatest(outputs.spacing() * taps.stride / unit, 1);
  window.dilations[i] = taps.size > 1 ? taps.dilation / unit : Extent(1);
  const Extent first = Greatest(held.start, reach.start);
  // Elements past the last window may stay, unless there are enough for another.
  const Extent last = Least(held.last(), reach.last() + (window.strides[i] - 1) * unit);
  window.low[i] = (first - reach.start) / unit;
  window.high[i] = Greatest(reach.last() - last, 0) / unit;
  return {first, (last - first) / unit + 1, unit};
}

class Narrowing {
 public:
  explicit Narrowing(const Function& function) : steps_(function.size()) {
    const std::vector<bool> stable = FindStableValues(function);
    for (const Instruction* result : function.results()) ReadAll(*result);
    for (const auto& op : function.instructions() | std::views::reverse) {
      Step& step = steps_[op->id];
      const Lattice whole = WholeLattice(op->type.shape);
      const auto is_small = [&](const Lattice& part) {
        return Estimate(NumElements(ShapeOf(part))) <= kLargestPart * Estimate(op->type.size());
      };
      if (step.wanted && !stable[op->id] && is_small(*step.wanted) && !TouchesEmptyValue(*op)) {
        const Lattice part = ComputablePart(*op, *step.wanted);
        step.is_partial = is_small(part) && TryCompute(*op, part);
        finds_any_ = finds_any_ || step.is_partial;
      }
      if (step.is_partial) continue;
      step.computed = whole;
      const bool may_skip = op->opcode == Opcode::kSlice || WindowOf(*op) != nullptr;
      if (may_skip && !TouchesEmptyValue(*op) && TryCompute(*op, whole)) continue;
      for (const Instruction* operand : op->operands) ReadAll(*operand);
    }
  }

  bool finds_any() const { return finds_any_; }

  // Parts are kept aside. The whole values that stand beside them end up unused.
  Value Rebuild(Rebuilder& rebuilder, const Instruction& op) {
    Step& step = steps_[op.id];
    const auto is_partial = [&](const Instruction* value) { return steps_[value->id].is_partial; };
    if (!step.is_partial && absl::c_none_of(op.operands, is_partial)) return {};
    step.value = Build(rebuilder, op);
    return step.is_partial ? Value() : step.value;
  }

 private:
  struct Step {
    std::optional<Lattice> wanted;
    Lattice computed;
    std::vector<Lattice> reads;  // Of each operand.
    bool is_partial = false;
    Value value;
  };

  void ReadAll(const Instruction& value) {
    steps_[value.id].wanted = WholeLattice(value.type.shape);
  }

  bool TryCompute(const Instruction& op, const Lattice& part) {
    std::vector<Lattice> reads;
    for (int operand = 0; operand < std::ssize(op.operands); ++operand) {
      std::optional<Lattice> read = LatticeRead(op, part, operand);
      if (!read || NumElements(ShapeOf(*read)) == 0) return false;
      reads.push_back(*std::move(read));
    }
    for (size_t operand = 0; operand < reads.size(); ++operand) {
      std::optional<Lattice>& wanted = steps_[op.operands[operand]->id].wanted;
      if (!wanted) wanted = reads[operand];
      std::ranges::transform(*wanted, reads[operand], wanted->begin(), Hull);
    }
    steps_[op.id].computed = part;
    steps_[op.id].reads = std::move(reads);
    return true;
  }

  // The window takes over strides and padding, so that its operand is rarely a slice to be copied.
  void FitWindows(const Instruction& op, Window& window) {
    Step& step = steps_[op.id];
    for (int i = 0; i < std::ssize(window.sizes); ++i) {
      const int axis = i + FirstWindowAxis(op);
      Progression& read = step.reads[0][axis];
      read = FitWindow(TapsOf(op, axis), step.computed[axis],
                       steps_[op.operand(0).id].computed[axis], read, window, i);
    }
  }

  Attributes FitAttributes(const Instruction& op) {
    const Step& step = steps_[op.id];
    Attributes attributes = op.attributes;
    if (auto* conv = std::get_if<ConvAttrs>(&attributes); op.opcode == Opcode::kConv) {
      FitWindows(op, conv->window);
    } else if (auto* pool = std::get_if<ReduceWindowAttrs>(&attributes)) {
      FitWindows(op, pool->window);
    } else if (auto* slice = std::get_if<SliceAttrs>(&attributes)) {
      for (int axis = 0; axis < op.type.rank(); ++axis) {
        const bool reverses = slice->strides[axis] < 0;
        slice->starts[axis] = reverses ? step.computed[axis].count - 1 : Extent(0);
        slice->strides[axis] = reverses ? -1 : 1;
      }
    } else if (auto* pad = std::get_if<PadAttrs>(&attributes)) {
      for (int axis = 0; axis < op.type.rank(); ++axis) {
        if (pad->interior[axis] != 0) continue;
        const Progression& outputs = step.computed[axis];
        const Progression& read = step.reads[0][axis];
        pad->low[axis] = (read.start + pad->low[axis] - outputs.start) / outputs.stride;
        pad->high[axis] = outputs.count - read.count - pad->low[axis];
      }
    }
    return attributes;
  }

  Value Build(Rebuilder& rebuilder, const Instruction& op) {
    const Attributes attributes = FitAttributes(op);
    const Step& step = steps_[op.id];
    std::vector<Value> operands;
    operands.reserve(op.operands.size());
    for (const Instruction* operand : op.operands) {
      const Step& source = steps_[operand->id];
      const Value held = source.is_partial ? source.value : rebuilder[*operand];
      operands.push_back(Extract(held, source.computed, step.reads[operands.size()]));
    }
    return Emit(operands[0].function(), op.opcode, {op.type.dtype, ShapeOf(step.computed)},
                operands, attributes);
  }

  std::vector<Step> steps_;
  bool finds_any_ = false;
};

}  // namespace

bool RemoveUnreadElements(Function& function) {
  Narrowing narrowing(function);
  if (!narrowing.finds_any()) return false;
  Rebuilder rebuilder(function);
  rebuilder.Visit([&](const Instruction& op) { return narrowing.Rebuild(rebuilder, op); });
  std::move(rebuilder).Finish();
  return true;
}

}  // namespace frit::ir
