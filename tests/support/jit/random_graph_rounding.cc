// Steps that take whole numbers through inexact arithmetic into an op that shows its last bit. Each
// op on the way is exact or correctly rounded, so there is one right answer.

#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "tests/support/jit/random_graph_steps.h"

namespace frit::random_graphs {
namespace {

// A float tensor that is being worked on.
class Formula {
 public:
  Formula(Scope& scope, const Matrix& start) : scope_(scope), value_(start) {}

  const std::string& name() const { return value_.name; }
  Matrix Result(int64_t bound) const {
    Matrix result = value_;
    result.bound = bound;
    return result;
  }

  Formula& Apply(const std::string& op, std::vector<std::string> others = {},
                 const std::string& attrs = "") {
    others.insert(others.begin(), value_.name);
    value_.name = scope_.Op(op, others, absl::StrCat("T: ", value_.dtype, attrs));
    return *this;
  }

  Formula& With(const std::string& op, double number) {
    return Apply(op, {scope_.Constant(absl::StrFormat("%s[](%.17g)", value_.dtype, number))});
  }

  // To a type and back.
  Formula& Through(const std::string& dtype) {
    value_ = Cast(scope_, Cast(scope_, value_, dtype), value_.dtype);
    return *this;
  }

  // After a comparison.
  Formula& Count() {
    const std::string dtype = std::exchange(value_.dtype, "bool");
    value_ = Cast(scope_, value_, dtype);
    return *this;
  }

  Formula& Reshape(const std::string& shape) {
    return Apply("Reshape", {scope_.Constant(shape)}, ", Tshape: i32");
  }

  Formula& Repeat(int times) {
    return Apply("Tile", {scope_.Constant(absl::StrCat("i32[2](", times, ", ", times, ")"))},
                 ", Tmultiples: i32");
  }

  // Leaves whole numbers, at most one larger in magnitude.
  Formula& Decide() {
    Random& random = scope_.random();
    switch (random.Between(0, 4)) {
      case 0: return Apply(random.Among({"Floor", "Ceil", "Round"}));
      case 1: return Through("i32");
      case 2: {
        const char* op = random.Among({"Equal", "Less", "Greater"});
        return With(op, static_cast<double>(random.Between(-2, 3))).Count();
      }
      case 3: return Apply("Equal", {Formula(*this).Apply("Round").name()}).Count();
      default:
        return With("Sub", static_cast<double>(random.Between(-1, 1)))
            .Apply("Sqrt")
            .Apply("IsNan")
            .Count();
    }
  }

 private:
  Scope& scope_;
  Matrix value_;
};

double AwkwardNumber(Scope& scope) {
  return scope.random().Among({3.0, 7.0, 25.0, 41.0, 47.0, 49.0, 127.5, 255.0});
}

Matrix SmallFloats(Scope& scope, const Matrix& x) {
  return Cast(scope, Wrapped(scope, x), scope.random().Among({"f32", "f32", "f64"}));
}

Matrix Square(Scope& scope, const Matrix& x) {
  const Matrix model{scope.Constant("f32[3,3](1, 0, 1, 1, 2, 0, 0, 1, 1)"), "f32",
                     MatrixSide::kThree, MatrixSide::kThree, kSmall};
  return Like(scope, model, x);
}

}  // namespace

Matrix DecideOnQuotient(Scope& scope, const Matrix& x) {
  Formula formula(scope, SmallFloats(scope, x));
  const double number = AwkwardNumber(scope);
  formula.With("Mul", number);
  if (scope.random().OneIn(2)) {
    formula.With("RealDiv", number);
  } else {
    formula.With("Mul", 1 / number);
  }
  if (scope.random().OneIn(2)) formula.With("Sub", 1);
  return formula.Decide().Result(kSmall + 2);
}

Matrix DecideOnMean(Scope& scope, const Matrix& x) {
  Formula formula(scope, SmallFloats(scope, x));
  const int64_t count = scope.random().Among({41, 47, 49, 55, 97});
  formula.Apply("ExpandDims", {scope.Integer(2)}, ", Tdim: i32");
  formula.Apply("Tile", {scope.Constant(absl::StrCat("i32[3](1, 1, ", count, ")"))},
                ", Tmultiples: i32");
  formula.Apply("Mean", {scope.Integer(2)}, ", Tidx: i32");
  if (scope.random().OneIn(2)) formula.Decide();
  return formula.Result(kSmall + 1);
}

Matrix WholePower(Scope& scope, const Matrix& x) {
  const Matrix base = SmallFloats(scope, x);
  Formula formula(scope, base);
  if (scope.random().OneIn(2)) {
    formula.With("Pow", static_cast<double>(scope.random().Between(3, kSmall)));
  } else {
    formula.Apply("Pow", {Formula(scope, base).Apply("Abs").name()});
  }
  return formula.Through("i32").Result(1 << 20);
}

// The images are large enough for Winograd's method.
Matrix DecideOnConvolution(Scope& scope, const Matrix& x) {
  const Matrix pixels = Square(scope, x);
  Formula image(scope, pixels);
  image.Repeat(48).Reshape("i32[4](1, 36, 36, 16)");
  const Matrix fixed{scope.Constant("f32[3,3](1, 1, 1, 1, 0, 1, 1, 1, 1)"), "f32"};
  Formula filter(scope, scope.random().OneIn(2) ? fixed : Square(scope, AnyValue(scope)));

  const bool is_depthwise = scope.random().OneIn(3);
  filter.Repeat(is_depthwise ? 4 : 16)
      .Reshape(is_depthwise ? "i32[4](3, 3, 16, 1)" : "i32[4](3, 3, 16, 16)");
  image.Apply(is_depthwise ? "DepthwiseConv2dNative" : "Conv2D", {filter.name()},
              ", strides: [1, 1, 1, 1], padding: 'SAME'");
  if (scope.random().OneIn(2)) image.With("RealDiv", AwkwardNumber(scope));
  image.Decide().With("FloorMod", kSmall);
  image.Reshape("i32[3](3, 3, -1)").Apply("Sum", {scope.Integer(2)}, ", Tidx: i32");
  return image.Result(1 << 20);
}

}  // namespace frit::random_graphs
