#include "codegen/analysis/index_ranges.h"

#include "codegen/analysis/patterns.h"

namespace frit::ir {
namespace {

// Shared operands are visited once for each way to them.
constexpr int kMaxIndexDepth = 10;

struct Bounds {
  Extent low;
  Extent high;
};

bool IsIndexType(DType dtype) { return dtype == DType::kInt32 || dtype == DType::kInt64; }

Bounds Including(Bounds bounds, Extent number) {
  return {Least(bounds.low, number), Greatest(bounds.high, number)};
}

std::optional<Bounds> BoundsOf(Value value, int depth);

std::optional<Bounds> BoundsOfBinary(Value value, int depth) {
  const std::optional<Bounds> a = BoundsOf(value.operand(0), depth);
  const std::optional<Bounds> b = a ? BoundsOf(value.operand(1), depth) : std::nullopt;
  if (!a || !b) return std::nullopt;
  switch (value.opcode()) {
    case Opcode::kAdd: return Bounds{a->low + b->low, a->high + b->high};
    case Opcode::kSub: return Bounds{a->low - b->high, a->high - b->low};
    case Opcode::kMin: return Bounds{Least(a->low, b->low), Least(a->high, b->high)};
    case Opcode::kMax: return Bounds{Greatest(a->low, b->low), Greatest(a->high, b->high)};
    case Opcode::kMul: {
      const Bounds ends = Including({a->low * b->low, a->low * b->low}, a->high * b->high);
      return Including(Including(ends, a->low * b->high), a->high * b->low);
    }
    default: break;
  }
  if (a->low < 0 || b->low <= 0) return std::nullopt;
  if (value.opcode() == Opcode::kDiv) return Bounds{a->low / b->high, a->high / b->low};
  return Bounds{0, Least(a->high, b->high - 1)};
}

std::optional<Bounds> UncheckedBoundsOf(Value value, int depth) {
  switch (value.opcode()) {
    case Opcode::kIota: return Bounds{0, value.dim(value->attrs<AxisAttrs>().axis) - 1};
    case Opcode::kConstant: {
      const ConstantAttrs& constant = *ConstantOf(value);
      if (value.size() == 0 || value.size() > kSmallConstantElements) return std::nullopt;
      Bounds bounds{constant.element(0), constant.element(0)};
      for (int64_t i = 1; i < value.size(); ++i) bounds = Including(bounds, constant.element(i));
      return bounds;
    }
    case Opcode::kConvert:
    case Opcode::kBroadcast:
    case Opcode::kReshape:
    case Opcode::kTranspose:
    case Opcode::kSlice:
    case Opcode::kGather: return BoundsOf(value.operand(0), depth);
    case Opcode::kAdd:
    case Opcode::kSub:
    case Opcode::kMul:
    case Opcode::kDiv:
    case Opcode::kRem:
    case Opcode::kMin:
    case Opcode::kMax: return BoundsOfBinary(value, depth);
    default: return std::nullopt;
  }
}

// Only those within 32 bits, so that nothing can have wrapped on the way.
std::optional<Bounds> BoundsOf(Value value, int depth) {
  if (depth == 0 || !IsIndexType(value.dtype())) return std::nullopt;
  const std::optional<Bounds> bounds = UncheckedBoundsOf(value, depth - 1);
  return bounds && bounds->low >= INT32_MIN && bounds->high <= INT32_MAX ? bounds : std::nullopt;
}

bool HoldsByBounds(Value condition, int depth) {
  if (depth == 0) return false;
  const auto holds = [&](int i) { return HoldsByBounds(condition.operand(i), depth - 1); };
  switch (condition.opcode()) {
    case Opcode::kBroadcast:
    case Opcode::kReshape: return holds(0);
    case Opcode::kAnd: return holds(0) && holds(1);
    case Opcode::kOr: return holds(0) || holds(1);
    case Opcode::kLt:
    case Opcode::kLe: break;
    default: return false;
  }
  const std::optional<Bounds> a = BoundsOf(condition.operand(0), kMaxIndexDepth);
  const std::optional<Bounds> b = BoundsOf(condition.operand(1), kMaxIndexDepth);
  return a && b && (condition.opcode() == Opcode::kLt ? a->high < b->low : a->high <= b->low);
}

// Takes integers that have bounds.
std::optional<Steps> StepsOfBounded(Value value) {
  if (const ConstantAttrs* splat = SplatOf(value)) return Steps{splat->element(0), 0};
  const Opcode opcode = value.opcode();
  if (opcode == Opcode::kIota) {
    if (value.dim(value->attrs<AxisAttrs>().axis) != value.size()) return std::nullopt;
    return Steps{0, 1};
  }
  if (opcode == Opcode::kConstant) return std::nullopt;
  const std::optional<Steps> a = StepsOfBounded(value.operand(0));
  if (!a || opcode == Opcode::kConvert || opcode == Opcode::kReshape) return a;
  if (opcode == Opcode::kSlice && value.rank() == 1) {
    const auto& [starts, strides] = value->attrs<SliceAttrs>();
    return Steps{a->first + (starts[0] * a->step), strides[0] * a->step};
  }
  if (opcode < Opcode::kAdd || opcode > Opcode::kMul) return std::nullopt;
  const std::optional<Steps> b = StepsOfBounded(value.operand(1));
  if (!b) return std::nullopt;
  if (opcode == Opcode::kAdd) return Steps{a->first + b->first, a->step + b->step};
  if (opcode == Opcode::kSub) return Steps{a->first - b->first, a->step - b->step};
  if (b->step != 0) return std::nullopt;
  return Steps{a->first * b->first, a->step * b->first};
}

std::optional<Grid> GridOfConstant(const ConstantAttrs& constant, const Shape& shape) {
  const auto is_index = [&](int64_t i) {
    return constant.element(i) >= 0 && constant.element(i) <= INT32_MAX;
  };
  const int64_t count = NumElements(shape);
  if (count == 0 || !is_index(0)) return std::nullopt;
  Grid grid{constant.element(0), Extents(shape.size(), 0)};
  // Each element of the first run along an axis, and of what lies within, is one step from another.
  int64_t pitch = 1;
  for (size_t axis = shape.size(); axis-- > 0; pitch *= shape[axis]) {
    for (int64_t i = pitch; i < pitch * shape[axis]; ++i) {
      if (!is_index(i)) return std::nullopt;
      const Extent step = constant.element(i) - constant.element(i - pitch);
      if (i == pitch) grid.steps[axis] = step;
      if (step != grid.steps[axis]) return std::nullopt;
    }
  }
  return grid;
}

// Takes a constant, or integers that have bounds.
std::optional<Grid> GridOfBounded(Value value) {
  if (const ConstantAttrs* constant = ConstantOf(value))
    return GridOfConstant(*constant, value.shape());
  Grid grid{0, Extents(value.rank(), 0)};
  if (const std::optional<Steps> steps = StepsOfBounded(value)) {
    grid = {steps->first, RowMajorStrides(value.shape())};
    for (Extent& step : grid.steps) step *= steps->step;
    return grid;
  }
  const Opcode opcode = value.opcode();
  if (opcode == Opcode::kIota) {
    grid.steps[value->attrs<AxisAttrs>().axis] = 1;
    return grid;
  }
  std::optional<Grid> a = GridOfBounded(value.operand(0));
  if (!a || opcode == Opcode::kConvert) return a;
  if (opcode == Opcode::kBroadcast) {
    const Dims& axes = value->attrs<AxesAttrs>().axes;
    for (size_t i = 0; i < axes.size(); ++i) grid.steps[axes[i]] = a->steps[i];
    return Grid{a->first, grid.steps};
  }
  const std::optional<Grid> b =
      opcode == Opcode::kAdd ? GridOfBounded(value.operand(1)) : std::nullopt;
  if (!b) return std::nullopt;
  for (int axis = 0; axis < value.rank(); ++axis) a->steps[axis] += b->steps[axis];
  return Grid{a->first + b->first, a->steps};
}

}  // namespace

bool HoldsByBounds(Value condition) { return HoldsByBounds(condition, kMaxIndexDepth); }

std::optional<Grid> GridOf(Value integers) {
  const bool is_table = ConstantOf(integers) != nullptr && IsIndexType(integers.dtype());
  return is_table || BoundsOf(integers, kMaxIndexDepth) ? GridOfBounded(integers) : std::nullopt;
}

std::optional<Steps> StepsOf(Value integers) {
  return BoundsOf(integers, kMaxIndexDepth) ? StepsOfBounded(integers) : std::nullopt;
}

}  // namespace frit::ir
