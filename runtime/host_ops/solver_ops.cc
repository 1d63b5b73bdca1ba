// Inverses, determinants and solutions for batches of real square matrices, in double precision.

#include <Eigen/Cholesky>
#include <Eigen/LU>

#include <cmath>

#include "runtime/host_ops/arrays.h"
#include "runtime/host_ops/families.h"
#include "runtime/tensor/tensor_limits.h"

namespace frit {
namespace {

using Matrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using Factors = Eigen::PartialPivLU<Matrix>;

absl::StatusOr<Shape> BatchOfSquares(const Tensor& matrices) {
  FRIT_RETURN_IF_ERROR(RequireMinimumRank(matrices, 2, "the matrix"));
  const Shape& shape = matrices.shape();
  if (shape.end()[-1] == shape.end()[-2]) return Shape(shape.begin(), shape.end() - 2);
  return InvalidArgument("Input matrix must be square, got ", matrices.TypeToString());
}

Eigen::Map<Matrix> MatrixAt(const Tensor& doubles, int64_t index) {
  const int64_t rows = doubles.shape().end()[-2];
  const int64_t columns = doubles.shape().end()[-1];
  return {static_cast<double*>(doubles.buffer()->data()) + index * rows * columns, rows, columns};
}

absl::Status RequireInvertible(const Matrix& triangular) {
  for (int64_t i = 0; i < triangular.rows(); ++i) {
    if (triangular(i, i) == 0) return InvalidArgument("Input matrix is not invertible.");
  }
  return absl::OkStatus();
}

// Replaces `right` with the result for one matrix, which the attribute `adjoint` has transposed.
using Solver = absl::Status (*)(const Node& node, const Matrix& matrix, Matrix& right);

absl::Status SolveGeneral(const Node& /*node*/, const Matrix& matrix, Matrix& right) {
  const Factors factors(matrix);
  FRIT_RETURN_IF_ERROR(RequireInvertible(factors.matrixLU()));
  right = Matrix(factors.solve(right));
  return absl::OkStatus();
}

absl::Status Invert(const Node& node, const Matrix& matrix, Matrix& right) {
  right.setIdentity();
  return SolveGeneral(node, matrix, right);
}

absl::Status SolveTriangular(const Node& node, const Matrix& matrix, Matrix& right) {
  if (node.attr<bool>("lower") != node.attr<bool>("adjoint")) {
    matrix.triangularView<Eigen::Lower>().solveInPlace(right);
  } else {
    matrix.triangularView<Eigen::Upper>().solveInPlace(right);
  }
  return absl::OkStatus();
}

// A matrix that is not positive definite gives NaN.
absl::Status FactorCholesky(const Node& /*node*/, const Matrix& matrix, Matrix& right) {
  const Eigen::LLT<Matrix> factors(matrix);
  right = factors.matrixLLT();
  for (int64_t row = 0; row < right.rows(); ++row) {
    for (int64_t column = 0; column < right.cols(); ++column) {
      if (column > row || factors.info() != Eigen::Success)
        right(row, column) = column > row ? 0 : NAN;
    }
  }
  return absl::OkStatus();
}

// An op with one input has it on both sides.
absl::Status SolveBatch(Solver solve, const Node& node, KernelContext& context) {
  const Tensor matrices = ConvertNumbers(context.inputs.front(), DType::kFloat64);
  const Tensor sides = ConvertNumbers(context.inputs.back(), DType::kFloat64);
  FRIT_ASSIGN_OR_RETURN(const Shape matrix_batch, BatchOfSquares(matrices));
  FRIT_RETURN_IF_ERROR(RequireMinimumRank(sides, 2, "rhs"));
  const Shape side_batch(sides.shape().begin(), sides.shape().end() - 2);
  const std::optional<Shape> batch = BroadcastShapes(matrix_batch, side_batch);
  if (!batch || sides.shape().end()[-2] != matrices.shape().back()) {
    return InvalidArgument("cannot solve ", matrices.TypeToString(), " for ", sides.TypeToString());
  }
  FRIT_ASSIGN_OR_RETURN(
      const Tensor result,
      Tensor::Allocate(DType::kFloat64, WithTrailingAxes(*batch, sides, sides.rank() - 2)));
  const bool* is_adjoint = node.FindAttr<bool>("adjoint");
  for (int64_t i = 0; result.size() > 0 && i < NumElements(*batch); ++i) {
    Matrix matrix = MatrixAt(matrices, BroadcastSource(i, *batch, matrix_batch));
    if (is_adjoint != nullptr && *is_adjoint) matrix.transposeInPlace();
    Matrix right = MatrixAt(sides, BroadcastSource(i, *batch, side_batch));
    FRIT_RETURN_IF_ERROR(solve(node, matrix, right));
    MatrixAt(result, i) = right;
  }
  context.outputs[0] = ConvertNumbers(result, node.output_types[0]);
  return absl::OkStatus();
}

// Gives the determinant, or with two outputs its sign and the logarithm of its magnitude.
absl::Status Determinant(const Node& node, KernelContext& context) {
  const Tensor matrices = ConvertNumbers(context.inputs[0], DType::kFloat64);
  FRIT_ASSIGN_OR_RETURN(const Shape batch, BatchOfSquares(matrices));
  FRIT_RETURN_IF_ERROR(CheckTensorLimits(DType::kFloat64, batch));
  std::vector<double> signs(NumElements(batch), 1);
  std::vector<double> logarithms(signs.size(), 0);
  for (int64_t i = 0; matrices.size() > 0 && i < std::ssize(signs); ++i) {
    const Factors factors(Matrix(MatrixAt(matrices, i)));
    signs[i] = static_cast<double>(factors.permutationP().determinant());
    for (int64_t k = 0; k < factors.rows(); ++k) {
      const double pivot = factors.matrixLU()(k, k);
      signs[i] *= pivot > 0 ? 1 : pivot < 0 ? -1 : pivot;
      logarithms[i] += std::log(std::abs(pivot));
    }
    if (context.outputs.size() == 1) signs[i] *= std::exp(logarithms[i]);
  }
  context.outputs[0] = Tensor::FromDoubles(node.output_types[0], batch, signs);
  if (context.outputs.size() > 1)
    context.outputs[1] = Tensor::FromDoubles(node.output_types[1], batch, logarithms);
  return absl::OkStatus();
}

}  // namespace

void RegisterSolverOps(OpRegistry& registry) {
  const auto kernel = [](Solver solve) { return HostKernel(std::bind_front(SolveBatch, solve)); };
  registry.Add("MatrixInverse(input: T) -> (output: T) {adjoint: bool = false, T: floating}",
               kernel(Invert));
  registry.Add("MatrixSolve(matrix: T, rhs: T) -> (output: T) {adjoint: bool = false, T: floating}",
               kernel(SolveGeneral));
  registry.Add(
      "MatrixTriangularSolve(matrix: T, rhs: T) -> (output: T) {lower: bool = true, adjoint: bool "
      "= false, T: floating}",
      kernel(SolveTriangular));
  registry.Add("Cholesky(input: T) -> (output: T) {T: floating}", kernel(FactorCholesky));
  registry.Add("MatrixDeterminant(input: T) -> (output: T) {T: floating}", HostKernel(Determinant));
  registry.Add("LogMatrixDeterminant(input: T) -> (sign: T, log_abs_determinant: T) {T: floating}",
               HostKernel(Determinant));
}

}  // namespace frit
