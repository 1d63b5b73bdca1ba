#include <algorithm>
#include <functional>
#include <vector>

#include "absl/strings/str_cat.h"
#include "tests/support/jit/random_graph_steps.h"

namespace frit::random_graphs {
namespace {

// Products of two such values, summed over a whole matrix, are still exact in f32.
constexpr int64_t kLargestOperand = 200;
constexpr int64_t kUnknownBound = 1 << 20;
constexpr int kDeepestNesting = 2;

std::string T(const Matrix& x) { return "T: " + x.dtype; }

std::string Number(Scope& scope, const Matrix& like, int64_t value) {
  return scope.Constant(absl::StrCat(like.dtype, "[](", value, ")"));
}

Matrix Named(Matrix x, std::string name) {
  x.name = std::move(name);
  return x;
}

Matrix ReduceAxis(Scope& scope, const std::string& op, Matrix x, int axis) {
  MatrixSide& extent = axis == 0 ? x.rows : x.columns;
  x.name = scope.Op(op, {x.name, scope.Integer(axis)}, T(x) + ", Tidx: i32, keep_dims: true");
  if (op == "Sum") x.bound *= Largest(extent);
  extent = MatrixSide::kOne;
  return x;
}

// Reduces `x` until it broadcasts to the given extents.
Matrix Fitted(Scope& scope, Matrix x, MatrixSide rows, MatrixSide columns) {
  if (x.rows != rows && x.rows != MatrixSide::kOne) x = ReduceAxis(scope, "Max", x, 0);
  if (x.columns != columns && x.columns != MatrixSide::kOne) x = ReduceAxis(scope, "Min", x, 1);
  return x;
}

// Another value that broadcasts with `x`; `x` takes the shape of their result.
Matrix Partner(Scope& scope, Matrix& x) {
  Matrix y = Cast(scope, AnyValue(scope), x.dtype);
  if (x.rows == MatrixSide::kOne) x.rows = y.rows;
  if (x.columns == MatrixSide::kOne) x.columns = y.columns;
  return Fitted(scope, y, x.rows, x.columns);
}

std::string ShapeOf(Scope& scope, const Matrix& x) {
  return scope.Op("Shape", {x.name}, T(x) + ", out_type: i32");
}

std::string Total(Scope& scope, const Matrix& x) {
  return scope.Op("Sum", {x.name, scope.Constant("i32[2](0, 1)")}, T(x) + ", Tidx: i32");
}

Matrix Reshaped(Scope& scope, const Matrix& x, const std::string& shape) {
  return Named(x, scope.Op("Reshape", {x.name, shape}, T(x) + ", Tshape: i32"));
}

Matrix Unary(Scope& scope, const Matrix& x) {
  const char* op =
      scope.random().Among({"Neg", "Abs", "Sign", "Relu", "Identity", "Snapshot", "StopGradient"});
  std::vector<std::string> inputs = {x.name};
  const std::string other = AnyValue(scope).name;
  if (!scope.in_function() && other.find(':') == std::string::npos && scope.random().OneIn(3)) {
    inputs.push_back("^" + other);
  }
  return Named(x, scope.Op(op, inputs, T(x)));
}

Matrix Binary(Scope& scope, Matrix x) {
  const Matrix y = Partner(scope, x);
  const std::string op =
      scope.random().Among({"AddV2", "AddV2", "Sub", "Mul", "Maximum", "Minimum"});
  x.bound = op == "Mul" ? x.bound * y.bound : x.bound + y.bound;
  return Named(x, scope.Op(op, {x.name, y.name}, T(x)));
}

Matrix Divide(Scope& scope, const Matrix& x) {
  return Named(x, scope.Op("FloorDiv",
                           {x.name, Number(scope, x, scope.random().Among({2, 3, -7, 41}))}, T(x)));
}

Matrix Choose(Scope& scope, Matrix x) {
  const Matrix y = Partner(scope, x);
  const std::string less = scope.Op("Less", {x.name, y.name}, T(x));
  x.bound = std::max<int64_t>(x.bound, 2);
  return Named(x, scope.Op("SelectV2", {less, Number(scope, x, 2), x.name}, T(x)));
}

Matrix Retype(Scope& scope, Matrix x) {
  return Cast(scope, std::move(x), scope.random().Among({"f32", "f32", "i32", "i64", "f64"}));
}

Matrix Summarize(Scope& scope, Matrix x) {
  const auto axis = static_cast<int>(scope.random().Between(0, 1));
  if (!scope.random().OneIn(4))
    return ReduceAxis(scope, scope.random().Among({"Sum", "Max"}), x, axis);
  x.bound *= kLargestFedExtent;
  return Named(x, scope.Op("Cumsum", {x.name, scope.Integer(axis)}, T(x) + ", Tidx: i32"));
}

Matrix Transpose(Scope& scope, Matrix x) {
  std::swap(x.rows, x.columns);
  return Named(
      x, scope.Op("Transpose", {x.name, scope.Constant("i32[2](1, 0)")}, T(x) + ", Tperm: i32"));
}

Matrix Multiply(Scope& scope, Matrix x) {
  x = Cast(scope, x, "f32");
  Matrix y = Cast(scope, AnyValue(scope), "f32");
  if (y.rows != x.columns) y = Transpose(scope, y.columns == x.columns ? y : x);
  const int64_t bound = x.bound * y.bound * Largest(x.columns);
  return {scope.Op("MatMul", {x.name, y.name}, T(x)), x.dtype, x.rows, y.columns, bound};
}

// Needs a shape that is known only once the step's feeds are.
Matrix UseShape(Scope& scope, const Matrix& x) {
  const std::string shape = ShapeOf(scope, x);
  if (scope.random().OneIn(2)) return Reshaped(scope, Named(x, Transpose(scope, x).name), shape);
  const Matrix y = Wrapped(scope, AnyValue(scope));
  const std::string filled = scope.Op("Fill", {shape, Total(scope, y)}, T(y) + ", index_type: i32");
  return {filled, y.dtype, x.rows, x.columns, y.bound * Largest(y.rows) * Largest(y.columns)};
}

// Needs a shape that depends on the data, from a compilable node or from a host kernel.
Matrix UseDataAsShape(Scope& scope, Matrix x) {
  x = Reshaped(scope, Wrapped(scope, x), scope.Constant("i32[1](-1)"));
  if (scope.random().OneIn(2)) {
    x.name = scope.Op("Unique", {x.name}, T(x) + ", out_idx: i32");
  } else {
    const std::string copies = scope.Op("Pack", {Choice(scope, 3)}, "T: i32, N: 1");
    x.name = scope.Op("Tile", {x.name, copies}, T(x) + ", Tmultiples: i32");
  }
  x = Reshaped(scope, x, scope.Constant("i32[2](-1, 1)"));
  return {ReduceAxis(scope, "Sum", x, 0).name, x.dtype, MatrixSide::kOne, MatrixSide::kOne,
          kUnknownBound};
}

// Fails now and then, unless it is in a branch that is not taken.
Matrix MayFail(Scope& scope, Matrix x) {
  if (scope.handles.empty() || !scope.random().OneIn(3)) return x;
  const std::string choice = Choice(scope, 11);
  const std::string holds = scope.Op("NotEqual", {choice, scope.Integer(9)}, "T: i32");
  scope.assertions.push_back(scope.Node("Assert", {holds, choice}, "T: [i32]"));
  return x;
}

// The node's counter is an effect, so that a loop draws in the order of its turns.
Matrix Draw(Scope& scope, Matrix x) {
  if (scope.handles.empty() || !scope.random().OneIn(3)) return x;
  const std::string node = scope.Node(
      "RandomUniformInt", {scope.Constant("i32[2](3, 3)"), scope.Integer(0), scope.Integer(kSmall)},
      absl::StrCat("T: i32, Tout: i32, seed: 1, seed2: ", scope.draft().names));
  scope.assertions.push_back(node);
  return {scope.Output(node, "output"), "i32", MatrixSide::kThree, MatrixSide::kThree, kSmall};
}

Matrix UseVariable(Scope& scope, const Matrix& x) {
  if (scope.handles.empty()) return Binary(scope, x);
  const auto variable = static_cast<int>(scope.random().Between(0, kVariables - 1));
  Matrix value{"", "f32", MatrixSide::kThree, MatrixSide::kThree, kUnknownBound};
  const std::string rows = absl::StrCat("i32[3](2, ", scope.random().Between(0, 2), ", 0)");
  switch (scope.random().Between(0, 5)) {
    case 0:
    case 1:
      return Named(
          value,
          scope.Output(scope.Access(variable, false, "ReadVariableOp", {}, "dtype: f32"), "value"));
    case 2:
      return Named(value,
                   scope.Output(scope.Access(variable, false, "ResourceGather",
                                             {scope.Constant(rows)}, "dtype: f32, Tindices: i32"),
                                "output"));
    default: break;
  }
  value.name = scope.Constant("f32[3,3](1, 0, 2, 0, 3, 0, 1, 1, 4)");
  value.bound = kSmall;
  value = Like(scope, value, x);
  if (scope.random().OneIn(4)) {
    scope.Access(variable, true, "ResourceScatterAdd", {scope.Constant(rows), value.name},
                 "dtype: f32, Tindices: i32");
  } else {
    const char* op =
        scope.random().Among({"AssignVariableOp", "AssignAddVariableOp", "AssignSubVariableOp"});
    scope.Access(variable, true, op, {value.name}, "dtype: f32");
  }
  return value;
}

Matrix Nest(Scope& scope, Matrix x) {
  return scope.depth() < kDeepestNesting ? ControlFlow(scope) : Binary(scope, std::move(x));
}

// A step's weight is the number of times that it is listed.
const std::vector<std::function<Matrix(Scope&, Matrix)>> kSteps = {
    Unary,
    Unary,
    Binary,
    Binary,
    Binary,
    Divide,
    Choose,
    Retype,
    Summarize,
    Transpose,
    Multiply,
    UseShape,
    UseDataAsShape,
    MayFail,
    UseVariable,
    UseVariable,
    UseVariable,
    UseVariable,
    Nest,
    Nest,
    Draw,
    DecideOnQuotient,
    DecideOnQuotient,
    DecideOnMean,
    WholePower,
    DecideOnConvolution,
};

}  // namespace

Matrix Cast(Scope& scope, Matrix x, const std::string& dtype) {
  if (x.dtype == dtype) return x;
  x.name = scope.Op("Cast", {x.name}, absl::StrCat("SrcT: ", x.dtype, ", DstT: ", dtype));
  x.dtype = dtype;
  return x;
}

Matrix AnyValue(Scope& scope) {
  const int64_t last = std::ssize(scope.values) - 1;
  return scope.values[scope.random().OneIn(2) ? last : scope.random().Between(0, last)];
}

Matrix Wrapped(Scope& scope, const Matrix& x) {
  if (x.bound <= kSmall) return x;
  return {scope.Op("FloorMod", {x.name, Number(scope, x, kSmall)}, T(x)), x.dtype, x.rows,
          x.columns, kSmall};
}

Matrix Like(Scope& scope, const Matrix& model, const Matrix& x) {
  if (x.IsLike(model) && scope.random().OneIn(2)) return Wrapped(scope, x);
  const Matrix term = Fitted(scope, Cast(scope, x, model.dtype), model.rows, model.columns);
  Matrix sum = Named(model, scope.Op("AddV2", {model.name, term.name}, T(model)));
  sum.bound += term.bound;
  return Wrapped(scope, sum);
}

std::string Choice(Scope& scope, int count) {
  const std::string total = Total(scope, Cast(scope, AnyValue(scope), "i32"));
  return scope.Op("FloorMod", {total, scope.Integer(count)}, "T: i32");
}

std::string Predicate(Scope& scope) {
  if (!scope.predicates.empty() && scope.random().OneIn(2)) {
    const std::string earlier =
        scope.predicates[scope.random().Between(0, std::ssize(scope.predicates) - 1)];
    return scope.random().OneIn(3) ? scope.Op("LogicalNot", {earlier}, "") : earlier;
  }
  return scope.predicates.emplace_back(
      scope.Op("Greater", {Choice(scope, 2), scope.Integer(0)}, "T: i32"));
}

void AddSteps(Scope& scope, int64_t count) {
  for (; count > 0; --count) {
    const Matrix x = AnyValue(scope);
    const Matrix y = kSteps[scope.random().Between(0, std::ssize(kSteps) - 1)](scope, x);
    scope.values.push_back(y.bound > kLargestOperand ? Wrapped(scope, y) : y);
  }
}

}  // namespace frit::random_graphs
