// Checks the code for each instruction set against the evaluator, under an emulator where this
// processor lacks that set. Arguments, results and the workspace lie against guard pages.

#include <functional>
#include <string>

#include "codegen/backends/cpu/cpu_backend.h"
#include "codegen/backends/cpu/winograd.h"
#include "codegen/evaluator/evaluator.h"
#include "codegen/passes/quantize.h"
#include "jit/aot/archive.h"
#include "jit/aot/describe_library.h"
#include "runtime/device/cpu_device.h"
#include "runtime/files/file_io.h"
#include "tests/jit/aot/loaded_program.h"
#include "tests/jit/aot/toolchain.h"
#include "tests/support/codegen/compiled_runner.h"
#include "tests/support/codegen/differential.h"
#include "tests/support/codegen/executables.h"
#include "tests/support/codegen/kernel_cases.h"
#include "tests/support/codegen/motifs.h"
#include "tests/support/codegen/narrow_cases.h"
#include "tests/support/codegen/random_function.h"
#include "tests/support/codegen/tensor_checks.h"
#include "tests/support/runtime/scratch_directory.h"
#include "tests/support/status_matchers.h"

namespace frit::aot {
namespace {

struct InstructionSet {
  const char* name;
  const char* architecture;
  const char* processor;
};

class ProcessorsTest : public testing::TestWithParam<InstructionSet> {
 protected:
  void SetUp() override {
    if (!tools_.Missing().empty()) GTEST_SKIP() << tools_.Missing();
    static const ScratchDirectory kDrivers;
    driver_ = kDrivers.Path(GetParam().architecture);
    if (!FileExists(driver_)) {
      const ShellOutcome built = RunInShell(
          FRIT_SOURCE_DIR, absl::StrCat(tools_.compiler, " -std=c++20 -pthread -I. ",
                                        "tests/jit/aot/fenced_driver.cc -ldl -o '", driver_, "'"));
      ASSERT_EQ(built.status, 0) << built.output;
    }
    const auto is_lacking = [&] {
      const ir::Function probe = ir::KernelCases()[0].Build();
      return absl::IsFailedPrecondition(RunFenced(probe, ir::RandomArguments(probe)).status());
    };
    if (tools_.is_native && !is_lacking()) return;
    launcher_ = tools_.emulator + (tools_.is_native ? " -cpu max" : "");
    if (!IsInstalled(tools_.emulator) || is_lacking()) {
      GTEST_SKIP() << "neither this processor nor an emulator has " << GetParam().name;
    }
  }

  absl::StatusOr<std::vector<Tensor>> RunFenced(const ir::Function& function,
                                                std::span<const Tensor> arguments) {
    Capture capture;
    std::string bytes;
    for (int i = 0; i < std::ssize(arguments); ++i) {
      capture.arguments.push_back({.value = arguments[i], .parameter = i});
      bytes.append(static_cast<const char*>(arguments[i].data()), arguments[i].byte_size());
    }
    std::vector<Tensor> results;
    for (const ir::Instruction* result : function.results()) {
      FRIT_ASSIGN_OR_RETURN(results.emplace_back(),
                            Tensor::Allocate(result->type.dtype, result->type.shape));
      capture.results.push_back({.value = results.back()});
    }
    FRIT_ASSIGN_OR_RETURN(const Program program, Compile({function.Clone()}, target_));
    const LibraryData data = DescribeLibrary(capture, program, target_);
    FRIT_ASSIGN_OR_RETURN(const std::string archive,
                          CompileArchive(program, data.bytes, "-", "fenced", target_, pool_));
    scratch_.Write("model.a", archive);
    scratch_.Write("arguments", bytes);

    const ShellOutcome linked =
        RunInShell(scratch_.root(),
                   tools_.compiler + " -shared -nostdlib -Wl,--whole-archive model.a -o model.so");
    if (linked.status != 0) return Internal(linked.output);
    const ShellOutcome ran = RunInShell(
        scratch_.root(),
        absl::StrCat("exec ", launcher_, " '", driver_, "' ./model.so arguments results"));
    if (ran.status < 0) return Internal("it crashed: ", ran.output);
    if (ran.status > 0) return absl::Status(static_cast<absl::StatusCode>(ran.status), ran.output);
    FRIT_ASSIGN_OR_RETURN(bytes, ReadFile(scratch_.Path("results")));
    size_t offset = 0;
    for (Tensor& result : results) {
      offset += bytes.copy(static_cast<char*>(result.mutable_data()), result.byte_size(), offset);
    }
    return results;
  }

