// Slices, as Python's subscripts describe them, and their gradients and assignments.

#include <algorithm>
#include <bit>
#include <map>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "codegen/from_tensorflow/ops/families.h"
#include "codegen/from_tensorflow/ops/helpers.h"
#include "codegen/from_tensorflow/ops/prepare.h"

namespace frit::ops {
namespace {

// A subscript, resolved against a shape.
struct Region {
  Extents starts;  // These three have an entry for each axis of the sliced tensor.
  Shape sizes;
  Extents strides;
  Shape result;  // `sizes`, with new axes and without indexed ones.
  // By axis, the indices that are known only at run time, and stand in for `starts`. With any of
  // these, all strides are 1.
  std::map<int, Value> run_time_starts;

  Values StartValues(Function& function) const {
    Values values;
    for (const Extent start : starts)
      values.push_back(IntegerScalar(function, DType::kInt64, start));
    for (const auto& [axis, start] : run_time_starts) values[axis] = start;
    return values;
  }

  void Select(Extent start, Extent size, Extent stride) {
    starts.push_back(size == 0 ? Extent(0) : start);
    sizes.push_back(size);
    strides.push_back(size <= 1 ? Extent(1) : stride);
  }
};

// begin:end:stride, where an absent bound is the far end.
void SelectRange(Region& region, Extent extent, std::optional<Extent> begin,
                 std::optional<Extent> end, Extent stride) {
  const Extent lowest = stride > 0 ? 0 : -1;
  const Extent highest = stride > 0 ? extent : extent - 1;
  const auto resolve = [&](Extent bound) {
    return Clamped(bound < 0 ? bound + extent : bound, lowest, highest);
  };
  const Extent first = begin ? resolve(*begin) : stride > 0 ? lowest : highest;
  const Extent stop = end ? resolve(*end) : stride > 0 ? highest : lowest;
  const Extent direction = stride > 0 ? 1 : -1;
  const Extent size =
      (stop - first) * direction <= 0 ? Extent(0) : (stop - first - direction) / stride + 1;
  region.Select(first, size, stride);
  region.result.push_back(size);
}

// Whether the op is a version that takes its `begin` at run time (see TakeIndicesAtRunTime).
bool BeginsAtRunTime(const OpContext& op) {
  return op.node().def->inputs[1].use == InputUse::kValue;
}

Value RunTimeBegin(const OpContext& op, int entry) {
  return Convert(TakeAt(op.input(1), 0, entry), DType::kInt64);
}

void SelectIndex(const OpContext& op, Region& region, int entry, Extent index, Extent extent) {
  const int axis = static_cast<int>(region.sizes.size());
  Require(index >= -extent && index < extent, "slice index ", index, " of dimension ", axis,
          " out of bounds");
  region.Select(index < 0 ? index + extent : index, 1, 1);
  if (!BeginsAtRunTime(op)) return;
  const Value asked = RunTimeBegin(op, entry);
  const Value start = Select(Lt(asked, 0), asked + extent, asked);
  Check(InRange(start, extent), absl::StatusCode::kInvalidArgument,
        absl::StrCat("slice index {1} of dimension ", axis, " out of bounds"), {&asked, 1});
  region.run_time_starts[axis] = start;
}

// Inputs 1 to 3 are the entries' begins, ends and strides.
Region ResolveSubscript(const OpContext& op, const Shape& shape) {
  const auto bounds = [&](int i) {
    return BeginsAtRunTime(op) ? Extents(op.input(i, 1).size(), 0) : op.IntsInput(i);
  };
  const Extents begins = bounds(1);
  const Extents ends = bounds(2);
  const Extents strides = op.IntsInput(3);
  const int entries = static_cast<int>(begins.size());
  Require(ends.size() == begins.size() && strides.size() == begins.size() && entries < 32,
          "begin, end and strides must be equally long, got ", begins, ", ", ends, " and ",
          strides);
  const auto mask = [&](const char* name) { return static_cast<uint32_t>(op.IntAttr(name)); };
  Require(std::popcount(mask("ellipsis_mask")) <= 1, "a subscript may have only one ellipsis");
  const uint32_t in_use = (uint32_t{1} << entries) - 1;
  const uint32_t ellipsis = mask("ellipsis_mask") & in_use;
  const uint32_t new_axes = mask("new_axis_mask") & in_use & ~ellipsis;
  const int unnamed_axes =
      static_cast<int>(shape.size()) - std::popcount(in_use & ~ellipsis & ~new_axes);
  Require(unnamed_axes >= 0, "the subscript has too many entries for the shape ", shape);

  Region region;
  const auto select_unnamed_axes = [&] {
    for (int i = 0; i < unnamed_axes; ++i)
      SelectRange(region, shape[region.sizes.size()], {}, {}, 1);
  };
  for (int entry = 0; entry < entries; ++entry) {
    const auto is = [entry](uint32_t bits) { return (bits >> entry & 1) != 0; };
    if (is(ellipsis)) {
      select_unnamed_axes();
    } else if (is(new_axes)) {
      region.result.push_back(1);
    } else if (const Extent extent = shape[region.sizes.size()]; is(mask("shrink_axis_mask"))) {
      Require(strides[entry] > 0, "an index needs a positive stride, got ", strides[entry]);
      SelectIndex(op, region, entry, begins[entry], extent);
    } else {
      Require(strides[entry] != 0, "strides must not be 0, got ", strides);
      SelectRange(region, extent,
                  is(mask("begin_mask")) ? std::nullopt : std::optional(begins[entry]),
                  is(mask("end_mask")) ? std::nullopt : std::optional(ends[entry]), strides[entry]);
    }
  }
  if (ellipsis == 0) select_unnamed_axes();
  return region;
}

// A tensor of `shape` that holds `values`, of the region's sizes, in the region, and else zeros.
Value PlaceInZeros(Value values, const Region& region, const Shape& shape) {
  const auto zeros = [&] { return Full(values.function(), values.dtype(), shape, 0); };
  if (values.size() == 0) return zeros();
  if (!region.run_time_starts.empty())
    return DynamicUpdateSlice(zeros(), values, region.StartValues(values.function()));
  Dims reversed;
  Extents low;
  Extents high;
  Extents interior;
  for (int axis = 0; axis < values.rank(); ++axis) {
    const Extent stride = region.strides[axis];
    const Extent first = region.starts[axis];
    const Extent last = first + (region.sizes[axis] - 1) * stride;
    if (stride < 0) reversed.push_back(axis);
    low.push_back(Least(first, last));
    high.push_back(shape[axis] - 1 - Greatest(first, last));
    interior.push_back(Magnitude(stride) - 1);
  }
  return Pad(Reverse(values, reversed), 0, low, high, interior);
}

Value AssignRegion(const OpContext& op, Value x) {
  const Region region = ResolveSubscript(op, x.shape());
  if (NumElements(region.sizes) == 0) return x;
  // As in NumPy, the value may have more leading axes, of extent 1.
  Value value = op.input(4);
  while (value.rank() > std::ssize(region.result) && value.dim(0) == 1) value = TakeAt(value, 0, 0);
  Require(BroadcastShapes(value.shape(), region.result) == region.result,
          "cannot assign the shape ", op.input(4).shape(), " to a slice of the shape ",
          region.result);
  value = Reshape(BroadcastTo(value, region.result), region.sizes);

  if (std::ranges::all_of(region.strides, [](Extent stride) { return stride == 1; })) {
    return DynamicUpdateSlice(x, value, region.StartValues(op.function()));
  }
  const Value inside = Full(op.function(), DType::kBool, region.sizes, 1);
  return Select(PlaceInZeros(inside, region, x.shape()), PlaceInZeros(value, region, x.shape()), x);
}

Value LowerStridedSlice(OpContext& op) {
  const Region region = ResolveSubscript(op, op.input(0).shape());
  return Reshape(region.run_time_starts.empty()
                     ? Slice(op.input(0), region.starts, region.sizes, region.strides)
                     : DynamicSlice(op.input(0), region.StartValues(op.function()), region.sizes),
                 region.result);
}

Value LowerStridedSliceGrad(OpContext& op) {
  const Shape shape = op.ShapeInput(0);
  const Region region = ResolveSubscript(op, shape);
  Require(op.input(4).shape() == region.result, "dy must have the shape ", region.result, ", got ",
          op.input(4).shape());
  return PlaceInZeros(Reshape(op.input(4), region.sizes), region, shape);
}

void LowerResourceStridedSliceAssign(OpContext& op) {
  const DType dtype = op.node().attr<DType>("T");
  op.AssignVariable(0, dtype, AssignRegion(op, op.ReadVariable(0, dtype)));
}

Value LowerSlice(OpContext& op) {
  const Value x = op.input(0);
  const Extents starts = BeginsAtRunTime(op) ? Extents(op.input(1, 1).size(), 0) : op.IntsInput(1);
  Shape sizes = op.IntsInput(2);
  Require(std::ssize(starts) == x.rank() && std::ssize(sizes) == x.rank(), "begin ", starts,
          " and size ", sizes, " do not fit the shape ", x.shape());
  for (int axis = 0; axis < x.rank(); ++axis) {
    Require(starts[axis] >= 0 && starts[axis] <= x.dim(axis), "begin ", starts,
            " is outside the shape ", x.shape());
    const Extent available = x.dim(axis) - starts[axis];
    if (sizes[axis] == -1) sizes[axis] = available;
    Require(sizes[axis] >= 0 && sizes[axis] <= available, "size[", axis, "] must be in [0, ",
            available, "], got ", sizes[axis]);
  }
  if (!BeginsAtRunTime(op)) return Slice(x, starts, sizes);
  Values begins;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const Value begin = begins.emplace_back(RunTimeBegin(op, axis));
    const Extent last = x.dim(axis) - sizes[axis];
    Check(InRange(begin, last + 1), absl::StatusCode::kInvalidArgument,
          absl::StrCat("begin[", axis, "] must be in [0, ", last.ToString(), "], got {1}"),
          {&begin, 1});
  }
  return DynamicSlice(x, begins, sizes);
}

// XLA's ops clamp their starts, as the IR does.
Values StartsInput(const OpContext& op, int input) {
  const Value starts = op.input(input, 1);
  Require(starts.size() == op.input(0).rank(), "there are ", starts.size(),
          " starts for the shape ", op.input(0).shape());
  Values values;
  for (int axis = 0; axis < op.input(0).rank(); ++axis) values.push_back(TakeAt(starts, 0, axis));
  return values;
}

Value LowerXlaSlice(OpContext& op) {
  return DynamicSlice(op.input(0), StartsInput(op, 1), op.ShapeInput(2));
}

Value LowerXlaUpdate(OpContext& op) {
  return DynamicUpdateSlice(op.input(0), op.input(1), StartsInput(op, 2));
}

// Null unless the input comes straight from a constant.
const Tensor* LiteralInput(const Node& node, int i) {
  const Node& producer = *node.inputs[i].node;
  const Tensor* value = producer.op == "Const" ? producer.FindAttr<Tensor>("value") : nullptr;
  return value != nullptr && IsInteger(value->dtype()) ? value : nullptr;
}

// Whether the shape of a Slice or a subscript is the same wherever it begins.
bool ShapeIgnoresBegin(const Node& node) {
  if (node.op == "Slice") {
    const Tensor* sizes = LiteralInput(node, 2);
    return sizes != nullptr && std::ranges::count(sizes->ToDims(), -1) == 0;
  }
  const Tensor* strides = LiteralInput(node, 3);
  if (strides == nullptr || strides->size() >= 32 || strides->ToDims() != Dims(strides->size(), 1))
    return false;
  const auto mask = [&](const char* name) { return node.attr<int64_t>(name); };
  const int64_t fixed = mask("shrink_axis_mask") | mask("ellipsis_mask") | mask("new_axis_mask") |
                        (mask("begin_mask") & mask("end_mask"));
  return std::countr_one(static_cast<uint64_t>(fixed)) >= strides->size();
}

// Adds the op, and its version whose `begin` and `end` are not constants.
template <typename Result>
void AddVersions(OpTable& table, const std::string& signature, Result (*lower)(OpContext&)) {
  const std::string name = table.Add(signature, lower).Linear().def().name;
  table
      .Add(absl::StrReplaceAll(
               signature,
               {{name, kPreparedPrefix + name}, {"const begin", "begin"}, {"const end", "end"}}),
           lower)
      .Linear();
}

std::string SubscriptSignature(const char* name_and_target, const char* rest) {
  return absl::StrCat(name_and_target,
                      ", const begin: Index, const end: Index, const strides: Index", rest,
                      " {T: type, Index: index|i16, begin_mask: int = 0, end_mask: int = 0, "
                      "ellipsis_mask: int = 0, new_axis_mask: int = 0, shrink_axis_mask: int = 0}");
}

}  // namespace

