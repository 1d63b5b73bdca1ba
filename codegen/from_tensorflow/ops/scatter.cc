// Ops that write at positions which are data.

#include <algorithm>
#include <array>

#include "absl/strings/str_cat.h"
#include "codegen/from_tensorflow/ops/families.h"
#include "codegen/from_tensorflow/ops/helpers.h"
#include "codegen/from_tensorflow/ops/indexing.h"
#include "runtime/tensor/tensor_limits.h"

namespace frit::ops {
namespace {

// Scatter, for `rows` of any shape.
Value ScatterRows(Value x, Value rows, Value updates, Opcode combine) {
  const Shape row = SubDims(x.shape(), 1);
  const Shape expected = JoinDims({rows.shape(), row});
  Require(updates.shape() == expected, "the updates must have the shape ", expected, ", got ",
          updates.shape());
  if (x.size() == 0 || rows.size() == 0) return x;
  if (x.dtype() == DType::kBool && combine == Opcode::kAdd) combine = Opcode::kOr;
  if (x.dtype() == DType::kBool && combine == Opcode::kSub) combine = Opcode::kXor;
  return Scatter(x, Flatten(rows), Reshape(updates, JoinDims({{rows.size()}, row})), combine);
}

Value ScatterAtCoordinates(const OpContext& op, Value x, Value indices, Value updates,
                           Opcode combine) {
  Require(x.rank() > 0 && indices.rank() > 0, "neither the tensor nor the indices may be a scalar");
  if (indices.size() == 0 && updates.size() == 0) return x;
  Require(x.size() > 0, "cannot scatter into the empty shape ", x.shape());
  if (indices.rank() == 1) indices = InsertAxis(indices, 1);
  const RowNumbers numbers = NumberRows(op, indices, x.shape());
  const Value rows = IgnoresBadIndices(op) ? Select(numbers.valid, numbers.rows, -1) : numbers.rows;
  const Value table = Reshape(x, JoinDims({{numbers.count}, SubDims(x.shape(), indices.dim(-1))}));
  return Reshape(ScatterRows(table, rows, updates, combine), x.shape());
}

Value LowerScatterNd(OpContext& op) {
  op.input(2, 1);
  const Value zeros = Full(op.function(), op.output_type(), op.ShapeInput(2), 0);
  // Element numbers of strings cannot be added.
  const Opcode combine = IsPlain(op.node().output_types[0]) ? Opcode::kAdd : Opcode::kCopy;
  return ScatterAtCoordinates(op, zeros, op.input(0), op.input(1), combine);
}

// A scalar update stands for whole rows.
Value ScatterRowsOrScalar(Value x, Value indices, Value updates, Opcode combine) {
  Require(x.rank() > 0, "cannot scatter into a scalar");
  if (updates.rank() == 0) {
    updates = BroadcastTo(updates, JoinDims({indices.shape(), SubDims(x.shape(), 1)}));
  }
  CheckInRange(indices, x.dim(0), "indices");
  if (combine == Opcode::kDiv && IsInteger(x.dtype())) {
    Check(Ne(updates, 0), absl::StatusCode::kInvalidArgument, "updates must not contain 0");
  }
  return ScatterRows(x, indices, updates, combine);
}

void ScatterIntoVariable(const OpContext& op, Opcode combine) {
  const DType dtype = op.node().attr<DType>("dtype");
  op.AssignVariable(
      0, dtype, ScatterRowsOrScalar(op.ReadVariable(0, dtype), op.input(1), op.input(2), combine));
}

// Multiplies or divides complex rows by the product of their updates, in which moduli multiply and
// arguments add.
template <Opcode kCombine>
std::vector<Operand> ScaleComplexRows(OpContext& op) {
  const DType dtype = op.node().attr<DType>("dtype");
  const Operand parts = ReadParts(op, 0, dtype);
  const Complex x = {parts.value, parts.imaginary};
  const Complex updates = ComplexInput(op, 2);
  const Value modulus =
      ScatterRowsOrScalar(FullLike(x.real, 1), op.input(1), Modulus(updates), Opcode::kMul);
  const Value argument =
      ScatterRowsOrScalar(FullLike(x.real, 0), op.input(1), Argument(updates), Opcode::kAdd);
  const Complex factor = FromPolar(modulus, argument);
  const Complex scaled = kCombine == Opcode::kMul ? x * factor : x / factor;
  AssignParts(op, 0, dtype, ToOperand(Choose(Eq(modulus, 1) & Eq(argument, 0), x, scaled)));
  return {};
}

// What a segment with no members gives.
Value EmptySegments(const OpContext& op, const Shape& shape, Opcode combine) {
  const DType dtype = AccumulatorType(op.output_type());
  const Value neutral = Constant(op.function(), IdentityOf(combine, dtype));
  if (!IsFloat(dtype) || combine == Opcode::kAdd || combine == Opcode::kMul) {
    return BroadcastTo(neutral, shape);
  }
  const Value lowest = Widen(LowestLike(Scalar(op.function(), op.output_type(), 0)));
  return BroadcastTo(combine == Opcode::kMax ? lowest : -lowest, shape);
}

// Members with a negative id are dropped.
Value ReduceSegments(const OpContext& op, Opcode combine) {
  const Value data = op.input(0);
  const Value ids = op.input(1);
  op.scalar(2);
  const Extent count = op.IntInput(2);
  Require(count >= 0, "num_segments must not be negative, got ", count);
  Require(data.rank() >= ids.rank(), "the shape ", data.shape(), " does not start with ",
          ids.shape());
  if (data.size() > 0) {
    Check(Lt(ids, 0) | InRange(ids, count), absl::StatusCode::kInvalidArgument,
          absl::StrCat("segment_ids[{index}] = {1} is out of range [0, ", count.ToString(), ")"),
          std::array{ids});
  }
  const Value empty =
      EmptySegments(op, JoinDims({{count}, SubDims(data.shape(), ids.rank())}), combine);
  return Convert(ScatterRows(empty, ids, Widen(data), combine), data.dtype());
}

// The number of rows depends on the indices, so they are constants.
Value LowerDynamicStitch(OpContext& op) {
  const int count = op.num_inputs() / 2;
  Require(count > 0 && op.input(count).rank() >= op.input(0).rank(),
          "each data tensor's shape must start with that of its indices");
  const Shape row = SubDims(op.input(count).shape(), op.input(0).rank());
  Values pieces;
  Dims sources;  // For each row of the result, a row of the joined pieces, or -1.
  int64_t joined_rows = 0;
  for (int i = 0; i < count; ++i) {
    const Tensor indices = op.ConstantInput(i, INT32_MAX);
    const Shape expected = JoinDims({indices.shape(), row});
    Require(op.input(count + i).shape() == expected, "data[", i, "] must have the shape ", expected,
            ", got ", op.input(count + i).shape());
    pieces.push_back(Reshape(op.input(count + i), JoinDims({{indices.size()}, row})));
    for (const int64_t index : indices.ToDims()) {
      Require(index >= 0, "indices[", i, "] holds the negative index ", index);
      if (index >= std::ssize(sources)) {
        ThrowIfError(CheckItemLimit(index + 1, sizeof(int64_t)));
        sources.resize(index + 1, -1);
      }
      sources[index] = joined_rows++;
    }
  }
  Value joined = Concat(pieces, 0);
  if (sources.empty()) return joined;
  if (std::ranges::count(sources, -1) > 0) {
    std::ranges::replace(sources, -1, joined_rows);
    joined = PadAxis(joined, 0, 0, 0, 1);
  }
  return Gather(joined, IntegerVector(op.function(), IndexTypeFor(joined_rows), sources), 0);
}

Value LowerInvertPermutation(OpContext& op) {
  const Value x = op.input(0, 1);
  if (x.size() == 0) return x;
  CheckInRange(x, x.size(), "x");
  const Value inverse =
      Scatter(FullLike(x, -1), x, Iota(op.function(), x.type(), 0), Opcode::kCopy);
  Check(Ge(inverse, 0), absl::StatusCode::kInvalidArgument,
        "x is not a permutation: {index} is missing");
  return inverse;
}

struct Combiner {
  const char* name;
  Opcode opcode;
  const char* types;
};

constexpr Combiner kUpdate = {"Update", Opcode::kCopy, "type"};
constexpr Combiner kAdd = {"Add", Opcode::kAdd, "plain"};
constexpr Combiner kSub = {"Sub", Opcode::kSub, "plain"};
constexpr Combiner kMin = {"Min", Opcode::kMin, "real"};
constexpr Combiner kMax = {"Max", Opcode::kMax, "real"};

void AddCoordinateScatters(OpTable& table, const Combiner& combiner) {
  const Opcode combine = combiner.opcode;
  const std::string attrs =
      absl::StrCat("{T: ", combiner.types, ", Tindices: index, bad_indices_policy: string = ''");
  table
      .AddClosure(
          absl::StrCat("TensorScatter", combiner.name,
                       "(tensor: T, indices: Tindices, updates: T) -> (output: T) ", attrs, "}"),
          [combine](OpContext& op) {
            return Values{ScatterAtCoordinates(op, op.input(0), op.input(1), op.input(2), combine)};
          })
      .Linear();
  table
      .AddClosure(absl::StrCat("stateful ResourceScatterNd", combiner.name,
                               "(modify resource: resource, indices: Tindices, updates: T) -> () ",
                               attrs, ", use_locking: bool = true}"),
                  [combine](OpContext& op) {
                    const DType dtype = op.node().attr<DType>("T");
                    const Value x = op.ReadVariable(0, dtype);
                    op.AssignVariable(
                        0, dtype, ScatterAtCoordinates(op, x, op.input(1), op.input(2), combine));
                    return Values();
                  })
      .Linear();
}

OpEntry AddRowScatter(OpTable& table, const Combiner& combiner) {
  return table
      .AddClosure(
          absl::StrCat("stateful ResourceScatter", combiner.name,
                       "(modify resource: resource, indices: Tindices, updates: dtype) -> () "
                       "{dtype: ",
                       combiner.types, ", Tindices: index}"),
          [combine = combiner.opcode](OpContext& op) {
            ScatterIntoVariable(op, combine);
            return Values();
          })
      .Linear();
}

void AddSegmentReduction(OpTable& table, const Combiner& combiner) {
  table
      .AddClosure(absl::StrCat("UnsortedSegment", combiner.name,
                               "(data: T, segment_ids: Tindices, const num_segments: Tnumsegments) "
                               "-> (output: T) {T: ",
                               combiner.types, ", Tindices: index|i16, Tnumsegments: index = i32}"),
                  [combine = combiner.opcode](OpContext& op) {
                    return Values{ReduceSegments(op, combine)};
                  })
      .Linear();
}

}  // namespace

void AddScatterOps(OpTable& table) {
  for (const Combiner& combiner : {kUpdate, kAdd, kSub, kMin, kMax}) {
    AddCoordinateScatters(table, combiner);
    AddRowScatter(table, combiner);
  }
  AddRowScatter(table, {"Mul", Opcode::kMul, "numeric"}).OnComplex(ScaleComplexRows<Opcode::kMul>);
  AddRowScatter(table, {"Div", Opcode::kDiv, "numeric"}).OnComplex(ScaleComplexRows<Opcode::kDiv>);
  for (const Combiner& combiner :
       {{"Sum", Opcode::kAdd, "numeric"}, {"Prod", Opcode::kMul, "real"}, kMin, kMax}) {
    AddSegmentReduction(table, combiner);
  }
  table
      .Add(
          "ScatterNd(indices: Tindices, updates: T, const shape: Tindices) -> (output: T) "
          "{T: plain|string, Tindices: index|i16, bad_indices_policy: string = ''}",
          LowerScatterNd)
      .Linear();
  for (const char* name : {"DynamicStitch", "ParallelDynamicStitch"}) {
    table
        .Add(absl::StrCat(name,
                          "(const indices: N * i32, data: N * T) -> (merged: T) "
                          "{N: int, T: type}"),
             LowerDynamicStitch)
        .Linear();
  }
  table.Add("InvertPermutation(x: T) -> (y: T) {T: index = i32}", LowerInvertPermutation);
}

}  // namespace frit::ops
