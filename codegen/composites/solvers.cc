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

// Every step has the same form and is stored, so that all share their kernels.
Value CholeskyFactor(Value matrix) {
  const int last = matrix.rank() - 1;
  const Value column_number = ColumnNumbers(matrix);
  Value is_definite = Scalar(matrix.function(), DType::kBool, 1);
  for (int64_t j = 0; j < matrix.dim(-1); ++j) {
    const Value pivot = RowOf(ColumnOf(matrix, j), j);
    is_definite = is_definite & Not(Le(pivot, 0));
    const Value column = Copy(ColumnOf(matrix, j) / Sqrt(pivot));
    const Value rest = matrix - (column * MoveAxis(column, last, last - 1));
    matrix = Copy(Select(Lt(column_number, Extent(j)), matrix,
                         Select(Eq(column_number, Extent(j)), column, rest)));
  }
  return Select(Le(column_number, RowNumbers(matrix)), Select(is_definite, matrix, NAN), 0);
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
