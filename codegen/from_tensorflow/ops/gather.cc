// Ops that read at positions which are data.

#include <array>

#include "codegen/from_tensorflow/ops/families.h"
#include "codegen/from_tensorflow/ops/helpers.h"
#include "codegen/from_tensorflow/ops/indexing.h"

namespace frit::ops {
namespace {

Value GatherChecked(Value x, Value indices, int axis, int batch_axes) {
  Require(batch_axes <= axis, "batch_dims, ", batch_axes, ", must not exceed the axis, ", axis);
  Require(SubDims(x.shape(), 0, batch_axes) == SubDims(indices.shape(), 0, batch_axes),
          "the shapes ", x.shape(), " and ", indices.shape(), " must share ", batch_axes,
          " batch axes");
  const Shape shape = JoinDims({SubDims(x.shape(), 0, axis), SubDims(indices.shape(), batch_axes),
                                SubDims(x.shape(), axis + 1)});
  // TensorFlow looks at an index only to copy something.
  if (CheckedNumElements(shape) != 0) CheckInRange(indices, x.dim(axis), "indices");
  if (x.size() == 0) return Full(x.function(), x.dtype(), shape, 0);
  return Gather(x, indices, axis, batch_axes);
}

int BatchAxes(const OpContext& op, Value indices) {
  const Extent count = op.IntAttr("batch_dims");
  Require(count >= -indices.rank() && count <= indices.rank(), "batch_dims, ", count,
          ", does not fit indices of the shape ", indices.shape());
  return static_cast<int>(count < 0 ? count + indices.rank() : count);
}

Value LowerGather(OpContext& op) {
  return GatherChecked(op.InputOfMinRank(0, 1), op.input(1), 0, 0);
}

Value LowerGatherV2(OpContext& op) {
  op.scalar(2);
  return GatherChecked(op.input(0), op.input(1), NormalizeAxis(op.IntInput(2), op.input(0).rank()),
                       BatchAxes(op, op.input(1)));
}

Value GatheredVariable(const OpContext& op) {
  return op.ReadVariable(0, op.node().attr<DType>("dtype"));
}

Value LowerResourceGather(OpContext& op) {
  const Value x = GatheredVariable(op);
  const int batch_axes = BatchAxes(op, op.input(1));
  return GatherChecked(x, op.input(1), NormalizeAxis(batch_axes, x.rank()), batch_axes);
}

Value GatherAtCoordinates(const OpContext& op, Value x) {
  Require(x.rank() > 0, "cannot gather from a scalar");
  const Value indices = op.InputOfMinRank(1, 1);
  const RowNumbers numbers = NumberRows(op, indices, x.shape());
  const Shape row = SubDims(x.shape(), indices.dim(-1));
  const Shape shape = JoinDims({numbers.rows.shape(), row});
  if (numbers.rows.size() == 0) return Full(op.function(), x.dtype(), shape, 0);
  Require(x.size() > 0, "cannot gather from the empty shape ", x.shape());
  const Value gathered = Gather(Reshape(x, JoinDims({{numbers.count}, row})), numbers.rows, 0);
  if (!IgnoresBadIndices(op)) return gathered;
  return Select(Broadcast(numbers.valid, shape, AxisRange(0, numbers.valid.rank())), gathered, 0);
}

Value LowerUnravelIndex(OpContext& op) {
  Value indices = op.input(0);
  Require(indices.rank() <= 1 && indices.size() > 0,
          "indices must be a scalar or a vector with elements, got shape ", indices.shape());
  const Extents shape = op.IntsInput(1);
  const std::optional<Extent> count = CheckedNumElements(shape);
  Require(count > 0 && !shape.empty(), "dims must be positive, got ", shape);
  Check(Lt(Convert(indices, DType::kInt64), IntegerScalar(op.function(), DType::kInt64, *count)),
        absl::StatusCode::kInvalidArgument, "index {1} is out of bounds", std::array{indices});
  const Extents strides = RowMajorStrides(shape);
  Values coordinates;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const auto constant = [&](Extent n) {
      return IntegerScalar(op.function(), indices.dtype(), n);
    };
    coordinates.push_back(indices / constant(strides[axis]) % constant(shape[axis]));
  }
  return Stack(coordinates, 0);
}

}  // namespace

void AddGatherOps(OpTable& table) {
  const auto add = [&](const char* signature, Value (*lower)(OpContext&)) {
    table.Add(signature, lower).Linear();
  };
  add("Gather(params: Tparams, indices: Tindices) -> (output: Tparams) "
      "{validate_indices: bool = true, Tparams: type, Tindices: index}",
      LowerGather);
  add("GatherV2(params: Tparams, indices: Tindices, const axis: Taxis) -> (output: Tparams) "
      "{batch_dims: int = 0, Tparams: type, Tindices: index|i16, Taxis: index}",
      LowerGatherV2);
  add("stateful ResourceGather(read resource: resource, indices: Tindices) -> (output: dtype) "
      "{batch_dims: int = 0, validate_indices: bool = true, dtype: type, Tindices: index}",
      LowerResourceGather);
  add("GatherNd(params: Tparams, indices: Tindices) -> (output: Tparams) "
      "{Tparams: type, Tindices: index|i16, bad_indices_policy: string = ''}",
      [](OpContext& op) { return GatherAtCoordinates(op, op.input(0)); });
  add("stateful ResourceGatherNd(read resource: resource, indices: Tindices) -> (output: dtype) "
      "{dtype: type, Tindices: index}",
      [](OpContext& op) { return GatherAtCoordinates(op, GatheredVariable(op)); });
  table.Add("UnravelIndex(indices: Tidx, const dims: Tidx) -> (output: Tidx) {Tidx: index = i32}",
            LowerUnravelIndex);
}

}  // namespace frit::ops
