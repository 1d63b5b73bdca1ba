// The front end against stock JAX's answers, on the evaluator and compiled.

#include <gmock/gmock.h>

#include "codegen/backends/backends.h"
#include "codegen/evaluator/evaluator.h"
#include "codegen/from_stablehlo/lower_artifact.h"
#include "runtime/device/cpu_device.h"
#include "tests/support/codegen/compiled_runner.h"
#include "tests/support/codegen/recorded_modules.h"
#include "tests/support/codegen/tensor_checks.h"
#include "tests/support/status_matchers.h"

namespace frit::stablehlo {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::Field;
using ::testing::HasSubstr;

std::vector<std::string> Runnable() {
  std::vector<std::string> names;
  for (const auto& [name, module] : RecordedModules()) {
    if (!name.starts_with("declined")) names.push_back(name);
  }
  return names;
}

LoweredArtifact Lower(const std::string& name, const LoweringOptions& options = {}) {
  return LowerArtifact(*RecordedModules().at(name).artifact, options).value();
}

std::vector<Opcode> OpcodesOf(const std::string& name) {
  std::vector<Opcode> opcodes;
  const LoweredArtifact lowered = Lower(name);
  for (const Instruction* op : lowered.module.function.instructions())
    opcodes.push_back(op->opcode);
  return opcodes;
}

class RecordedModuleTest : public testing::TestWithParam<std::string> {
 protected:
  static void ExpectJaxsAnswers(const Runner& run) {
    const RecordedModule& recorded = RecordedModules().at(GetParam());
    const LoweredArtifact lowered = Lower(GetParam());
    ASSERT_OK(lowered.status());
    ASSERT_OK_AND_ASSIGN(const auto results,
                         run(lowered.module.function, AsStored(recorded.Inputs())));
    const std::vector<Tensor> expected = AsStored(recorded.Outputs());
    ASSERT_EQ(results.size(), expected.size());
    for (size_t i = 0; i < results.size(); ++i) {
      const double tolerance = IsFloat(results[i].dtype()) ? Epsilon(results[i].dtype()) : 0;
      const int roundings = ByteWidth(results[i].dtype()) == 2 ? 1 : 64;
      EXPECT_TRUE(TensorsAgree(results[i], expected[i], roundings * tolerance)) << "result " << i;
    }
  }
};

TEST_P(RecordedModuleTest, EvaluatesAsJaxDoes) {
  ExpectJaxsAnswers([](const Function& function, std::span<const Tensor> arguments) {
    return Evaluate(function, arguments);
  });
}

TEST_P(RecordedModuleTest, RunsCompiledAsJaxDoes) {
  static CpuDevice device(2);
  static const std::unique_ptr<Backend> kBackend = *CreateCpuBackend(device);
  static const Runner kRunner = CompiledOn(*kBackend);
  ExpectJaxsAnswers(kRunner);
}

INSTANTIATE_TEST_SUITE_P(, RecordedModuleTest, testing::ValuesIn(Runnable()),
                         [](const auto& info) { return info.param; });

TEST(RecoveryTest, ThreefrysLoopIsUnrolled) {
  EXPECT_THAT(OpcodesOf("threefry"), Contains(Opcode::kWhile).Times(0));
}

TEST(RecoveryTest, SettingASliceIsAnUpdateInPlace) {
  const std::vector<Opcode> opcodes = OpcodesOf("update_of_a_slice");
  EXPECT_THAT(opcodes, Contains(Opcode::kDynamicUpdateSlice).Times(1));
  EXPECT_THAT(opcodes, Contains(Opcode::kScatter).Times(1));  // The strided one.
}

TEST(RecoveryTest, CumsumIsAScan) {
  const std::vector<Opcode> opcodes = OpcodesOf("running_totals");
  EXPECT_THAT(opcodes, Contains(Opcode::kScan));
  EXPECT_THAT(opcodes, Contains(Opcode::kReduceWindow).Times(0));
}

TEST(RecoveryTest, ConvolutionGradientsAreTheirOwnOps) {
  const std::vector<Opcode> opcodes = OpcodesOf("convolution_gradients");
  EXPECT_THAT(opcodes, Contains(Opcode::kConv).Times(1));
  EXPECT_THAT(opcodes, Contains(Opcode::kConvInputGrad).Times(1));
  EXPECT_THAT(opcodes, Contains(Opcode::kConvFilterGrad).Times(1));
}

TEST(RecoveryTest, DonationsAreUpdates) {
  const std::vector<Module::Update> updates = Lower("donated_swap").module.updates;
  EXPECT_THAT(updates, ElementsAre(Field(&Module::Update::parameter, 0),
                                   Field(&Module::Update::parameter, 1)));
}

TEST(DecliningTest, NamesEveryOpThatFritLacks) {
  const LoweredArtifact lowered = Lower("declined_fft");
  EXPECT_THAT(lowered.declined, ElementsAre(Field(&Declined::reason, HasSubstr("fft_v1")),
                                            Field(&Declined::reason, HasSubstr("lapack_ssyevd"))));
  EXPECT_THAT(lowered.status(), FailsWith(absl::StatusCode::kUnimplemented, "(fft)"));
}

TEST(DecliningTest, NamesTheMakerAndTheUserOfATypeThatFritLacks) {
  const auto lacks_type = Field(&Declined::reason, HasSubstr("type"));
  EXPECT_THAT(Lower("declined_type").declined, ElementsAre(lacks_type, lacks_type));
}

TEST(DecliningTest, LeavesWhatIsSlowToAnAlternative) {
  EXPECT_OK(Lower("slow_reduction").status());
  EXPECT_THAT(Lower("slow_reduction", {.has_alternative = true}).status(),
              FailsWith(absl::StatusCode::kUnimplemented, "would not be faster"));
}

TEST(DecliningTest, LeavesALoopOnSmallValuesToAnAlternative) {
  EXPECT_THAT(Lower("loops_and_branches", {.has_alternative = true}).status(),
              FailsWith(absl::StatusCode::kUnimplemented, "(while): Frit would not be faster"));
}

}  // namespace
}  // namespace frit::stablehlo
