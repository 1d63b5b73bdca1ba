// Every elementwise primitive on every type that it takes, against the evaluator.

#include "codegen/backends/llvm/elementwise.h"

#include <cmath>
#include <cstring>
#include <random>

#include "codegen/evaluator/evaluator.h"
#include "codegen/ir/verifier.h"
#include "llvm/Object/ObjectFile.h"
#include "tests/codegen/llvm/map_kernel.h"
#include "tests/support/status_matchers.h"

namespace frit {
namespace {

using ir::Opcode;

constexpr int64_t kSpecials = 36;
constexpr int64_t kSize = kSpecials * kSpecials + 240;  // A multiple of each lane count.

std::vector<DType> AllTypes() {
  std::vector<DType> types;
  for (auto i = static_cast<int>(DType::kBool); i <= static_cast<int>(DType::kFloat64); ++i) {
    types.push_back(static_cast<DType>(i));
  }
  return types;
}

// Holds the instruction that a kernel stands for.
ir::Function AsFunction(const MapKernel& kernel) {
  ir::Function function;
  ir::Instruction instruction{.opcode = kernel.opcode, .type = {kernel.result, {kSize}}};
  for (const DType dtype : kernel.operands) {
    instruction.operands.push_back(
        function.Append({.type = {dtype, {kSize}}, .attributes = ir::ParameterAttrs{}}));
  }
  function.AddResult(function.Append(std::move(instruction)));
  return function;
}

std::vector<MapKernel> WellTypedKernels(DType dtype) {
  std::vector<MapKernel> kernels = {{Opcode::kSelect, dtype, {DType::kBool, dtype, dtype}}};
  for (auto i = static_cast<int>(Opcode::kNeg); i <= static_cast<int>(Opcode::kFma); ++i) {
    for (const DType result : AllTypes()) {
      for (int arity = 1; arity <= 3; ++arity) {
        const MapKernel kernel{static_cast<Opcode>(i), result, std::vector(arity, dtype)};
        if (ir::Verify(AsFunction(kernel)).ok()) kernels.push_back(kernel);
      }
    }
  }
  return kernels;
}

Tensor Specials(DType dtype) {
  if (IsFloat(dtype)) {
    std::vector<double> values = {0,      0.5,        1,      1.5,    2.5,      3e-6,
                                  255.5,  1.00390625, 2049,   65504,  65520,    0x1p23 + 1,
                                  0x1p31, 0x1.8p31,   0x1p63, 0x1p64, INFINITY, NAN};
    for (int i = 0; i < kSpecials / 2; ++i) values.push_back(-values[i]);
    return Tensor::FromDoubles(dtype, {kSpecials}, values);
  }
  std::vector<int64_t> values = {0, 1,  -1, 2,  -2, 3,  -7,  7,
                                 8, 31, 32, 63, 64, 65, 100, (1 << 24) + 1};
  for (const int bit : {7, 15, 31, 53, 63}) {
    const uint64_t power = uint64_t{1} << bit;
    for (const uint64_t value : {power - 1, power, power + 1, ~power}) values.push_back(value);
  }
  return Tensor::FromIntegers(dtype, {kSpecials}, values);
}

// All pairs of special values for the first two operands, then random ones.
Tensor Operand(DType dtype, int position) {
  std::mt19937_64 random(position);
  std::vector<int64_t> integers(kSize);
  std::vector<double> reals(kSize);
  for (int64_t i = 0; i < kSize; ++i) {
    const auto bits = static_cast<int64_t>(random());
    integers[i] = bits >> random() % 64;
    reals[i] = std::ldexp(bits, static_cast<int>(random() % 24) - 72);
  }
  Tensor tensor = IsFloat(dtype) ? Tensor::FromDoubles(dtype, {kSize}, reals)
                                 : Tensor::FromIntegers(dtype, {kSize}, integers);
  const Tensor specials = Specials(dtype);
  const int width = ByteWidth(dtype);
  for (int64_t i = 0; i < kSpecials * kSpecials; ++i) {
    const int64_t choice = (position == 0 ? i : position == 1 ? i / kSpecials : i / 7) % kSpecials;
    std::memcpy(static_cast<char*>(tensor.mutable_data()) + i * width,
                static_cast<const char*>(specials.data()) + choice * width, width);
  }
  return tensor;
}

bool IsApproximate(Opcode opcode) {
  return (opcode >= Opcode::kRsqrt && opcode <= Opcode::kTan) || opcode == Opcode::kPow ||
         opcode == Opcode::kAtan2;
}

bool Agree(const MapKernel& kernel, const Tensor& actual, const Tensor& expected, int64_t i) {
  if (!IsFloat(kernel.result)) return actual.IntegerAt(i) == expected.IntegerAt(i);
  const double a = actual.DoubleAt(i);
  const double b = expected.DoubleAt(i);
  if (std::isnan(a) || std::isnan(b)) return std::isnan(a) && std::isnan(b);
  if (kernel.opcode == Opcode::kMin || kernel.opcode == Opcode::kMax) return a == b;
  if (a == b) return std::signbit(a) == std::signbit(b);
  // The 16-bit types may round a tiny difference to a whole unit.
  const double tolerance = kernel.result == DType::kFloat64   ? 0x1p-49
                           : kernel.result == DType::kFloat32 ? 0x1p-20
                           : kernel.result == DType::kFloat16 ? 0x1p-10
                                                              : 0x1p-7;
  return IsApproximate(kernel.opcode) && std::abs(a - b) <= tolerance * std::abs(b);
}

std::string Describe(const MapKernel& kernel, const Target& target) {
  return absl::StrCat(ir::OpcodeName(kernel.opcode), " to ", DTypeName(kernel.result), " x",
                      kernel.lanes, " on ", target.processor);
}

absl::StatusOr<Tensor> Expected(const MapKernel& kernel, const Target& target,
                                const std::vector<Tensor>& arguments) {
  const auto evaluate = [&](Opcode opcode, const std::vector<Tensor>& operands) {
    MapKernel step{opcode, kernel.result, kernel.operands};
    step.operands.resize(operands.size());
    return ir::EvaluateInstruction(*AsFunction(step).results()[0], operands);
  };
  if (kernel.opcode != Opcode::kFma || target.has_fma || ByteWidth(kernel.result) < 4) {
    return evaluate(kernel.opcode, arguments);
  }
  FRIT_ASSIGN_OR_RETURN(const Tensor product, evaluate(Opcode::kMul, {arguments[0], arguments[1]}));
  return evaluate(Opcode::kAdd, {product, arguments[2]});
}

void ExpectAgreement(const MapKernel& kernel, const Target& target) {
  std::vector<Tensor> arguments;
  arguments.reserve(kernel.operands.size());
  for (const DType dtype : kernel.operands) arguments.push_back(Operand(dtype, arguments.size()));
  const ScopedFloatMode mode;
  ASSERT_OK_AND_ASSIGN(const Tensor expected, Expected(kernel, target, arguments));
  ASSERT_OK_AND_ASSIGN(const Tensor actual, kernel.Run(target, arguments));
  for (int64_t i = 0; i < kSize; ++i) {
    ASSERT_TRUE(Agree(kernel, actual, expected, i))
        << Describe(kernel, target) << " of " << arguments.front().DoubleAt(i) << ", "
        << arguments.back().DoubleAt(i) << " gave " << actual.DoubleAt(i) << " for "
        << expected.DoubleAt(i);
  }
}

class ElementwiseTest : public testing::TestWithParam<DType> {};

// The loader refuses library calls, so this also shows that there are none.
TEST_P(ElementwiseTest, AgreesWithTheEvaluator) {
  std::vector<MapKernel> kernels = WellTypedKernels(GetParam());
  ASSERT_GT(kernels.size(), 20);
  for (MapKernel& kernel : kernels) {
    for (const Target& target : RunnableTargets()) {
      for (const int lanes : {1, target.kind == DeviceKind::kGpu ? 4 : target.has_fma ? 16 : 6}) {
        kernel.lanes = lanes;
        ExpectAgreement(kernel, target);
      }
    }
  }
}

TEST_P(ElementwiseTest, CompilesWithoutCallsForOtherProcessors) {
  for (const Target& target : {*NamedCpuTarget("x86-64-v4"), *NamedCpuTarget("neoverse-n1")}) {
    for (MapKernel kernel : WellTypedKernels(GetParam())) {
      kernel.lanes = target.vector_bytes / 4;
      ASSERT_OK_AND_ASSIGN(const std::string code, kernel.Compile(target, {}));
      const auto object = llvm::cantFail(llvm::object::ObjectFile::createObjectFile({code, "map"}));
      for (const llvm::object::SymbolRef& symbol : object->symbols()) {
        EXPECT_FALSE(llvm::cantFail(symbol.getFlags()) & llvm::object::SymbolRef::SF_Undefined)
            << Describe(kernel, target) << " calls " << llvm::cantFail(symbol.getName()).str();
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(All, ElementwiseTest, testing::ValuesIn(AllTypes()),
                         [](const auto& info) { return DTypeName(info.param); });

}  // namespace
}  // namespace frit