  ir::Runner runner() { return std::bind_front(&ProcessorsTest::RunFenced, this); }

  Target target_ = *NamedCpuTarget(GetParam().processor);

 private:
  const Toolchain tools_{GetParam().architecture};
  ThreadPool pool_{0};
  ScratchDirectory scratch_;
  std::string driver_;
  std::string launcher_;
};

TEST_P(ProcessorsTest, EveryScheduleAgreesWithTheEvaluator) {
  for (const ir::KernelCase& kernel_case : ir::KernelCases()) {
    SCOPED_TRACE(kernel_case.name);
    const ir::Function function = kernel_case.Build();
    const std::vector<Tensor> arguments = ir::RandomArguments(function);
    ASSERT_OK_AND_ASSIGN(const auto results, RunFenced(function, arguments));
    EXPECT_TRUE(ir::TensorsAgree(results, *ir::Evaluate(function, arguments), 2e-5));
  }
}

TEST_P(ProcessorsTest, WinogradAgreesWithTheDirectSum) {
  const auto layer = [] {
    return ir::BuildFunction({{1, 23, 18, 48}, {3, 3, 48, 64}},
                             [](const std::vector<ir::Value>& x) {
                               return std::vector{ir::SameConv(x[0], x[1]) * 0.05};
                             });
  };
  // As for one processor, whatever this one's cost model would choose.
  ir::Function rewritten = layer();
  UseWinograd(rewritten, *NamedCpuTarget("znver3"));
  ASSERT_EQ(std::ranges::count(rewritten.instructions(), ir::Opcode::kWinogradConv,
                               &ir::Instruction::opcode),
            1);
  const std::vector<Tensor> arguments = ir::RandomArguments(layer());
  ASSERT_OK_AND_ASSIGN(const auto results, RunFenced(rewritten, arguments));
  EXPECT_TRUE(ir::TensorsAgree(results, *ir::Evaluate(layer(), arguments), 3e-5));
}

TEST_P(ProcessorsTest, RandomFunctionsAgreeWithTheEvaluator) {
  // The allowance is measured on direct sums. Winograd's rounding has its own bound, above.
  target_.allows_winograd = false;
  ir::ExpectAgreementOnRandomFunctions(30, runner());
}

INSTANTIATE_TEST_SUITE_P(All, ProcessorsTest,
                         testing::Values(InstructionSet{"Sse4", "x86_64", "x86-64-v2"},
                                         InstructionSet{"Avx2", "x86_64", "x86-64-v3"},
                                         InstructionSet{"Avx512", "x86_64", "x86-64-v4"},
                                         InstructionSet{"AArch64", "aarch64", "aarch64"}),
                         [](const auto& info) { return info.param.name; });

class PortableSumsTest : public ProcessorsTest {
 protected:
  // The other is this machine's, as if it had a smaller cache.
  void ExpectTheBitsOfAnotherProcessor(const ir::Function& function) {
    if (!HostCpuTarget().has_fma) GTEST_SKIP() << "this processor has no FMA";
    const std::vector<Tensor> arguments = ir::RandomArguments(function);
    Target host = HostCpuTarget();
    host.sums_portably = target_.sums_portably = true;
    host.l2_bytes /= 4;
    CpuDevice device(2);
    ASSERT_OK_AND_ASSIGN(const auto backend, CreateCpuBackend(device));
    ASSERT_OK_AND_ASSIGN(Program program, Compile({function.Clone()}, host));
    ASSERT_OK_AND_ASSIGN(const auto executable, LoadProgram(std::move(program), *backend));
    const auto wanted = ir::RunFenced(*executable, device, arguments, function.results().size());
    const auto got = RunFenced(function, arguments);
    ASSERT_EQ(got.ok(), wanted.ok()) << got.status() << wanted.status();
    if (got.ok()) EXPECT_TRUE(ir::TensorsAgree(*got, *wanted));
  }
};

ir::Value Transformer(const std::vector<ir::Value>& x) {
  const ir::Value normal = ir::Normalize(x[0]);
  const ir::Value mixed =
      ir::Attention(ir::MatMul(normal, x[1]), ir::MatMul(normal, x[2]), normal, 4);
  return ir::MatMul(ir::Normalize(x[0] + mixed), x[3]);
}

ir::Value Convnet(const std::vector<ir::Value>& x) {
  const ir::Value first = Max(ir::SameConv(x[0], x[1], 2), 0);
  const ir::Value apart = Tanh(ir::SameConv(first, x[2], 1, first.dim(3)));
  return ir::MatMul(ReduceSum(Max(ir::SameConv(apart, x[3]), 0), {1, 2}), x[4]);
}

TEST_P(PortableSumsTest, QuantizedModelsGiveTheSameBitsOnEveryProcessor) {
  using Mode = Quantization::Mode;
  const auto expect = [&](const std::vector<ir::Shape>& shapes, auto model, Mode mode) {
    ir::Function function = ir::BuildFunction(
        shapes, [&](const std::vector<ir::Value>& x) { return std::vector{model(x)}; }, 1);
    ASSERT_TRUE(Quantize(function, {mode}));
    ExpectTheBitsOfAnotherProcessor(function);
  };
  for (const auto& [rows, mode] :
       {std::pair(37, Mode::kDynamic8), {1, Mode::kWeights8}, {3, Mode::kWeights4}}) {
    expect({{rows, 256}, {256, 256}, {256, 256}, {256, 3}}, Transformer, mode);
  }
  for (const Mode mode : {Mode::kStatic8, Mode::kWeights8}) {
    expect({{1, 45, 38, 3}, {3, 3, 3, 48}, {3, 3, 1, 48}, {3, 3, 48, 64}, {64, 1100}}, Convnet,
           mode);
  }
}

TEST_P(PortableSumsTest, SoDoRandomFunctions) {
  for (int seed = 0; seed < 8; ++seed) {
    SCOPED_TRACE(seed);
    ExpectTheBitsOfAnotherProcessor(ir::RandomFunction(seed));
  }
}

INSTANTIATE_TEST_SUITE_P(All, PortableSumsTest,
                         testing::Values(InstructionSet{"Avx2", "x86_64", "x86-64-v3"},
                                         InstructionSet{"Avx512", "x86_64", "x86-64-v4"},
                                         InstructionSet{"AArch64", "aarch64", "neoverse-n1"}),
                         [](const auto& info) { return info.param.name; });

class MultipliersTest : public ProcessorsTest {};

TEST_P(MultipliersTest, NarrowProductsAgreeWithTheEvaluatorAndThoseOfIntegersExactly) {
  for (const ir::NarrowCase& narrow_case : ir::NarrowCases()) {
    SCOPED_TRACE(narrow_case.name);
    const ir::Function function = narrow_case.Build();
    const std::vector<Tensor> arguments = narrow_case.Arguments();
    ASSERT_OK_AND_ASSIGN(const auto results, RunFenced(function, arguments));
    EXPECT_TRUE(ir::TensorsAgree(results, *ir::Evaluate(function, arguments),
                                 IsFloat(results[0].dtype()) ? 2e-5 : 0));
  }
}

INSTANTIATE_TEST_SUITE_P(All, MultipliersTest,
                         testing::Values(InstructionSet{"Sse4", "x86_64", "x86-64-v2"},
                                         InstructionSet{"Avx", "x86_64", "sandybridge"},
                                         InstructionSet{"Avx2", "x86_64", "x86-64-v3"},
                                         InstructionSet{"AvxVnni", "x86_64", "alderlake"},
                                         InstructionSet{"Avx512", "x86_64", "x86-64-v4"},
                                         InstructionSet{"Avx512VnniAndBFloat16", "x86_64",
                                                        "znver4"},
                                         InstructionSet{"AArch64", "aarch64", "aarch64"},
                                         InstructionSet{"DotProducts", "aarch64", "neoverse-n1"}),
                         [](const auto& info) { return info.param.name; });

}  // namespace
}  // namespace frit::aot
