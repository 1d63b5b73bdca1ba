// What can be told of GPU code without running it.

#include <array>

#include "codegen/backends/gpu/gpu_compiler.h"
#include "codegen/backends/gpu/ptxas.h"
#include "tests/codegen/gpu/gpu_fixture.h"
#include "tests/support/codegen/fuzz_options.h"
#include "tests/support/codegen/inner_loops.h"

namespace frit::ir {
namespace {

TEST(InnerLoopTest, CountsTheLoopAndNotWhatSurroundsIt) {
  const InnerLoop loop = InnerLoopOf(R"(
      div.u32 %r1, %r2, %r3;
      bra.uni $head;
    $latch:
      rem.s64 %rd1, %rd2, %rd3;
      @%p1 bra $end;
    $head:  // A comment.
      ld.global.v4.b32 {%r1, %r2, %r3, %r4}, [%rd1];
      cp.async.cg.shared.global [%r1], [%rd1], 16, %r2;
      bra.uni $latch;
    $end:
      ret;)");
  EXPECT_EQ(Dims({loop.instructions, loop.integer_divisions, loop.branches, loop.global_bytes}),
            Dims({5, 1, 2, 32}));
}

TEST(InnerLoopTest, NoDepthLoopOfAProductOrAConvolutionDivides) {
  const Target target = *NamedGpuTarget("sm_90");
  for (const GpuKernelKind& kind : GpuKernelKinds()) {
    if (!kind.multiplies_matrices) continue;
    int products = 0;
    for (const Kernel& kernel : ProgramFor(kind.Build(), target).kernels) {
      ASSERT_OK_AND_ASSIGN(const std::string ptx, gpu::CompileKernel(kernel, target, {}));
      const InnerLoop loop = InnerLoopOf(ptx);
      if (loop.matrix_products + loop.multiply_adds == 0) continue;
      ++products;
      EXPECT_EQ(loop.integer_divisions, 0) << kind.name;
    }
    EXPECT_GT(products, 0) << kind.name;
  }
}

class AssemblingTest : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override {
    if (!ptxas_.ok()) GTEST_SKIP() << ptxas_.status().message();
    if (target_.processor == "sm_100" && ptxas_->version() < 12080)
      GTEST_SKIP() << "ptxas is too old";
  }

  void ExpectWithinLimits(const Program& program) {
    constexpr int64_t kRegistersOfABlock = 1 << 16;
    // A program that is planned for one card is to load on the smallest of its family too.
    const int64_t most_shared_bytes = NamedGpuTarget("sm_86")->l1_bytes;
    for (const Kernel& kernel : program.kernels) {
      SCOPED_TRACE(KernelText(kernel));
      ASSERT_OK_AND_ASSIGN(const std::string ptx, gpu::CompileKernel(kernel, target_, {}));
      ASSERT_OK_AND_ASSIGN(const Cubin cubin, ptxas_->Assemble(ptx, target_));
      EXPECT_LE(cubin.shared_bytes + *gpu::SharedBytesOf(ptx), most_shared_bytes);
      EXPECT_LE(cubin.registers * kernel.schedule.gpu().block_threads, kRegistersOfABlock);
    }
  }

  const absl::StatusOr<Ptxas> ptxas_ = Ptxas::Find();
  const Target target_ = *NamedGpuTarget(GetParam());
};

Value MeanOfPositives(Value x, Opcode function) {
  return Convert(ReduceSum(Elementwise(function, {x}), {0}), DType::kFloat32) /
         Convert(ReduceSum(Convert(Gt(x, 0), DType::kInt32), {0}), DType::kFloat32);
}

constexpr std::array kFunctions = {Opcode::kAbs,  Opcode::kExp,   Opcode::kTanh,
                                   Opcode::kSqrt, Opcode::kFloor, Opcode::kLogistic};

TEST_P(AssemblingTest, ABatchNeedsOnlyItsLargestMembersSharedMemory) {
  const auto means = [&](size_t count) {
    return ProgramFor(
        FunctionOf(std::vector<Type>(count, {DType::kFloat16, {32, 16384}}),
                   [](const Values& x) {
                     Values results;
                     for (const Value array : x)
                       results.push_back(MeanOfPositives(array, kFunctions[results.size()]));
                     return results;
                   }),
        target_);
  };
  const auto shared_bytes = [&](const Program& program) {
    return *gpu::SharedBytesOf(*gpu::CompileKernel(program.kernels[0], target_, {}));
  };
  const Program six = means(6);
  ASSERT_EQ(six.kernels[0].members.size(), 6);
  EXPECT_GT(shared_bytes(six), 0);
  EXPECT_EQ(shared_bytes(six), shared_bytes(means(1)));
  ExpectWithinLimits(six);
}

// Independent work of any kind and of realistic sizes, whose small kernels share launches.
Function RandomBatch(uint64_t seed) {
  Random random(seed);
  Function function;
  const auto extent = [&](int most_bits) {
    const int64_t power = int64_t{1} << random.Between(3, most_bits);
    return random.OneIn(3) ? random.Between(power / 2, power) : power;
  };
  const auto dtype =
      random.Among({DType::kFloat16, DType::kBFloat16, DType::kFloat32, DType::kFloat64});
  const auto array = [&](const Shape& shape) { return Parameter(function, {dtype, shape}); };
  const auto any_work = [&](Value x) {
    switch (random.Between(0, 11)) {
      case 0: return MatMul(x, array({x.dim(1), extent(12)}));
      case 1: {
        const Value images = array({extent(5), extent(6), 28, extent(8)});
        return SameConv(images, array({3, 3, images.dim(3), extent(8)}), random.Between(1, 2));
      }
      case 2: {
        const Value heads = array({4, extent(10), extent(7)});
        const Value weights = Softmax(Dot(heads, array(heads.shape()), {0, 1, 3}, {0, 2, 3}, 3));
        return Dot(Convert(weights, dtype), array(heads.shape()), {0, 1, 3}, {0, 3, 2}, 3);
      }
      case 3: return Largest(x, random.Between(1, Least(x.dim(1), 100)));
      case 4:
        return Scatter(array({extent(14), x.dim(0)}), Convert(array({x.dim(1)}), DType::kInt32),
                       Transpose(x, {1, 0}), Opcode::kAdd);
      case 5: return Transpose(x, {1, 0}) + Transpose(array(x.shape()), {1, 0});
      case 6: return Softmax(x);
      case 7: return Normalize(x);
      default: return MeanOfPositives(x, kFunctions[random.Between(0, kFunctions.size() - 1)]);
    }
  };
  for (int64_t left = random.Between(2, 7); left > 0; --left) {
    const int64_t rows = extent(8);
    function.AddResult(any_work(array({rows, extent(15)})).get());
  }
  return function;
}

TEST_P(AssemblingTest, RandomBatchesAndShapesStayWithinTheHardwaresLimits) {
  const FuzzOptions options(4);
  for (int64_t seed = options.first_seed; seed < options.end_seed; ++seed) {
    SCOPED_TRACE(absl::StrCat("seed ", seed));
    // Each architecture gets programs of its own.
    ExpectWithinLimits(ProgramFor(
        RandomBatch(seed * 1000 + target_.processor.size() + target_.processor[3]), target_));
  }
}

INSTANTIATE_TEST_SUITE_P(All, AssemblingTest, testing::Values("sm_80", "sm_90", "sm_100"),
                         [](const auto& info) { return info.param; });

}  // namespace
}  // namespace frit::ir