void TakeIndicesAtRunTime(Node& node) {
  const std::vector<ArgDef>& inputs = node.def->inputs;
  const bool is_slice =
      inputs.size() >= 3 && inputs[1].name == "begin" && inputs[1].use == InputUse::kConstant;
  if (is_slice && LiteralInput(node, 1) == nullptr && ShapeIgnoresBegin(node)) UsePreparedOp(node);
}

void AddSlicingOps(OpTable& table) {
  table
      .Add(
          "XlaDynamicSlice(input: T, start_indices: Tindices, const size_indices: Tindices) -> "
          "(output: T) "
          "{T: plain, Tindices: index}",
          LowerXlaSlice)
      .Linear();
  table
      .Add(
          "XlaDynamicUpdateSlice(input: T, update: T, indices: Tindices) -> (output: T) "
          "{T: plain, Tindices: index}",
          LowerXlaUpdate)
      .Linear();
  AddVersions(table,
              "Slice(input: T, const begin: Index, const size: Index) -> (output: T) {T: type, "
              "Index: index}",
              LowerSlice);
  AddVersions(table, SubscriptSignature("StridedSlice(input: T", ") -> (output: T)"),
              LowerStridedSlice);
  AddVersions(table,
              SubscriptSignature("StridedSliceGrad(const shape: Index", ", dy: T) -> (output: T)"),
              LowerStridedSliceGrad);
  AddVersions(
      table, SubscriptSignature("TensorStridedSliceUpdate(input: T", ", value: T) -> (output: T)"),
      +[](OpContext& op) { return AssignRegion(op, op.input(0)); });
  AddVersions(table,
              SubscriptSignature("stateful ResourceStridedSliceAssign(modify resource: resource",
                                 ", value: T) -> ()"),
              LowerResourceStridedSliceAssign);
}

}  // namespace frit::ops
