#pragma once

#include <span>
#include <stdexcept>
#include <string>

#include "codegen/ir/dims.h"
#include "codegen/ir/ir.h"

// Builds IR as formulas: `Exp(x - ReduceMax(x, {1}, kKeepDims))`.
namespace frit::ir {

// Thrown by everything here on operands that do not fit. A front end catches it around each op
// and returns its code, so a case that its own validation misses is an error, not a crash.
class TypeError : public std::runtime_error {
 public:
  explicit TypeError(const std::string& what,
                     absl::StatusCode code = absl::StatusCode::kInvalidArgument)
      : runtime_error(what), code_(code) {}

  // Unimplemented for operands that fit, but are beyond what a formula can spell out.
  absl::StatusCode code() const { return code_; }

 private:
  absl::StatusCode code_;
};

// An instruction, and the function in which to build on it.
class Value {
 public:
  Value() = default;
  Value(Function& function, const Instruction* instruction)
      : function_(&function), instruction_(instruction) {}

  explicit operator bool() const { return instruction_ != nullptr; }
  bool operator==(const Value&) const = default;

  Function& function() const { return *function_; }
  const Instruction* get() const { return instruction_; }
  const Instruction* operator->() const { return instruction_; }
  Opcode opcode() const { return instruction_->opcode; }
  Value operand(int i) const { return {*function_, instruction_->operands[i]}; }

  const Type& type() const { return instruction_->type; }
  DType dtype() const { return type().dtype; }
  const Shape& shape() const { return type().shape; }
  int rank() const { return type().rank(); }
  Extent size() const { return type().size(); }
  // Negative axes count from the end.
  Extent dim(int64_t axis) const;

 private:
  Function* function_ = nullptr;
  const Instruction* instruction_ = nullptr;
};

// Appends exactly this instruction, after checking it.
Value Emit(Function& function, Opcode opcode, Type type, std::span<const Value> operands,
           Attributes attributes = {});

// An instruction of the opcode whose type its operands and attributes imply.
Value Emit(Opcode opcode, std::span<const Value> operands, Attributes attributes = {});

Value Parameter(Function& function, Type type, bool stable = false);
Value Constant(Function& function, Tensor value);
Value Constant(Function& function, ConstantAttrs constant);
// The integers are converted to `dtype`, and stay traced.
Value IntegerConstant(Function& function, DType dtype, const frit::Shape& shape,
                      std::span<const Extent> values);
Value Scalar(Function& function, DType dtype, double value);
Value IntegerScalar(Function& function, DType dtype, Extent value);
// `value` in the type and shape of `like`.
Value FullLike(Value like, double value);
Value Iota(Function& function, Type type, int axis);
// The scalar that leaves `combine`'s other operand unchanged.
Tensor IdentityOf(Opcode combine, DType dtype);
// The type to sum in: f32 for the 16-bit floats, otherwise `dtype`.
DType AccumulatorType(DType dtype);

// An operand of a formula. A number takes the type of the Value beside it.
struct Term {
  Term(Value v) : value(v) {}
  Term(double n) : number(n) {}
  template <std::same_as<Extent> T>
  Term(T n) : extent(n) {}

