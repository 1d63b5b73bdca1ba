#include "codegen/composites/solvers.h"

#include <array>
#include <cmath>
#include <vector>

#include "codegen/composites/arrays.h"

namespace frit::ir {
namespace {

Value RowOf(Value matrix, int64_t i) { return SliceAxis(matrix, matrix.rank() - 2, i, 1); }
Value ColumnOf(Value matrix, int64_t j) { return SliceAxis(matrix, matrix.rank() - 1, j, 1); }

// [n, 1], or [n] for columns.
Value RowNumbers(Value matrix) { return Coordinates(matrix.function(), {matrix.dim(-2), 1}, 0); }
Value ColumnNumbers(Value matrix) { return Coordinates(matrix.function(), {matrix.dim(-1)}, 0); }

}  // namespace

// It works on the transpose, so that each step reads whole rows and leaves one fewer. What lies
// left of the diagonal never reaches the rest. Every step is stored, so that they share their
// kernels.
Value CholeskyFactor(Value matrix) {
  if (matrix.dim(-1) == 0) return matrix;
  const int row_axis = matrix.rank() - 2;
  const auto turn = [&](Value x) { return MoveAxis(x, row_axis + 1, row_axis); };
  const int64_t order = matrix.dim(-1);
  Value rest = Copy(turn(matrix));
  Value is_definite = Scalar(matrix.function(), DType::kBool, 1);
  std::vector<Value> rows;
  for (int64_t j = 0; j < order; ++j) {
    const Value pivot = ColumnOf(RowOf(rest, 0), j);
    is_definite = is_definite & Not(Le(pivot, 0));
    const Value row = rows.emplace_back(Copy(RowOf(rest, 0) / Sqrt(pivot)));
    const int64_t left = order - j - 1;
    const Value factors = turn(SliceAxis(row, row_axis + 1, j + 1, left));
    rest = Copy(SliceAxis(rest, row_axis, 1, left) - (factors * row));
  }
  return Select(Le(ColumnNumbers(matrix), RowNumbers(matrix)),
                Select(is_definite, turn(Concat(rows, row_axis)), NAN), 0);
}

Value SolveTriangular(Value matrix, Value sides, bool is_lower) {
  const int64_t order = matrix.dim(-1);
  const auto nth = [&](int64_t step) { return is_lower ? step : order - 1 - step; };
  std::vector<Value> rows(order);
  for (int64_t step = 0; step < order; ++step) {
    const int64_t i = nth(step);
    Value rest = RowOf(sides, i);
    for (int64_t earlier = 0; earlier < step; ++earlier) {
      rest = rest - (ColumnOf(RowOf(matrix, i), nth(earlier)) * rows[nth(earlier)]);
    }
    rows[i] = rest / ColumnOf(RowOf(matrix, i), i);
  }
  return Concat(rows, rows[0].rank() - 2);
}

Inversion Invert(Value matrix) {
  const int rows = matrix.rank() - 2;
  const Extent order = matrix.dim(-1);
  const Value row_number = RowNumbers(matrix);
  const Value identity = Convert(Eq(row_number, ColumnNumbers(matrix)), matrix.dtype());
  const Value scales = ReduceMax(Abs(matrix), {rows}, kKeepDims);
  Value both = Concat(std::array{matrix, BroadcastTo(identity, matrix.shape())}, rows + 1);
  Value least_pivot = FullLike(ColumnOf(scales, 0), 1);
  for (int64_t j = 0; j < order; ++j) {
    const Value sizes = Select(Lt(row_number, Extent(j)), -1, Abs(ColumnOf(both, j)));
    const Value largest = ReduceMax(sizes, {rows}, kKeepDims);
    const Value part = largest / ColumnOf(scales, j);
    least_pivot = Min(least_pivot, Select(Gt(part, 0), part, 0));
    const Value best =
        Reduce(Opcode::kMin, Select(Eq(sizes, largest), row_number, order - 1), {rows}, kKeepDims);
    const Value chosen = Gather(both, TakeAt(best, rows + 1, 0), rows, rows);
    const Value unit = Copy(chosen / ColumnOf(chosen, j));
    const Value swapped = Select(Eq(row_number, best), RowOf(both, j), both);
    both = Copy(Select(Eq(row_number, Extent(j)), unit, swapped - (ColumnOf(swapped, j) * unit)));
  }
  return {SliceAxis(both, rows + 1, order, order), least_pivot};
}

}  // namespace frit::ir
