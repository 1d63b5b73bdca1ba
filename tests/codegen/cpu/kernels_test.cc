#include <gtest/gtest.h>
#include <sys/mman.h>

#include <cstring>

#include "codegen/cpu/cpu_compiler.h"
#include "codegen/cpu/cpu_target.h"
#include "codegen/evaluator/evaluator.h"
#include "codegen/plan/pipeline.h"
#include "codegen/plan/planner.h"
#include "runtime/device/cpu_device.h"
#include "tests/support/codegen/motifs.h"
#include "tests/support/codegen/tensor_checks.h"
#include "tests/support/status_matchers.h"

namespace frit::ir {
namespace {

using Values = std::vector<Value>;

// Memory with an unreadable page right after it, or right before it.
class FencedBuffer final : public Buffer {
 public:
  static Tensor CopyOf(const Tensor& tensor, bool fence_after) {
    const int64_t usable = RoundUp(tensor.byte_size(), kPage);
    auto* pages = static_cast<char*>(
        mmap(nullptr, usable + (2 * kPage), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    mprotect(pages + kPage, usable, PROT_READ | PROT_WRITE);
    char* data = pages + kPage + (fence_after ? usable - tensor.byte_size() : 0);
    std::memcpy(data, tensor.data(), tensor.byte_size());
    return {tensor.dtype(), tensor.shape(),
            RefPtr<Buffer>(new FencedBuffer(data, tensor.byte_size(), pages))};
  }
  ~FencedBuffer() override { munmap(pages_, RoundUp(size(), kPage) + (2 * kPage)); }

 private:
  static constexpr int64_t kPage = 65536;
  FencedBuffer(void* data, int64_t bytes, void* pages) : Buffer(data, bytes), pages_(pages) {}
  void* pages_;
};

struct Case {
  const char* name;
  std::vector<Shape> shapes;
  Value (*body)(const Values&);

  Function Build() const {
    return BuildFunction(shapes, [&](const Values& x) { return Values{body(x)}; });
  }
};

Value Product(const Values& x) { return Tanh(MatMul(x[0], x[1]) * 0.1); }
Value Convolution(const Values& x) { return SameConv(x[0], x[1]); }

const Case kCases[] = {
    {"Elementwise", {{37}}, [](const Values& x) { return Exp(x[0]); }},
    {"ShortRows", {{37, 3}, {3}}, [](const Values& x) { return x[0] - x[1]; }},
    {"Transpose", {{37, 21}}, [](const Values& x) { return Transpose(x[0], {1, 0}); }},
    {"Pad", {{5, 37}}, [](const Values& x) { return Pad(x[0], 1.0, {1, 3}, {2, 9}); }},
    {"Softmax", {{5, 37}}, [](const Values& x) { return Softmax(x[0]); }},
    {"LongRows", {{70, 9001}}, [](const Values& x) { return Softmax(x[0]); }},
    {"ColumnSums", {{21, 37}}, [](const Values& x) { return ReduceSum(x[0], {0}); }},
    {"WholeSum", {{100003}}, [](const Values& x) { return ReduceSum(Abs(x[0]), {0}); }},
    {"Scan", {{21, 37}}, [](const Values& x) { return Scan(Opcode::kAdd, x[0], 1); }},
    {"WildGather",
     {{5, 37}, {21}},
     [](const Values& x) { return Gather(x[0], Convert(x[1] * 9, DType::kInt32), 0); }},
    {"Product", {{13, 21}, {21, 37}}, Product},
    {"UnpackedProduct", {{13, 21}, {21, 32}}, Product},
    {"ThreeVectorProduct", {{13, 21}, {21, 24}}, Product},
    {"VectorTimesMatrix", {{1, 21}, {21, 37}}, Product},
    {"MatrixTimesVector", {{13, 21}, {21, 1}}, Product},
    {"Convolution", {{2, 7, 5, 17}, {3, 3, 17, 21}}, Convolution},
    {"FirstLayer", {{2, 7, 5, 3}, {3, 5, 3, 21}}, Convolution},
    {"Depthwise",
     {{2, 7, 9, 21}, {3, 3, 1, 21}},
     [](const Values& x) { return SameConv(x[0], x[1], 2, 21); }},
    {"Attention", {{19, 48}}, [](const Values& x) { return Attention(x[0], x[0], x[0], 3); }},
};

class KernelsTest : public testing::TestWithParam<Case> {};

TEST_P(KernelsTest, AgreesWithTheEvaluatorAndStaysInsideItsArguments) {
  CpuDevice device(2);
  const auto backend = *CreateCpuBackend(device);
  ASSERT_OK_AND_ASSIGN(const auto executable,
                       Executable::Compile(GetParam().Build(), *backend, {}));
  const std::vector<Tensor> arguments = RandomArguments(GetParam().Build());
  const Tensor expected = (*Evaluate(GetParam().Build(), arguments))[0];
  for (const bool fence_after : {true, false}) {
    std::vector<Tensor> fenced(arguments.size());
    std::vector<const Tensor*> pointers;
    for (size_t i = 0; i < arguments.size(); ++i) {
      pointers.push_back(&(fenced[i] = FencedBuffer::CopyOf(arguments[i], fence_after)));
    }
    Tensor result;
    ASSERT_OK(executable->Run(pointers, {&result, 1}));
    EXPECT_TRUE(TensorsAgree(result, expected, 2e-5));
  }
}

TEST_P(KernelsTest, CompilesForOtherProcessors) {
  for (const char* processor : {"x86-64", "skylake-avx512", "neoverse-n1"}) {
    const Target target = *NamedCpuTarget(processor);
    Function function = GetParam().Build();
    Optimize(function, target);
    ASSERT_OK_AND_ASSIGN(const Plan plan, MakePlan(function, target));
    for (const Kernel& kernel : plan.kernels) EXPECT_OK(cpu::CompileKernel(kernel, target, {}));
  }
}

INSTANTIATE_TEST_SUITE_P(All, KernelsTest, testing::ValuesIn(kCases),
                         [](const auto& info) { return info.param.name; });

}  // namespace
}  // namespace frit::ir