  // Itself, or its number as a scalar of the type of `model`.
  Value Beside(Value model) const;
  Value value;
  double number = 0;
  std::optional<Extent> extent;
};

// Any elementwise opcode but convert and bitcast. The operands broadcast as NumPy's do.
Value Elementwise(Opcode opcode, std::initializer_list<Term> operands);

// clang-format off
inline Value operator-(Value x) { return Elementwise(Opcode::kNeg, {x}); }
inline Value Abs(Value x) { return Elementwise(Opcode::kAbs, {x}); }
inline Value Not(Value x) { return Elementwise(Opcode::kNot, {x}); }
inline Value Floor(Value x) { return Elementwise(Opcode::kFloor, {x}); }
inline Value Ceil(Value x) { return Elementwise(Opcode::kCeil, {x}); }
inline Value Round(Value x) { return Elementwise(Opcode::kRound, {x}); }
inline Value Sqrt(Value x) { return Elementwise(Opcode::kSqrt, {x}); }
inline Value Rsqrt(Value x) { return Elementwise(Opcode::kRsqrt, {x}); }
inline Value Exp(Value x) { return Elementwise(Opcode::kExp, {x}); }
inline Value Expm1(Value x) { return Elementwise(Opcode::kExpm1, {x}); }
inline Value Log(Value x) { return Elementwise(Opcode::kLog, {x}); }
inline Value Log1p(Value x) { return Elementwise(Opcode::kLog1p, {x}); }
inline Value Tanh(Value x) { return Elementwise(Opcode::kTanh, {x}); }
inline Value Logistic(Value x) { return Elementwise(Opcode::kLogistic, {x}); }
inline Value Erf(Value x) { return Elementwise(Opcode::kErf, {x}); }
inline Value Erfc(Value x) { return Elementwise(Opcode::kErfc, {x}); }
inline Value Sin(Value x) { return Elementwise(Opcode::kSin, {x}); }
inline Value Cos(Value x) { return Elementwise(Opcode::kCos, {x}); }
inline Value operator+(Term a, Term b) { return Elementwise(Opcode::kAdd, {a, b}); }
inline Value operator-(Term a, Term b) { return Elementwise(Opcode::kSub, {a, b}); }
inline Value operator*(Term a, Term b) { return Elementwise(Opcode::kMul, {a, b}); }
inline Value operator/(Term a, Term b) { return Elementwise(Opcode::kDiv, {a, b}); }
inline Value operator%(Term a, Term b) { return Elementwise(Opcode::kRem, {a, b}); }
inline Value operator&(Term a, Term b) { return Elementwise(Opcode::kAnd, {a, b}); }
inline Value operator|(Term a, Term b) { return Elementwise(Opcode::kOr, {a, b}); }
inline Value operator^(Term a, Term b) { return Elementwise(Opcode::kXor, {a, b}); }
inline Value operator<<(Term a, Term b) { return Elementwise(Opcode::kShiftLeft, {a, b}); }
inline Value operator>>(Term a, Term b) { return Elementwise(Opcode::kShiftRight, {a, b}); }
inline Value Pow(Term a, Term b) { return Elementwise(Opcode::kPow, {a, b}); }
inline Value Atan2(Term y, Term x) { return Elementwise(Opcode::kAtan2, {y, x}); }
inline Value Min(Term a, Term b) { return Elementwise(Opcode::kMin, {a, b}); }
inline Value Max(Term a, Term b) { return Elementwise(Opcode::kMax, {a, b}); }
inline Value Eq(Term a, Term b) { return Elementwise(Opcode::kEq, {a, b}); }
inline Value Ne(Term a, Term b) { return Elementwise(Opcode::kNe, {a, b}); }
inline Value Lt(Term a, Term b) { return Elementwise(Opcode::kLt, {a, b}); }
inline Value Le(Term a, Term b) { return Elementwise(Opcode::kLe, {a, b}); }
inline Value Gt(Term a, Term b) { return Lt(b, a); }
inline Value Ge(Term a, Term b) { return Le(b, a); }
inline Value Select(Value condition, Term a, Term b) { return Elementwise(Opcode::kSelect, {condition, a, b}); }
// clang-format on

// From here on, a call that would change nothing returns its operand.
Value Convert(Value x, DType dtype);
Value Bitcast(Value x, DType dtype);

Value Broadcast(Value x, Shape shape, Dims axes);
// As NumPy: aligns the last axes, and stretches those of extent 1.
Value BroadcastTo(Value x, const Shape& shape);
Value Reshape(Value x, Shape shape);
Value Transpose(Value x, Dims permutation);
Value Restride(Value x, Shape shape, Extents strides);
Value Slice(Value x, Extents starts, Shape sizes, Extents strides = {});
Value SliceAxis(Value x, int axis, Extent start, Extent size, Extent stride = 1);
Value Reverse(Value x, const Dims& axes);
Value Pad(Value x, Term fill, Extents low, Extents high, Extents interior = {});
Value Concat(std::span<const Value> pieces, int axis);
Value DynamicSlice(Value x, std::span<const Value> starts, Shape sizes);
Value DynamicUpdateSlice(Value x, Value update, std::span<const Value> starts);
Value Gather(Value x, Value indices, int axis, int batch_axes = 0);
Value Scatter(Value x, Value indices, Value updates, Opcode combine);
// Always appends.
Value Copy(Value x);

enum ReducedAxes : bool { kDropDims, kKeepDims };
// The axes may come in any order.
Value Reduce(Opcode combine, Value x, Dims axes, ReducedAxes reduced = kDropDims);
inline Value ReduceSum(Value x, Dims axes, ReducedAxes reduced = kDropDims) {
  return Reduce(Opcode::kAdd, x, std::move(axes), reduced);
}
inline Value ReduceMax(Value x, Dims axes, ReducedAxes reduced = kDropDims) {
  return Reduce(Opcode::kMax, x, std::move(axes), reduced);
}
// Here and in convolutions, a window's empty fields mean unit steps, no padding and the filter's
// sizes.
Value ReduceWindow(Opcode combine, Value x, Window window);
Value WindowWinner(Opcode comparison, Value x, Window window);
Value Scan(Opcode combine, Value x, int axis);
Value ArgSort(Value x, int axis);
Value Largest(Value x, Extent count);
// See DotAttrs. These give their accumulator, which a front end rounds if it wants the factors'
// type.
Value Dot(Value lhs, Value rhs, Dims lhs_labels, Dims rhs_labels, int result_rank);
Value Conv(Value input, Value filter, ConvAttrs attrs);
Value ConvInputGrad(Value gradient, Value filter, Shape input_shape, ConvAttrs attrs);
Value ConvFilterGrad(Value input, Value gradient, Shape filter_shape, ConvAttrs attrs);

// A value that a loop gives to the region that has just been opened.
Value RegionArgument(Function& function, Type type);
// Appends a statement, and returns its outputs.
std::vector<Value> Statement(Opcode opcode, std::span<const Value> operands, Attributes attributes);

// See CheckAttrs; `details` are operands 1 and up.
void Check(Value condition, absl::StatusCode code, std::string message,
           std::span<const Value> details = {});
// A check of something that a pass relies on, and that is almost always so. Where it is not, the
// launcher compiles again without CompileOptions::may_assume.
void Assume(Value condition, const std::string& what);

}  // namespace frit::ir
