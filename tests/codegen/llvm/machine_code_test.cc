#include "codegen/backends/llvm/machine_code.h"

#include <map>
#include <thread>

#include "llvm/AsmParser/Parser.h"
#include "llvm/Support/SourceMgr.h"
#include "tests/codegen/llvm/map_kernel.h"
#include "tests/support/status_matchers.h"

namespace frit {
namespace {

using absl::StatusCode;
using testing::HasSubstr;
using testing::Not;

class MachineCodeTest : public testing::Test {
 protected:
  absl::StatusOr<std::string> Compile(const char* text, const Target& target) {
    llvm::LLVMContext context;
    FRIT_ASSIGN_OR_RETURN(const auto module, CreateModule(context, target));
    llvm::SMDiagnostic diagnostic;
    if (llvm::parseAssemblyInto({text, "test"}, module.get(), nullptr, diagnostic)) {
      return InvalidArgument(diagnostic.getMessage().str());
    }
    return EmitMachineCode(
        *module, target, "k",
        [&](const std::string& name, const std::string& contents) { dumps_[name] = contents; });
  }

  std::map<std::string, std::string> dumps_;
};

constexpr const char* kMultiplyAdd = R"(
  define void @f(ptr %p) {
    %x = load <16 x float>, ptr %p
    %square = fmul <16 x float> %x, %x
    %sum = fadd <16 x float> %square, %x
    store <16 x float> %sum, ptr %p
    ret void
  })";

TEST_F(MachineCodeTest, Avx512UsesWholeRegistersAndDoesNotContract) {
  ASSERT_OK(Compile(kMultiplyAdd, *NamedCpuTarget("skylake-avx512")));
  EXPECT_THAT(dumps_["k.ll"], HasSubstr("fmul"));
  EXPECT_THAT(dumps_["k.s"], HasSubstr("vmulps\t%zmm"));
  EXPECT_THAT(dumps_["k.s"], Not(HasSubstr("ymm")));
}

TEST_F(MachineCodeTest, NeonDoesNotContract) {
  ASSERT_OK(Compile(kMultiplyAdd, *NamedCpuTarget("neoverse-n1")));
  EXPECT_THAT(dumps_["k.s"], HasSubstr("fmul"));
  EXPECT_THAT(dumps_["k.s"], Not(HasSubstr("fmla")));
}

TEST_F(MachineCodeTest, MalformedModuleIsAnErrorAndIsDumped) {
  EXPECT_THAT(Compile("define i32 @f() { %a = add i32 %b, 1  %b = add i32 %a, 1  ret i32 %b }",
                      HostCpuTarget()),
              FailsWith(StatusCode::kInternal, "malformed module"));
  EXPECT_THAT(dumps_["k.ll"], HasSubstr("add i32"));
}

TEST_F(MachineCodeTest, FatalErrorOfLlvmIsAStatusAndTheNextModuleCompiles) {
  constexpr const char* kForeignIntrinsic = R"(
    define i32 @f() {
      %id = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
      ret i32 %id
    })";
  EXPECT_THAT(Compile(kForeignIntrinsic, HostCpuTarget()),
              FailsWith(StatusCode::kInternal, "Cannot select"));
  EXPECT_OK(Compile(kMultiplyAdd, HostCpuTarget()));
}

TEST_F(MachineCodeTest, UnknownTargetIsRefused) {
  Target target = HostCpuTarget();
  target.processor = "z80";
  EXPECT_THAT(Compile(kMultiplyAdd, target), FailsWith(StatusCode::kInvalidArgument, "'z80'"));
  target.triple = "riscv64-unknown-linux-gnu";
  EXPECT_THAT(Compile(kMultiplyAdd, target), FailsWith(StatusCode::kInvalidArgument, "riscv64"));
}

TEST_F(MachineCodeTest, ThreadsCompileTheSameBytesAndLoadThemAtOnce) {
  const MapKernel kernel{ir::Opcode::kSin, DType::kFloat32, {DType::kFloat32}, 8};
  ASSERT_OK_AND_ASSIGN(const std::string expected, kernel.Compile(HostCpuTarget(), {}));
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (int i = 0; i < 4; ++i) {
    threads.emplace_back([&] {
      ASSERT_OK_AND_ASSIGN(const std::string code, kernel.Compile(HostCpuTarget(), {}));
      EXPECT_EQ(code, expected);
      for (int load = 0; load < 50; ++load) EXPECT_OK(LoadObject(code, "map"));
    });
  }
}

}  // namespace
}  // namespace frit
