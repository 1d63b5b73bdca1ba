#include "codegen/backends/llvm/expr.h"

#include <cmath>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/IntrinsicsNVPTX.h"
#include "llvm/IR/Module.h"

namespace frit::math {
namespace {

using llvm::CmpInst;
using llvm::Instruction;

// The first of the terms that is an expression.
Expr ModelOf(const Term& a, const Term& b) { return a.expr() != nullptr ? *a.expr() : *b.expr(); }

Expr Binary(Instruction::BinaryOps opcode, Term a, Term b) {
  const Expr model = ModelOf(a, b);
  return model.With(
      model.builder().CreateBinOp(opcode, a.Like(model).value(), b.Like(model).value()));
}

Expr Arithmetic(Instruction::BinaryOps on_floats, Instruction::BinaryOps on_integers, Term a,
                Term b) {
  return Binary(ModelOf(a, b).is_float() ? on_floats : on_integers, a, b);
}

Expr Compare(CmpInst::Predicate on_floats, CmpInst::Predicate on_integers, Term a, Term b) {
  const Expr model = ModelOf(a, b);
  return model.With(model.builder().CreateCmp(model.is_float() ? on_floats : on_integers,
                                              a.Like(model).value(), b.Like(model).value()));
}

Expr CallIntrinsic(llvm::Intrinsic::ID intrinsic, Expr x) {
  return x.With(x.builder().CreateUnaryIntrinsic(intrinsic, x.value()));
}

Expr CallIntrinsic(llvm::Intrinsic::ID intrinsic, Expr a, Expr b) {
  return a.With(a.builder().CreateBinaryIntrinsic(intrinsic, a.value(), b.value()));
}

// Veltkamp's split: the result and the rest of `x` each fit in half the digits.
Expr UpperHalf(Expr x) {
  const Expr scaled = x * (std::ldexp(1.0, x.format().fraction_bits / 2 + 1) + 1);
  return scaled - (scaled - x);
}

}  // namespace

llvm::Type* Expr::type() const { return value_->getType(); }

int Expr::lanes() const {
  const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(type());
  return vector != nullptr ? static_cast<int>(vector->getNumElements()) : 1;
}

int Expr::width() const { return static_cast<int>(type()->getScalarSizeInBits()); }

bool Expr::is_float() const { return type()->isFPOrFPVectorTy(); }

llvm::Type* Expr::IntegerType(int width) const {
  return type()->getWithNewType(builder_->getIntNTy(width));
}

llvm::Type* Expr::FloatType(int width) const {
  if (width == 16) return type()->getWithNewType(builder_->getHalfTy());
  return type()->getWithNewType(width == 32 ? builder_->getFloatTy() : builder_->getDoubleTy());
}

Expr Term::Like(Expr model) const {
  if (expr() != nullptr) return *expr();
  const auto* integer = std::get_if<int64_t>(&content_);
  if (model.is_float()) {
    return model.With(llvm::ConstantFP::get(model.type(), integer != nullptr
                                                              ? static_cast<double>(*integer)
                                                              : std::get<double>(content_)));
  }
  const llvm::APInt wide(64, std::get<int64_t>(content_), /*isSigned=*/true);
  return model.With(llvm::ConstantInt::get(model.type(), wide.sextOrTrunc(model.width())));
}

Expr operator+(Term a, Term b) { return Arithmetic(Instruction::FAdd, Instruction::Add, a, b); }
Expr operator-(Term a, Term b) { return Arithmetic(Instruction::FSub, Instruction::Sub, a, b); }
Expr operator*(Term a, Term b) { return Arithmetic(Instruction::FMul, Instruction::Mul, a, b); }
Expr operator/(Term a, Term b) { return Binary(Instruction::FDiv, a, b); }

Expr operator-(Expr a) { return a.is_float() ? a.With(a.builder().CreateFNeg(a.value())) : 0 - a; }

Expr operator==(Expr a, Term b) { return Compare(CmpInst::FCMP_OEQ, CmpInst::ICMP_EQ, a, b); }
Expr operator!=(Expr a, Term b) { return Compare(CmpInst::FCMP_UNE, CmpInst::ICMP_NE, a, b); }
Expr operator<(Term a, Term b) { return Compare(CmpInst::FCMP_OLT, CmpInst::ICMP_SLT, a, b); }
Expr operator<=(Term a, Term b) { return Compare(CmpInst::FCMP_OLE, CmpInst::ICMP_SLE, a, b); }
Expr operator>(Term a, Term b) { return b < a; }
Expr operator>=(Term a, Term b) { return b <= a; }

Expr Select(Expr condition, Term if_true, Term if_false) {
  const Expr model = ModelOf(if_true, if_false);
  return model.With(model.builder().CreateSelect(condition.value(), if_true.Like(model).value(),
                                                 if_false.Like(model).value()));
}

bool HasIeeeMinimum(Expr x) { return x.on_gpu() ? x.is_single() : !x.on_x86(); }

namespace {

// LLVM turns a select of zero into a comparison and a mask before it looks for x86's max and min,
// which are one instruction. It cannot see that a zero in writable memory stays zero.
Expr HidingZero(Expr bound) {
  const auto* constant = llvm::dyn_cast<llvm::Constant>(bound.value());
  if (constant == nullptr || !constant->isNullValue() || bound.lanes() == 1 || bound.on_gpu())
    return bound;
  llvm::IRBuilderBase& builder = bound.builder();
  llvm::Module& module = *builder.GetInsertBlock()->getModule();
  llvm::GlobalVariable* zero = module.getGlobalVariable("zero", /*AllowInternal=*/true);
  if (zero == nullptr) {
    zero =
        new llvm::GlobalVariable(module, builder.getInt64Ty(), false,
                                 llvm::GlobalValue::InternalLinkage, builder.getInt64(0), "zero");
  }
  llvm::LoadInst* load = builder.CreateLoad(bound.type()->getScalarType(), zero);
  load->setMetadata(llvm::LLVMContext::MD_invariant_load,
                    llvm::MDNode::get(builder.getContext(), {}));
  return bound.With(builder.CreateVectorSplat(bound.lanes(), load));
}

}  // namespace

Expr AtMost(Expr x, Term bound) {
  if (!x.is_float()) return CallIntrinsic(llvm::Intrinsic::smin, x, bound.Like(x));
  if (HasIeeeMinimum(x)) return CallIntrinsic(llvm::Intrinsic::minimum, x, bound.Like(x));
  const Expr limit = HidingZero(bound.Like(x));
  return Select(limit < x, limit, x);
}

Expr AtLeast(Expr x, Term bound) {
  if (!x.is_float()) return CallIntrinsic(llvm::Intrinsic::smax, x, bound.Like(x));
  if (HasIeeeMinimum(x)) return CallIntrinsic(llvm::Intrinsic::maximum, x, bound.Like(x));
  const Expr limit = HidingZero(bound.Like(x));
  return Select(x < limit, limit, x);
}

Expr operator&(Term a, Term b) { return Binary(Instruction::And, a, b); }
Expr operator|(Term a, Term b) { return Binary(Instruction::Or, a, b); }
Expr operator^(Term a, Term b) { return Binary(Instruction::Xor, a, b); }
Expr operator~(Expr a) { return a ^ -1; }
Expr operator<<(Expr a, Term count) { return Binary(Instruction::Shl, a, count); }
Expr operator>>(Expr a, Term count) { return Binary(Instruction::AShr, a, count); }
Expr ShiftRightLogical(Expr a, Term count) { return Binary(Instruction::LShr, a, count); }

Expr ResizeSigned(Expr a, int width) {
  return a.With(a.builder().CreateSExtOrTrunc(a.value(), a.IntegerType(width)));
}

Expr ResizeUnsigned(Expr a, int width) {
  return a.With(a.builder().CreateZExtOrTrunc(a.value(), a.IntegerType(width)));
}

Expr SignedToFloat(Expr a, int width) {
  return a.With(a.builder().CreateSIToFP(a.value(), a.FloatType(width)));
}

Expr FromBits(Expr bits) {
  return bits.With(bits.builder().CreateBitCast(bits.value(), bits.FloatType(bits.width())));
}

Expr AnyLane(Expr condition) {
  if (!condition.type()->isVectorTy()) return condition;
  llvm::IRBuilderBase& builder = condition.builder();
  if (!condition.on_gpu()) return condition.With(builder.CreateOrReduce(condition.value()));
  Expr any = condition.With(builder.getFalse());
  for (int lane = 0; lane < condition.lanes(); ++lane) {
    any = any.With(builder.CreateExtractElement(condition.value(), lane)) | any;
  }
  return any;
}

Expr Bits(Expr x) { return x.With(x.builder().CreateBitCast(x.value(), x.IntegerType(x.width()))); }

Expr ResizeFloat(Expr x, int width) {
  return x.With(x.builder().CreateFPCast(x.value(), x.FloatType(width)));
}

Expr Abs(Expr x) { return CallIntrinsic(llvm::Intrinsic::fabs, x); }
Expr Sqrt(Expr x) { return CallIntrinsic(llvm::Intrinsic::sqrt, x); }
Expr IsNan(Expr x) { return x.With(x.builder().CreateFCmpUNO(x.value(), x.value())); }
Expr SignIsSet(Expr x) { return Bits(x) < 0; }

Expr WithSignOf(Expr magnitude, Expr sign) {
  return FromBits(Bits(magnitude) | (Bits(sign) & (uint64_t{1} << (sign.width() - 1))));
}

Expr NanWhere(Expr condition, Expr x) {
  // A word of ones is a NaN, and is also what a vector comparison gives.
  if (x.type()->isVectorTy() && !x.on_gpu()) {
    return FromBits(Bits(x) | ResizeSigned(condition, x.width()));
  }
  return Select(condition, std::nan(""), x);
}

Expr Fma(Term a, Term b, Term c) {
  const Expr model = ModelOf(a, b);
  if (!model.has_fma()) return a * b + c;
  return model.With(model.builder().CreateFMA(a.Like(model).value(), b.Like(model).value(),
                                              c.Like(model).value()));
}

Expr CancellingFma(Term a, Term b, Term c) {
  const Expr model = ModelOf(a, b);
  if (model.has_fma()) return Fma(a, b, c);
  // Dekker's product.
  const Expr a_high = UpperHalf(a.Like(model));
  const Expr b_high = UpperHalf(b.Like(model));
  const Expr a_low = a - a_high;
  const Expr b_low = b - b_high;
  const Expr product = a * b;
  Expr error = a_high * b_high - product;
  error = Fma(a_high, b_low, error);
  error = Fma(a_low, b_high, error);
  error = Fma(a_low, b_low, error);
  return (product + c) + error;
}

Expr Quotient(Expr a, Expr b) {
  if (!a.on_gpu() || !a.is_single()) return a / b;
  const Expr reciprocal = Reciprocal(b);
  const Expr estimate = a * reciprocal;
  return Fma(Fma(-estimate, b, a), reciprocal, estimate);
}

Expr RoughQuotient(Expr a, Expr b) {
  return a.on_gpu() && a.is_single() ? a * Reciprocal(b) : a / b;
}

Expr Reciprocal(Expr x) {
  // The CPUs' estimates differ by vendor, so they divide.
  if (!x.on_gpu() || !x.is_single()) return 1 / x;
  return PerLane(llvm::Intrinsic::nvvm_rcp_approx_ftz_f, x);
}

Expr Polynomial(Expr x, std::span<const double> coefficients) {
  Expr sum = Term(coefficients.back()).Like(x);
  for (size_t i = coefficients.size() - 1; i-- > 0;) sum = Fma(sum, x, coefficients[i]);
  return sum;
}

Expr PerLane(Expr x, absl::FunctionRef<llvm::Value*(llvm::Value*)> function) {
  if (!x.type()->isVectorTy()) return x.With(function(x.value()));
  llvm::Value* result = nullptr;
  for (int lane = 0; lane < x.lanes(); ++lane) {
    llvm::Value* element = function(x.builder().CreateExtractElement(x.value(), lane));
    if (lane == 0) result = llvm::PoisonValue::get(x.type()->getWithNewType(element->getType()));
    result = x.builder().CreateInsertElement(result, element, lane);
  }
  return x.With(result);
}

Expr PerLane(unsigned intrinsic, Expr x) {
  return PerLane(x, [&](llvm::Value* element) -> llvm::Value* {
    return x.builder().CreateIntrinsic(element->getType(), intrinsic, {element});
  });
}

double RoundingShift(Expr model) { return std::ldexp(1.5, model.format().fraction_bits); }

double SmallestNormal(Expr model) { return std::ldexp(1.0, 1 - model.format().bias); }

Expr CallInlined(absl::string_view name, std::span<const Expr> arguments,
                 absl::FunctionRef<Expr(std::span<const Expr>)> body) {
  const Expr model = arguments.front();
  llvm::Module& module = *model.builder().GetInsertBlock()->getModule();
  const std::string symbol = absl::StrCat("frit_", name, "_f", model.width(), "x", model.lanes());
  llvm::Function* function = module.getFunction(symbol);
  if (function == nullptr) {
    const std::vector<llvm::Type*> types(arguments.size(), model.type());
    function = llvm::Function::Create(llvm::FunctionType::get(model.type(), types, false),
                                      llvm::Function::InternalLinkage, symbol, module);
    function->addFnAttr(llvm::Attribute::AlwaysInline);
    llvm::IRBuilder<> builder(llvm::BasicBlock::Create(module.getContext(), "", function));
    std::vector<Expr> parameters;
    for (llvm::Argument& parameter : function->args()) {
      parameters.emplace_back(builder, model.target(), &parameter);
    }
    builder.CreateRet(body(parameters).value());
  }
  std::vector<llvm::Value*> values;
  for (const Expr& argument : arguments) values.push_back(argument.value());
  return model.With(model.builder().CreateCall(function, values));
}

}  // namespace frit::math
