#include "codegen/from_tensorflow/ops/solvers.h"

#include <limits>

#include "codegen/composites/arrays.h"
#include "codegen/composites/solvers.h"
#include "codegen/from_tensorflow/lowering/list_ops.h"

namespace frit::ops {
namespace {

constexpr int64_t kLargestOrder = 16;

// In double precision, as the host ops work.
Value SquareInput(const OpContext& op) {
  const Value matrix = Convert(op.InputOfMinRank(0, 2), DType::kFloat64);
  Require(matrix.dim(-1) == matrix.dim(-2), "Input matrix must be square, got ", matrix.shape());
  RequireSupported(matrix.dim(-1) <= kLargestOrder, "its matrices are too large to compile");
  return op.Flag("adjoint") ? MoveAxis(matrix, matrix.rank() - 1, matrix.rank() - 2) : matrix;
}

Value RightSides(const OpContext& op, Value matrix) {
  const Value sides = op.InputOfMinRank(1, 2);
  Require(sides.dim(-2) == matrix.dim(-1), "cannot solve ", matrix.shape(), " for ", sides.shape());
  return Convert(sides, DType::kFloat64);
}

// Whether a matrix this near to singular is refused turns on each rounding, so the op's own kernel
// decides.
Value InverseOf(const OpContext& op, Value matrix) {
  if (matrix.size() == 0) return matrix;
  const double epsilon = op.output_type() == DType::kFloat32
                             ? std::numeric_limits<float>::epsilon()
                             : std::numeric_limits<double>::epsilon();
  const auto [inverse, least_pivot] = Invert(matrix);
  Check(Gt(least_pivot, 4 * epsilon), absl::StatusCode::kInvalidArgument,
        "Input matrix is not invertible.");
  return inverse;
}

Value LowerCholesky(const OpContext& op) { return CholeskyFactor(SquareInput(op)); }

Value LowerInverse(const OpContext& op) { return InverseOf(op, SquareInput(op)); }

Value LowerSolve(const OpContext& op) {
  const Value matrix = SquareInput(op);
  const Value sides = RightSides(op, matrix);
  const int row = matrix.rank() - 2;
  const Dims batch = AxisRange(0, row);
  // The uncompiled op broadcasts them, and TensorFlow's refuses.
  RequireSupported(SubDims(matrix.shape(), 0, row) == SubDims(sides.shape(), 0, sides.rank() - 2),
                   "the batches of ", matrix.shape(), " and ", sides.shape(), " differ");
  return Dot(InverseOf(op, matrix), sides, JoinDims({batch, Dims{row, row + 2}}),
             JoinDims({batch, Dims{row + 2, row + 1}}), row + 2);
}

Value LowerTriangularSolve(const OpContext& op) {
  const Value matrix = SquareInput(op);
  const Value sides = RightSides(op, matrix);
  if (matrix.dim(-1) == 0) return sides + ReduceSum(matrix, {matrix.rank() - 1}, kKeepDims);
  return SolveTriangular(matrix, sides, op.BoolAttr("lower") != op.BoolAttr("adjoint"));
}

constexpr std::pair<const char*, Value (*)(const OpContext&)> kSolvers[] = {
    {"Cholesky", LowerCholesky},
    {"MatrixInverse", LowerInverse},
    {"MatrixSolve", LowerSolve},
    {"MatrixTriangularSolve", LowerTriangularSolve}};

}  // namespace

bool IsSolver(const Node& node) {
  return std::ranges::any_of(kSolvers, [&](const auto& solver) { return node.op == solver.first; });
}

bool HasSmallMatrices(const Node& solver) {
  const auto* shape = solver.FindAttr<PartialShape>(kShapeHintAttr);
  const auto* shapes = solver.FindAttr<std::vector<PartialShape>>("_output_shapes");
  if (shape == nullptr && shapes != nullptr && shapes->size() == 1) shape = shapes->data();
  if (shape == nullptr || !shape->dims || shape->dims->size() < 2) return false;
  const int64_t order = shape->dims->end()[-2];
  return order >= 0 && order <= kLargestOrder;
}

void AddSolverLowerings(OpRegistry& registry) {
  for (const auto& [name, lower] : kSolvers) {
    OpDef& def = AttachLowering(registry, name, [lower = lower](OpContext& op) {
      return std::vector<Operand>{{Convert(lower(op), op.output_type())}};
    });
    def.refuse_compilation = [](const Node& node) -> std::optional<std::string> {
      if (ByteWidth(node.output_types[0]) >= 4) return std::nullopt;
      return "it works on 16-bit floats";
    };
  }
}

}  // namespace frit::ops
