#include "codegen/backends/gpu/ptxas.h"

#include <filesystem>
#include <fstream>

#include "tests/codegen/llvm/map_kernel.h"
#include "tests/runtime/gpu/ptx_fixture.h"

namespace frit {
namespace {

using absl::StatusCode;

TEST(GpuTargetTest, NewGpusTakeTheLatestArchitectureAndOldOnesAreRefused) {
  EXPECT_EQ(GpuTargetFor(90)->processor, "sm_90");
  EXPECT_EQ(GpuTargetFor(150)->processor, "sm_121");
  EXPECT_THAT(GpuTargetFor(75), FailsWith(StatusCode::kUnavailable, "capability 7.5"));
  EXPECT_THAT(NamedGpuTarget("sm_9"), FailsWith(StatusCode::kInvalidArgument, "sm_80, sm_86"));
}

TEST(GpuTargetTest, LlvmKnowsEveryArchitecture) {
  for (const int capability : {80, 86, 87, 89, 90, 100, 103, 110, 120, 121}) {
    const MapKernel kernel{ir::Opcode::kNeg, DType::kFloat32, {DType::kFloat32}};
    ASSERT_OK_AND_ASSIGN(const std::string ptx, kernel.Compile(*GpuTargetFor(capability), {}));
    EXPECT_THAT(ptx, testing::HasSubstr(absl::StrCat(".target sm_", capability)));
  }
}

TEST(FindPtxasTest, MissingAndOldAssemblersAreNamed) {
  const std::string path = absl::StrCat(testing::TempDir(), "old_ptxas_", getpid());
  EXPECT_THAT(Ptxas::At(path), FailsWith(StatusCode::kNotFound, path));
  std::ofstream(path) << "#!/bin/sh\necho 'Cuda compilation tools, release 11.8, V11.8.89'\n";
  std::filesystem::permissions(path, std::filesystem::perms::owner_all);
  const ScopedVariable chosen("FRIT_PTXAS", path);
  EXPECT_THAT(Ptxas::Find(), FailsWith(StatusCode::kNotFound, "CUDA 11.8, which is too old"));
  std::filesystem::remove(path);
}

class PtxasTest : public PtxFixture {
 protected:
  void SetUp() override {
    if (!ptxas_.ok()) GTEST_SKIP() << ptxas_.status();
  }

  const absl::StatusOr<Ptxas> ptxas_ = Ptxas::Find();
};

TEST_F(PtxasTest, ReportsResourcesAndErrors) {
  const Target target = *NamedGpuTarget("sm_90");
  ASSERT_OK_AND_ASSIGN(
      const Cubin cubin,
      ptxas_->Assemble(Kernel("st.shared.b32 [%mine], %x; bar.sync 0; ld.shared.b32 %x, [tile];"),
                       target));
  EXPECT_TRUE(cubin.bytes.starts_with("\177ELF"));
  EXPECT_GT(cubin.registers, 2);
  EXPECT_EQ(cubin.shared_bytes, 512);
  EXPECT_EQ(cubin.spill_bytes, 0);
  EXPECT_THAT(ptxas_->Assemble(Kernel("frob.b32 %x;"), target),
              FailsWith(StatusCode::kInternal, "frob"));
}

TEST_F(PtxasTest, MathFunctionsAssembleWithoutAStack) {
  using enum ir::Opcode;
  for (const char* architecture : {"sm_80", "sm_90", "sm_100"}) {
    if (architecture == std::string("sm_100") && ptxas_->version() < 12080) continue;
    const Target target = *NamedGpuTarget(architecture);
    for (const DType dtype : {DType::kFloat16, DType::kFloat64}) {
      for (const ir::Opcode opcode : {kRsqrt, kLogistic, kErfc, kTan, kPow, kRem}) {
        ASSERT_OK_AND_ASSIGN(const std::string ptx,
                             MapKernel({opcode, dtype, {dtype, dtype}, 4}).Compile(target, {}));
        ASSERT_OK_AND_ASSIGN(const Cubin cubin, ptxas_->Assemble(ptx, target));
        EXPECT_EQ(cubin.stack_bytes, 0) << ir::OpcodeName(opcode) << " " << architecture;
      }
    }
  }
}

}  // namespace
}  // namespace frit
