#include "absl/algorithm/container.h"
#include "codegen/passes/rules/rules.h"

namespace frit::ir::rules {
namespace {

const Dims& AxesOf(Value value) { return value->attrs<AxesAttrs>().axes; }

// `outer[inner[i]]` for each i.
Extents Compose(const Extents& outer, const Dims& inner) {
  Extents composed;
  for (const int64_t i : inner) composed.push_back(outer[i]);
  return composed;
}

Value SimplifyBroadcast(Value value, Value x) {
  if (x.size() == value.size()) return Reshape(x, value.shape());
  if (x.opcode() == Opcode::kBroadcast) {
    return Broadcast(x.operand(0), value.shape(), Compose(AxesOf(value), AxesOf(x)));
  }
  Dims axes;
  absl::c_copy_if(AxesOf(value), std::back_inserter(axes),
                  [&](int64_t axis) { return value.dim(axis) != 1; });
  if (std::ssize(axes) == x.rank()) return {};
  return Broadcast(Reshape(x, WithoutUnitAxes(x.shape())), value.shape(), axes);
}

// Possible unless some new axis would be partly the operand's and partly repeated.
Value ReshapeBroadcast(Value broadcast, const Shape& shape) {
  struct Run {
    bool varies;
    Extent extent;
  };
  absl::InlinedVector<Run, 6> runs;
  for (int axis = 0; axis < broadcast.rank(); ++axis) {
    if (broadcast.dim(axis) == 1) continue;
    const bool varies = absl::c_linear_search(AxesOf(broadcast), axis);
    if (runs.empty() || runs.back().varies != varies) runs.push_back({varies, 1});
    runs.back().extent *= broadcast.dim(axis);
  }
  Dims axes;
  Run* run = runs.data();
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    if (shape[axis] == 1) continue;
    if (run->extent % shape[axis] != 0) return {};
    if (run->varies) axes.push_back(axis);
    run->extent /= shape[axis];
    if (run->extent == 1) ++run;
  }
  return Broadcast(Reshape(broadcast.operand(0), Compose(shape, axes)), shape, axes);
}

Value SimplifyReshape(Value value, Value x) {
  if (x.shape() == value.shape()) return x;
  if (x.opcode() == Opcode::kReshape) return Reshape(x.operand(0), value.shape());
  return x.opcode() == Opcode::kBroadcast ? ReshapeBroadcast(x, value.shape()) : Value();
}

Value TransposeBroadcast(Value value, Value broadcast) {
  Dims permutation;
  Dims axes;
  for (int axis = 0; axis < value.rank(); ++axis) {
    const auto found = absl::c_find(AxesOf(broadcast), AxesOf(value)[axis]);
    if (found == AxesOf(broadcast).end()) continue;
    permutation.push_back(found - AxesOf(broadcast).begin());
    axes.push_back(axis);
  }
  return Broadcast(Transpose(broadcast.operand(0), permutation), value.shape(), axes);
}

Value SimplifyTranspose(Value value, Value x) {
  Dims moved;
  absl::c_copy_if(AxesOf(value), std::back_inserter(moved),
                  [&](int64_t axis) { return x.dim(axis) != 1; });
  if (absl::c_is_sorted(moved)) return Reshape(x, value.shape());
  if (x.opcode() == Opcode::kTranspose)
    return Transpose(x.operand(0), Compose(AxesOf(x), AxesOf(value)));
  return x.opcode() == Opcode::kBroadcast ? TransposeBroadcast(value, x) : Value();
}

}  // namespace

Value SimplifyViews(Value value) {
  switch (value.opcode()) {
    case Opcode::kIota:
      return value.dim(value->attrs<AxisAttrs>().axis) == 1 ? FullLike(value, 0) : Value();
    case Opcode::kBroadcast: return SimplifyBroadcast(value, value.operand(0));
    case Opcode::kReshape: return SimplifyReshape(value, value.operand(0));
    case Opcode::kTranspose: return SimplifyTranspose(value, value.operand(0));
    default: return {};
  }
}

}  // namespace frit::ir::rules
