#include "codegen/from_tensorflow/ops/products.h"

#include <algorithm>
#include <array>
#include <map>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "codegen/from_tensorflow/ops/families.h"
#include "codegen/from_tensorflow/ops/helpers.h"

namespace frit::ops {
namespace {

// A value with a name for each axis. Letters stand for themselves, and the axes of an ellipsis or
// a batch are numbered -1, -2, ... from the last, so that they broadcast.
struct Labelled {
  Value value;
  Dims labels;
};

// Extents by label.
using ExtentsByLabel = std::map<int64_t, Extent>;

int PositionOf(const Dims& labels, int64_t label) {
  return static_cast<int>(std::ranges::find(labels, label) - labels.begin());
}

bool Has(const Dims& labels, int64_t label) { return std::ranges::count(labels, label) > 0; }

ExtentsByLabel MeasureLabels(std::span<const Labelled> operands) {
  ExtentsByLabel extents;
  for (const auto& [value, labels] : operands) {
    for (int axis = 0; axis < value.rank(); ++axis) {
      Extent& extent = extents.try_emplace(labels[axis], value.dim(axis)).first->second;
      const bool broadcasts = labels[axis] < 0;
      if (broadcasts && extent == 1) extent = value.dim(axis);
      Require(value.dim(axis) == extent || (broadcasts && value.dim(axis) == 1), "the extents ",
              extent, " and ", value.dim(axis), " must be equal, in the shapes ",
              operands.front().value.shape(), " and ", operands.back().value.shape());
    }
  }
  return extents;
}

// Where a label occurs twice, keeps only the elements at which both axes have the same coordinate.
Labelled TakeDiagonals(Labelled x) {
  for (int second = 0; second < x.value.rank(); ++second) {
    const int first = PositionOf(x.labels, x.labels[second]);
    if (first == second) continue;
    const Value adjacent = MoveAxis(x.value, second, first + 1);
    const Extent extent = adjacent.dim(first);
    const Shape merged = JoinDims({SubDims(adjacent.shape(), 0, first),
                                   {extent * extent},
                                   SubDims(adjacent.shape(), first + 2)});
    x.value = SliceAxis(Reshape(adjacent, merged), first, 0, extent, extent + 1);
    x.labels.erase(x.labels.begin() + second--);
  }
  return x;
}

// Drops the axes that a broadcast stretches, and sums over those that are needed nowhere else.
Labelled KeepNeededAxes(const Labelled& x, const ExtentsByLabel& extents, const Dims& needed) {
  Dims summed;
  Dims labels;
  Shape shape;
  for (int axis = 0; axis < x.value.rank(); ++axis) {
    if (!Has(needed, x.labels[axis])) {
      summed.push_back(axis);
    } else if (x.value.dim(axis) == extents.at(x.labels[axis])) {
      labels.push_back(x.labels[axis]);
      shape.push_back(x.value.dim(axis));
    }
  }
  const Value sum =
      summed.empty() ? x.value : Convert(ReduceSum(Widen(x.value), summed), x.value.dtype());
  return {Reshape(sum, shape), labels};
}

// Einstein summation. No label occurs twice in one operand or in `result`.
Value Contract(std::span<const Labelled> operands, const Dims& result) {
  const ExtentsByLabel extents = MeasureLabels(operands);
  if (operands.size() == 1) {
    const Labelled x = KeepNeededAxes(operands[0], extents, result);
    Dims permutation;
    for (const int64_t label : result) permutation.push_back(PositionOf(x.labels, label));
    return Transpose(x.value, permutation);
  }
  std::array sides = {KeepNeededAxes(operands[0], extents, JoinDims({result, operands[1].labels})),
                      KeepNeededAxes(operands[1], extents, JoinDims({result, operands[0].labels}))};
  Dims numbering = result;
  for (Labelled& side : sides) {
    for (int64_t& label : side.labels) {
      if (!Has(numbering, label)) numbering.push_back(label);
      label = PositionOf(numbering, label);
    }
  }
  const Value sum = Dot(sides[0].value, sides[1].value, sides[0].labels, sides[1].labels,
                        static_cast<int>(result.size()));
  return Convert(sum, sides[0].value.dtype());
}

// One term of an equation, whose ellipsis, if it has one, stands for `ellipsis_axes`.
Dims ParseTerm(absl::string_view term, int64_t ellipsis_axes) {
  const size_t ellipsis = term.find("...");
  Dims labels;
  for (size_t i = 0; i < term.size(); ++i) {
    if (i == ellipsis) {
      labels = JoinDims({labels, AxisRange(-ellipsis_axes, 0)});
      i += 2;
    } else {
      Require(term[i] != '.', "'", std::string(term), "' has a stray dot");
      labels.push_back(static_cast<unsigned char>(term[i]));
    }
  }
  return labels;
}

// The inverse of TakeDiagonals: `x` has each of `labels` once, and the rest is zero.
Value SpreadDiagonals(Value x, const Dims& distinct, const Dims& labels) {
  Shape shape;
  Dims axes;
  for (const int64_t label : labels) shape.push_back(x.dim(PositionOf(distinct, label)));
  for (const int64_t label : distinct) axes.push_back(PositionOf(labels, label));
  x = Broadcast(x, shape, axes);
  for (int axis = 0; axis < x.rank(); ++axis) {
    const int first = PositionOf(labels, labels[axis]);
    if (first == axis) continue;
    x = Select(Eq(Coordinates(x.function(), shape, first), Coordinates(x.function(), shape, axis)),
               x, 0);
  }
  return x;
}

Value LowerBatchMatMul(OpContext& op) {
  const Value x = Convert(op.input(0), op.output_type());
  const Value y = Convert(op.input(1), op.output_type());
  Require(x.rank() >= 2 && y.rank() >= 2, "both operands must have rank 2 or more, got shapes ",
          x.shape(), " and ", y.shape());
  if (op.node().op == "BatchMatMul") {
    Require(SubDims(x.shape(), 0, x.rank() - 2) == SubDims(y.shape(), 0, y.rank() - 2),
            "the batch axes must be equal, got shapes ", x.shape(), " and ", y.shape());
  }
  const auto labels = [](int rank, const Dims& matrix) {
    return JoinDims({AxisRange(2 - rank, 0), matrix});
  };
  const std::array operands = {
      Labelled{x, labels(x.rank(), op.BoolAttr("adj_x") ? Dims{'k', 'm'} : Dims{'m', 'k'})},
      Labelled{y, labels(y.rank(), op.BoolAttr("adj_y") ? Dims{'n', 'k'} : Dims{'k', 'n'})}};
  return Contract(operands, labels(std::max(x.rank(), y.rank()), {'m', 'n'}));
}

Value LowerEinsum(OpContext& op) {
  const Values operands = op.inputs(0, op.num_inputs());
  const std::string& equation = op.StringAttr("equation");
  const std::vector<absl::string_view> halves = absl::StrSplit(equation, "->");
  Require(halves.size() == 2, "the equation '", equation, "' must have one '->'");
  const std::vector<absl::string_view> terms = absl::StrSplit(halves[0], ',');
  Require(terms.size() == operands.size() && terms.size() <= 2, "the equation '", equation,
          "' must have a term for each of one or two inputs");

  std::vector<Labelled> labelled;
  Dims known;
  int64_t ellipsis_axes = 0;
  for (size_t i = 0; i < terms.size(); ++i) {
    const Extent unnamed = operands[i].rank() - std::ssize(ParseTerm(terms[i], 0));
    const Labelled operand = {operands[i], ParseTerm(terms[i], unnamed)};
    Require(std::ssize(operand.labels) == operands[i].rank(), "the equation '", equation,
            "' does not fit input ", i, ", of the shape ", operands[i].shape());
    MeasureLabels({&operand, 1});
    labelled.push_back(TakeDiagonals(operand));
    known = JoinDims({known, operand.labels});
    ellipsis_axes = Greatest(ellipsis_axes, unnamed);
  }
  const Dims result = ParseTerm(halves[1], ellipsis_axes);
  Require(ellipsis_axes == 0 || Has(result, -1), "the result of '", equation,
          "' needs an ellipsis");
  Dims distinct;
  for (const int64_t label : result) {
    Require(Has(known, label), "the result of '", equation, "' has a label that no input has");
    if (!Has(distinct, label)) distinct.push_back(label);
  }
  return SpreadDiagonals(Contract(labelled, distinct), distinct, result);
}

Value LowerCross(OpContext& op) {
  const Value a = op.InputOfMinRank(0, 1);
  RequireSameShape(a, op.input(1));
  if (a.dim(-1) != 3) {
    Reject(absl::StatusCode::kFailedPrecondition,
           {"the last extent must be 3, got shape ", a.shape()});
  }
  const int last = a.rank() - 1;
  const auto term = [&](int i, int j) { return TakeAt(a, last, i) * TakeAt(op.input(1), last, j); };
  return Stack(
      std::array{term(1, 2) - term(2, 1), term(2, 0) - term(0, 2), term(0, 1) - term(1, 0)}, last);
}

}  // namespace

Value MatMul(const OpContext& op, Value a, Value b) {
  Require(a.rank() == 2 && b.rank() == 2, "both operands must be matrices, got shapes ", a.shape(),
          " and ", b.shape());
  const bool transpose_a = op.BoolAttr("transpose_a");
  const bool transpose_b = op.BoolAttr("transpose_b");
  Require(a.dim(transpose_a ? 0 : 1) == b.dim(transpose_b ? 1 : 0),
          "Matrix size-incompatible: In[0]: ", a.shape(), ", In[1]: ", b.shape());
  const Value sum =
      Dot(a, b, transpose_a ? Dims{2, 0} : Dims{0, 2}, transpose_b ? Dims{1, 2} : Dims{2, 1}, 2);
  return Convert(sum, a.dtype());
}

void AddProductOps(OpTable& table) {
  table.Add(
      "MatMul(a: T, b: T) -> (product: T) "
      "{transpose_a: bool = false, transpose_b: bool = false, T: real}",
      [](OpContext& op) { return MatMul(op, op.input(0), op.input(1)); });
  table.Add(
      "SparseMatMul(a: Ta, b: Tb) -> (product: f32) {transpose_a: bool = false, transpose_b: bool "
      "= false, Ta: bf16|f32 = f32, Tb: bf16|f32 = f32}",
      [](OpContext& op) { return MatMul(op, Widen(op.input(0)), Widen(op.input(1))); });
  const char* const adjoints = "adj_x: bool = false, adj_y: bool = false}";
  for (const char* name : {"BatchMatMul", "BatchMatMulV2"}) {
    table.Add(absl::StrCat(name, "(x: T, y: T) -> (output: T) {T: real, ", adjoints),
              LowerBatchMatMul);
  }
  table.Add(absl::StrCat("BatchMatMulV3(x: Ta, y: Tb) -> (output: Tout) "
                         "{Ta: real, Tb: real, Tout: real, ",
                         adjoints),
            LowerBatchMatMul);
  table.Add("Einsum(inputs: N * T) -> (output: T) {equation: string, N: int, T: real}",
            LowerEinsum);
  table.Add("Cross(a: T, b: T) -> (product: T) {T: real}", LowerCross);
}

}  // namespace frit::ops
