// Diagonals and bands of matrices.

#include <algorithm>

#include "absl/strings/match.h"
#include "codegen/composites/arrays.h"
#include "codegen/from_tensorflow/ops/families.h"

namespace frit::ops {
namespace {

// The diagonals `lower` to `upper` of a matrix. Diagonal d holds the elements with column - row =
// d. Packed, they are the rows of a matrix as wide as the longest, starting with `upper`.
struct Band {
  Extent lower = 0;
  Extent upper = 0;
  Extent rows = 0;
  Extent columns = 0;
  // Whether short diagonals above and below the main one are packed against the right edge.
  bool upper_right = false;
  bool lower_right = false;

  Extent count() const { return upper - lower + 1; }
  Extent longest() const { return Least(rows + Least(upper, 0), columns - Greatest(lower, 0)); }
  Shape packed_shape() const { return count() == 1 ? Shape{longest()} : Shape{count(), longest()}; }

  Value Length(Value d) const { return Min(rows + Min(d, 0), columns - Max(d, 0)); }
  // Where in its packed row diagonal `d` starts.
  Value Offset(Value d) const {
    const Value slack = longest() - Length(d);
    return Select(Ge(d, 0), upper_right ? Term(slack) : FullLike(d, 0),
                  lower_right ? Term(slack) : FullLike(d, 0));
  }
};

// The first versions of the ops have no input `k`, and mean the main diagonal.
Band ReadBand(const OpContext& op, int k_input) {
  Band band;
  if (k_input < op.num_inputs()) {
    const Dims k = op.FlatIntsInput(k_input);
    Require(
        op.input(k_input).rank() <= 1 && (k.size() == 1 || k.size() == 2) && k.front() <= k.back(),
        "k must be one diagonal, or the lowest and the highest, got ", k);
    band.lower = k.front();
    band.upper = k.back();
  }
  if (op.HasAttr("align")) {
    band.upper_right = absl::StartsWith(op.StringAttr("align"), "RIGHT");
    band.lower_right = absl::EndsWith(op.StringAttr("align"), "RIGHT");
  }
  return band;
}

Band BandOfMatrix(const OpContext& op, int k_input, Value matrix) {
  Band band = ReadBand(op, k_input);
  band.rows = matrix.dim(-2);
  band.columns = matrix.dim(-1);
  for (const Extent d : {band.lower, band.upper}) {
    Require(d == 0 || (d > -band.rows && d < band.columns), "the shape ", matrix.shape(),
            " has no diagonal ", d);
  }
  return band;
}

Shape BatchOf(Value x, int64_t inner_rank) { return SubDims(x.shape(), 0, x.rank() - inner_rank); }

// For each position of `indices`, that element of each matrix or packed band in `x`.
Value GatherInner(Value x, const Shape& batch, Value indices) {
  const int axis = static_cast<int>(batch.size());
  const Value flat = Reshape(x, JoinDims({batch, {NumElements(SubDims(x.shape(), axis))}}));
  if (x.size() == 0) return Full(x.function(), x.dtype(), JoinDims({batch, indices.shape()}), 0);
  return Gather(flat, indices, axis);
}

// Matrices with the packed diagonals in the band, and `outside` elsewhere.
Value Unpack(Value packed, const Band& band, Term outside) {
  const Shape batch = BatchOf(packed, std::ssize(band.packed_shape()));
  const Type grid = {IndexTypeFor(MultiplyExtents(band.rows + band.columns, band.longest() + 1)),
                     {band.rows, band.columns}};
  const Value row = Iota(packed.function(), grid, 0);
  const Value column = Iota(packed.function(), grid, 1);
  const Value d = column - row;
  const Extent upper = band.upper;
  if (band.count() == 1) {
    // On or above the main diagonal it goes by the row, and below by the column.
    const int axis = packed.rank() - 1;
    const bool by_row = band.upper >= 0;
    packed = PadAxis(packed, 0, axis, 0, (by_row ? band.rows : band.columns) - band.longest());
    return Select(Eq(d, upper), InsertAxis(packed, by_row ? axis + 1 : axis), outside);
  }
  const Value index = (upper - d) * band.longest() + band.Offset(d) + Min(row, column);
  const Value inside = Ge(d, band.lower) & Le(d, upper);
  return Select(inside, GatherInner(packed, batch, index), outside);
}

Term PaddingValue(const OpContext& op) {
  return op.num_inputs() > 1 ? Term(op.scalar(op.num_inputs() - 1)) : Term(0);
}

Value LowerMatrixDiagPart(OpContext& op) {
  const Value x = op.InputOfMinRank(0, 2);
  const Band band = BandOfMatrix(op, 1, x);
  const Type grid = {IndexTypeFor(2 * band.rows * band.columns), {band.count(), band.longest()}};
  const Value d = band.upper - Iota(op.function(), grid, 0);
  const Value along = Iota(op.function(), grid, 1) - band.Offset(d);
  const Value index = (along - Min(d, 0)) * band.columns + along + Max(d, 0);
  const Value packed = Select(Ge(along, 0) & Lt(along, band.Length(d)),
                              GatherInner(x, BatchOf(x, 2), index), PaddingValue(op));
  return Reshape(packed, JoinDims({BatchOf(x, 2), band.packed_shape()}));
}

Value LowerMatrixDiag(OpContext& op) {
  Band band = ReadBand(op, 1);
  const Value packed = op.InputOfMinRank(0, band.count() == 1 ? 1 : 2);
  Require(band.count() == 1 || packed.dim(-2) == band.count(), "the shape ", packed.shape(),
          " does not hold ", band.count(), " diagonals");
  const Extent least_rows = packed.dim(-1) - Least(band.upper, 0);
  const Extent least_columns = packed.dim(-1) + Greatest(band.lower, 0);
  band.rows = op.num_inputs() > 1 ? op.IntInput(2) : Extent(-1);
  band.columns = op.num_inputs() > 1 ? op.IntInput(3) : Extent(-1);
  if (band.rows == -1 && band.columns == -1)
    band.rows = band.columns = Greatest(least_rows, least_columns);
  if (band.rows == -1) band.rows = least_rows;
  if (band.columns == -1) band.columns = least_columns;
  Require(band.longest() == packed.dim(-1), "diagonals of the shape ", packed.shape(),
          " do not fit ", band.rows, " rows and ", band.columns, " columns");
  return Unpack(packed, band, PaddingValue(op));
}

Value LowerMatrixSetDiag(OpContext& op) {
  const Value x = op.InputOfMinRank(0, 2);
  const Band band = BandOfMatrix(op, 2, x);
  const Shape expected = JoinDims({BatchOf(x, 2), band.packed_shape()});
  Require(op.input(1).shape() == expected, "diagonal must have the shape ", expected, ", got ",
          op.input(1).shape());
  return Unpack(op.input(1), band, x);
}

Value LowerDiag(OpContext& op) {
  const Value x = op.InputOfMinRank(0, 1);
  const Band band = {.rows = x.size(), .columns = x.size()};
  return Reshape(Unpack(Flatten(x), band, 0), JoinDims({x.shape(), x.shape()}));
}

Value LowerDiagPart(OpContext& op) {
  const Value x = op.input(0);
  const Shape half = SubDims(x.shape(), x.rank() / 2);
  Require(x.rank() > 0 && x.shape() == JoinDims({half, half}),
          "the shape must consist of two equal halves, got ", x.shape());
  const Extent size = NumElements(half);
  return Reshape(SliceAxis(Flatten(x), 0, 0, size, size + 1), half);
}

Value LowerMatrixBandPart(OpContext& op) {
  const Value x = op.InputOfMinRank(0, 2);
  const Type grid = {IndexTypeFor(Greatest(x.dim(-2), x.dim(-1))),
                     SubDims(x.shape(), x.rank() - 2)};
  const Value below = Iota(op.function(), grid, 0) - Iota(op.function(), grid, 1);
  // A negative count keeps the whole triangle.
  const auto within = [&](int input, Value distance, Extent extent) {
    op.scalar(input);
    const Extent count = op.IntInput(input);
    Require(count <= extent, op.InputName(input), " must not exceed ", extent, ", got ", count);
    return Le(distance, count < 0 ? extent : count);
  };
  return Select(within(1, below, x.dim(-2)) & within(2, -below, x.dim(-1)), x, 0);
}

}  // namespace

void AddDiagonalOps(OpTable& table) {
  const auto add = [&](const std::string& signature, Value (*lower)(OpContext&)) {
    table.Add(signature, lower).Linear();
  };
  add("Diag(diagonal: T) -> (output: T) {T: plain}", LowerDiag);
  add("DiagPart(input: T) -> (diagonal: T) {T: plain}", LowerDiagPart);
  add("MatrixBandPart(input: T, const num_lower: Tindex, const num_upper: Tindex) -> (band: T) "
      "{T: plain, Tindex: index = i64}",
      LowerMatrixBandPart);

  const auto add_versions = [&](const std::string& name, const std::string& inputs,
                                const std::string& later_inputs, Value (*lower)(OpContext&),
                                const std::string& output = "output") {
    const std::string rest = ") -> (" + output + ": T) {T: plain";
    add(name + "(" + inputs + rest + "}", lower);
    add(name + "V2(" + inputs + later_inputs + rest + "}", lower);
    add(name + "V3(" + inputs + later_inputs + rest +
            ", align: 'LEFT_RIGHT'|'RIGHT_LEFT'|'LEFT_LEFT'|'RIGHT_RIGHT' = 'RIGHT_LEFT'}",
        lower);
  };
  add_versions("MatrixDiag", "diagonal: T",
               ", const k: i32, const num_rows: i32, const num_cols: i32, padding_value: T",
               LowerMatrixDiag);
  add_versions("MatrixDiagPart", "input: T", ", const k: i32, padding_value: T",
               LowerMatrixDiagPart, "diagonal");
  add_versions("MatrixSetDiag", "input: T, diagonal: T", ", const k: i32", LowerMatrixSetDiag);
}

}  // namespace frit::ops
