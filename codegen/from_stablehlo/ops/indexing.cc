// `gather` and `scatter`.

#include "codegen/analysis/patterns.h"
#include "codegen/from_stablehlo/ops/families.h"
#include "codegen/from_stablehlo/ops/loops.h"
#include "codegen/from_stablehlo/ops/placement.h"
#include "codegen/from_stablehlo/ops/regions.h"
#include "codegen/from_stablehlo/ops/slices.h"

namespace frit::stablehlo {
namespace {

std::vector<Value> Scalars(std::vector<Value> values) {
  for (Value& value : values) value = Reshape(value, {});
  return values;
}

// [grid..., sizes...].
Value GatherWindows(Value x, const Placement& placement) {
  const Extents shape = JoinDims({placement.grid(), placement.sizes()});
  if (NumElements(placement.grid()) == 1) {
    return Reshape(SliceFrom(x, Scalars(placement.Starts()), placement.sizes()), shape);
  }
  // Only the axes from the first that is indexed to the last become one, so nothing is moved.
  const int first = placement.first_axis();
  const int end = placement.end_axis();
  if (end == 0) return BroadcastTo(Slice(x, Dims(x.rank(), 0), placement.sizes()), shape);
  const Extents before = SubDims(placement.sizes(), 0, first);
  const Extents after = SubDims(placement.sizes(), end);
  const Extents indexed = SubDims(x.shape(), first, end);
  Extents window = SubDims(placement.sizes(), first, end);
  // What a window takes along the last of those is one run, so the rows to choose from overlap.
  const Extent run = std::exchange(window.back(), 1);
  const Value part = Slice(x, Dims(x.rank(), 0), JoinDims({before, indexed, after}));
  const Extent inner = NumElements(after);
  const Extent outer = NumElements(before);
  const Value rows =
      run == 1 ? Reshape(part, JoinDims({before, {NumElements(indexed)}, after}))
               : Reshape(Restride(part, {outer, NumElements(indexed) - run + 1, run * inner},
                                  {part.size() / outer, inner, 1}),
                         JoinDims({before, {NumElements(indexed) - run + 1, run}, after}));
  const Value gathered =
      Reshape(Gather(rows, placement.Positions(first, window), first),
              JoinDims({before, placement.grid(), SubDims(placement.sizes(), first)}));
  const auto grid_rank = std::ssize(placement.grid());
  return SortAxes(gathered,
                  JoinDims({AxisRange(grid_rank, grid_rank + first), AxisRange(0, grid_rank),
                            AxisRange(grid_rank + first, std::ssize(shape))}));
}

// For the gathered or scattered array, which of its axes is each of [grid..., window...].
Dims GridThenWindow(int rank, const Dims& window_axes) {
  return JoinDims({OtherAxes(rank, {window_axes}), window_axes});
}

Value LowerGather(OpContext& op) {
  const Value x = op.input(0);
  const Value indices = op.input(1);
  const ArrayType& result = op.result_type();
  if (NumElements(result.shape) == 0 || x.size() == 0) {
    return Full(op.function(), x.dtype(), result.shape, 0);
  }
  const Placement placement(
      x.shape(), op.PerAxis("slice_sizes", x.rank(), 1), indices,
      {op.Axes("start_index_map", x.rank()), op.Axes("operand_batching_dims", x.rank()),
       op.Axes("start_indices_batching_dims", indices.rank()),
       op.Axis("index_vector_dim", indices.rank() + 1)});
  const Dims axes = GridThenWindow(result.rank(), op.Axes("offset_dims", result.rank()));
  return SortAxes(Reshape(GatherWindows(x, placement), Picked(result.shape, axes)), axes);
}

bool IsComputed(Value x) {
  while (x.opcode() >= Opcode::kBroadcast && x.opcode() <= Opcode::kSlice) x = x.operand(0);
  return IsElementwise(x.opcode());
}

// `updates` are [grid..., sizes...]. The IR scatters rows, here the axes that windows cover whole.
Value ScatterWindows(Value x, const Placement& placement, Value updates, Opcode combine) {
  int end = x.rank();
  while (end > placement.end_axis() && placement.sizes()[end - 1] == x.dim(end - 1)) --end;
  const Value positions = placement.Positions(0, end);
  const Value fits =
      Broadcast(placement.Fits(), positions.shape(), AxisRange(0, placement.Fits().rank()));
  const Extents row = SubDims(x.shape(), end);
  const Value rows = Reshape(x, JoinDims({{x.size() / NumElements(row)}, row}));
  // A scatter goes row by row, so what it would compute of short rows is done first, in vectors.
  constexpr int64_t kLeastVectorRow = 8;
  if (NumElements(row) < kLeastVectorRow && IsComputed(updates)) updates = Copy(updates);
  return Reshape(Scatter(rows, Flatten(Select(fits, positions, -1)),
                         Reshape(updates, JoinDims({{positions.size()}, row})), combine),
                 x.shape());
}

// Applies `change` to each part of two lists of arrays.
template <typename Change>
Arrays EachPair(const Arrays& a, const Arrays& b, const Change& change) {
  std::vector<Value> parts = PartsOf(a);
  const std::vector<Value> others = PartsOf(b);
  for (size_t i = 0; i < parts.size(); ++i) parts[i] = change(parts[i], At(others, i, "update"));
  return WithParts(a, parts);
}

// As `u.at[1:-1].set(v)` does. It can then happen in place.
Arrays ScatterOneWindow(const OpContext& op, const Arrays& inputs, const Arrays& updates,
                        const std::vector<Value>& starts, Value fits) {
  const Extents& sizes = updates[0].shape();
  const Arrays old = EachOf(inputs, [&](Value x) { return SliceFrom(x, starts, sizes); });
  fits = Folded(fits);
  const Arrays windows = EachPair(op.Map(0, old, updates), old, [&](Value fresh, Value kept) {
    return IsSplatOf(fits, 1) ? fresh : Select(fits, fresh, kept);
  });
  return EachPair(inputs, windows,
                  [&](Value x, Value window) { return UpdateFrom(x, window, starts); });
}

Arrays ScatterInTurn(const OpContext& op, const Arrays& inputs, const Placement& placement,
                     const Arrays& updates) {
  const Extent count = NumElements(placement.grid());
  op.DeclineIfLarge(64 * Least(count, 1 << 20), "a scatter by such a region");
  const auto flat = [&](Value x) { return Reshape(x, JoinDims({{count}, placement.sizes()})); };
  const Arrays rows = EachOf(updates, flat);
  const std::vector<Value> starts = placement.Starts();
  return Repeat(count, inputs, [&](Value turn, const Arrays& state) {
    const auto pick = [&](Value x) { return Gather(x, turn, 0); };
    std::vector<Value> start = starts;
    for (Value& along : start) along = pick(Flatten(along));
    return ScatterOneWindow(op, state, EachOf(rows, pick), start, pick(Flatten(placement.Fits())));
  });
}

Arrays LowerScatter(OpContext& op) {
  const auto count = std::ssize(op.result_types());
  Require(count > 0 && std::ssize(op.arrays()) == (2 * count) + 1,
          "it needs updates for each array");
  Arrays inputs(op.arrays().begin(), op.arrays().begin() + count);
  Arrays updates(op.arrays().end() - count, op.arrays().end());
  const Value x = inputs[0].real;
  const Value indices = op.input(count);
  const Value update = updates[0].real;
  if (x.size() == 0 || update.size() == 0) return inputs;

  const Dims batch_axes = op.Axes("input_batching_dims", x.rank());
  const Dims window_axes = op.Axes("update_window_dims", update.rank());
  const Dims spanned = OtherAxes(x.rank(), {op.Axes("inserted_window_dims", x.rank()), batch_axes});
  Require(spanned.size() == window_axes.size(), "its windows do not fit its operand");
  Extents sizes(x.rank(), 1);
  for (size_t i = 0; i < spanned.size(); ++i) sizes[spanned[i]] = update.dim(window_axes[i]);
  const Placement placement(x.shape(), sizes, indices,
                            {op.Axes("scatter_dims_to_operand_dims", x.rank()), batch_axes,
                             op.Axes("scatter_indices_batching_dims", indices.rank()),
                             op.Axis("index_vector_dim", indices.rank() + 1)});
  const bool is_single = NumElements(placement.grid()) == 1;
  updates = EachOf(updates, [&](Value part) {
    return Reshape(Transpose(part, GridThenWindow(update.rank(), window_axes)),
                   is_single ? sizes : JoinDims({placement.grid(), sizes}));
  });
  if (is_single) {
    return ScatterOneWindow(op, inputs, updates, Scalars(placement.Starts()),
                            Reshape(placement.Fits(), {}));
  }

  std::optional<Opcode> combine = CombinerOf(op, 0, inputs[0].dtype());
  if (!combine && !op.attr("unique_indices").Bool()) {
    return ScatterInTurn(op, inputs, placement, updates);
  }
  if (!combine) {
    const auto windows = [&](Value part) { return GatherWindows(part, placement); };
    updates = op.Map(0, EachOf(inputs, windows), updates);
  }
  return EachPair(inputs, updates, [&](Value part, Value changes) {
    return ScatterWindows(part, placement, changes, combine.value_or(Opcode::kCopy));
  });
}

}  // namespace

void AddIndexing(OpTable& table) {
  table
      .Add(
          "gather_v1 collapsed_slice_dims index_vector_dim indices_are_sorted offset_dims "
          "slice_sizes start_index_map",
          LowerGather)
      .Linear();
  table
      .Add(
          "gather_v2 collapsed_slice_dims index_vector_dim indices_are_sorted offset_dims "
          "operand_batching_dims slice_sizes start_index_map start_indices_batching_dims",
          LowerGather)
      .Linear();
  table.Add(
      "scatter_v1 index_vector_dim indices_are_sorted inserted_window_dims "
      "scatter_dims_to_operand_dims unique_indices update_window_dims",
      LowerScatter);
  table.Add(
      "scatter_v2 index_vector_dim indices_are_sorted input_batching_dims inserted_window_dims "
      "scatter_dims_to_operand_dims scatter_indices_batching_dims unique_indices "
      "update_window_dims",
      LowerScatter);
}

}  // namespace frit::stablehlo
