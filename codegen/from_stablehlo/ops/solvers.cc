// `cholesky` and `triangular_solve`, a row or a column in each turn of a loop. On a CPU, JAX calls
// LAPACK for nearly all of these instead.

#include "codegen/from_stablehlo/ops/families.h"
#include "codegen/from_stablehlo/ops/loops.h"
#include "codegen/from_stablehlo/ops/numbers.h"
#include "codegen/from_stablehlo/ops/products.h"

namespace frit::stablehlo {
namespace {

Array Transposed(const Array& matrix) {
  return matrix.Each([](Value x) { return MoveAxis(x, x.rank() - 1, x.rank() - 2); });
}

Array Conjugated(const Array& x) { return x.is_complex() ? Conjugate(x.complex()) : x; }

Array Minus(const Array& a, const Array& b) {
  return a.is_complex() ? Array(a.complex() - b.complex()) : Array(a.real - b.real);
}

Array Over(const Array& a, const Array& b) {
  return a.is_complex() ? Array(a.complex() / b.complex()) : Array(a.real / b.real);
}

Array Masked(Value keeps, const Array& x) {
  return x.Each([&](Value part) { return Select(keeps, part, 0); });
}

// Row or column `number`, with its axis.
Array LineOf(const Array& matrix, int from_end, Value number) {
  return matrix.Each([&](Value x) { return Gather(x, Flatten(number), x.rank() - from_end); });
}

Array WithRow(const Array& matrix, const Array& row, Value number) {
  std::vector<Value> starts(matrix.real.rank(), FullLike(number, 0));
  starts.end()[-2] = number;
  const Value real = DynamicUpdateSlice(matrix.real, row.real, starts);
  if (!matrix.is_complex()) return real;
  return Complex{real, DynamicUpdateSlice(matrix.imaginary, row.imaginary, starts)};
}

Array MatrixProduct(const Array& a, const Array& b) {
  const int row = a.real.rank() - 2;
  const Dims batch = AxisRange(0, row);
  return Multiply(a, b, a.dtype(), [&](Value left, Value right) {
    return Dot(left, right, JoinDims({batch, {row, row + 2}}),
               JoinDims({batch, {row + 2, row + 1}}), row + 2);
  });
}

Array SquareMatrix(const OpContext& op) {
  op.lowering().NeedExactProducts();
  const Array matrix = op.array(0).Each(Widen);
  Require(IsFloat(matrix.real.dtype()) && matrix.real.dim(-1) == matrix.real.dim(-2),
          "it needs square matrices of floats");
  op.DeclineIfLarge(matrix.real.size(), "a solver of this size");
  return matrix;
}

// Finds the upper factor. Where the matrix is not positive definite, that is NaN.
Array LowerCholesky(OpContext& op) {
  const bool is_lower = op.attr("lower").Bool();
  const Array given = SquareMatrix(op);
  if (given.real.size() == 0) return op.array(0);
  const Array matrix = is_lower ? Conjugated(Transposed(given)) : given;
  const Extent order = matrix.real.dim(-1);
  const Value column = Coordinates(op.function(), {order}, 0);
  const Array zeros = matrix.Each([](Value x) { return FullLike(x, 0); });
  Array factor = Repeat(order, {zeros}, [&](Value i, const Arrays& state) -> Arrays {
    const Array above = Conjugated(Transposed(LineOf(state[0], 1, i)));
    const Array rest = Minus(LineOf(matrix, 2, i), MatrixProduct(above, state[0]));
    const Value pivot = Sqrt(LineOf(rest, 1, i).real);
    const Array row = rest.Each([&](Value x) { return x / pivot; });
    return {WithRow(state[0], Masked(Ge(column, i), row), i)};
  })[0];
  const int last = factor.real.rank() - 1;
  const Value fails = Reduce(Opcode::kOr, IsNan(factor.real), {last - 1, last}, kKeepDims);
  factor = factor.Each([&](Value x) { return Select(fails, NAN, x); });
  return ConvertTo(is_lower ? Conjugated(Transposed(factor)) : factor, op.result_type().dtype);
}

Array LowerTriangularSolve(OpContext& op) {
  constexpr uint64_t kAsItIs = 1;
  constexpr uint64_t kAdjoint = 3;
  Array matrix = SquareMatrix(op);
  if (op.array(1).real.size() == 0) return op.array(1);
  Require(
      op.array(1).dtype() == op.array(0).dtype() && op.array(1).real.rank() == matrix.real.rank(),
      "its operands differ in type or rank");
  op.DeclineIfLarge(op.array(1).real.size(), "a solver of this size");
  // x a = b is a' x' = b'.
  const bool is_left = op.attr("left_side").Bool();
  const uint64_t transpose = op.attr("transpose_a").Choice();
  const bool turns = (transpose != kAsItIs) == is_left;
  const bool is_lower = op.attr("lower").Bool() != turns;
  if (turns) matrix = Transposed(matrix);
  if (transpose == kAdjoint) matrix = Conjugated(matrix);
  const Array sides = (is_left ? op.array(1) : Transposed(op.array(1))).Each(Widen);

  const Extent order = matrix.real.dim(-1);
  const Value column = Coordinates(op.function(), {order}, 0);
  const Array zeros = sides.Each([](Value x) { return FullLike(x, 0); });
  const Array solution = Repeat(order, {zeros}, [&](Value turn, const Arrays& state) -> Arrays {
    const Value i = is_lower ? turn : order - 1 - turn;
    const Array row = LineOf(matrix, 2, i);
    const Array known = Masked(is_lower ? Lt(column, i) : Gt(column, i), row);
    const Array rest = Minus(LineOf(sides, 2, i), MatrixProduct(known, state[0]));
    const bool is_unit = op.attr("unit_diagonal").Bool();
    return {WithRow(state[0], is_unit ? rest : Over(rest, LineOf(row, 1, i)), i)};
  })[0];
  return ConvertTo(is_left ? solution : Transposed(solution), op.result_type().dtype);
}

}  // namespace

void AddSolvers(OpTable& table) {
  table.Add("cholesky_v1 lower", LowerCholesky);
  table.Add("triangular_solve_v1 left_side lower transpose_a unit_diagonal", LowerTriangularSolve);
}

}  // namespace frit::stablehlo
