#include <gtest/gtest.h>
#include <sys/mman.h>

#include <cstring>

#include "codegen/cpu/cpu_compiler.h"
#include "codegen/cpu/cpu_target.h"
#include "codegen/evaluator/evaluator.h"
#include "codegen/plan/pipeline.h"
#include "codegen/plan/planner.h"
#include "runtime/device/cpu_device.h"
#include "tests/support/codegen/kernel_cases.h"
#include "tests/support/codegen/tensor_checks.h"
#include "tests/support/status_matchers.h"

namespace frit::ir {
namespace {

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

class KernelsTest : public testing::TestWithParam<KernelCase> {};

TEST_P(KernelsTest, AgreesWithTheEvaluatorAndStaysInsideItsArguments) {
  CpuDevice device(2);
  const auto backend = *CreateCpuBackend(device);
  ASSERT_OK_AND_ASSIGN(const auto executable,
                       Executable::Compile(GetParam().Build(), *backend, {}));
  const std::vector<Tensor> arguments = RandomArguments(GetParam().Build());
  const Tensor expected = (*Evaluate(GetParam().Build(), arguments))[0];
  for (const bool fence_after : {true, false}) {
    std::vector<Tensor> fenced(arguments.size());
    std::vector<const Tensor*> pointers(arguments.size());
    for (size_t i = 0; i < arguments.size(); ++i) {
      fenced[i] = FencedBuffer::CopyOf(arguments[i], fence_after);
      pointers[i] = &fenced[i];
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

INSTANTIATE_TEST_SUITE_P(All, KernelsTest, testing::ValuesIn(KernelCases()),
                         [](const auto& info) { return info.param.name; });

}  // namespace
}  // namespace frit::ir
