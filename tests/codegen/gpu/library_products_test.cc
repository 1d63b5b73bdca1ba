#include "codegen/backends/gpu/library_products.h"

#include "tests/codegen/gpu/gpu_fixture.h"
#include "tests/runtime/gpu/ptx_fixture.h"

namespace frit::ir {
namespace {

using enum DType;

std::optional<gpu::LibraryProduct> LibraryProductOf(Function function) {
  const Program program = ProgramFor(std::move(function));
  const PlanStep& step = MainPlan(program).waves[0][0];
  return gpu::FindLibraryProduct(program.kernels[step.kernel], step);
}

TEST(LibraryProductsTest, OnlyLargePlainProductsGo) {
  const auto product = [](int64_t rows, Value (*epilogue)(Value)) {
    return LibraryProductOf(
        FunctionOf({{kFloat16, {rows, 2048}}, {kFloat16, {2048, 2048}}},
                   [&](const Values& x) { return Values{epilogue(MatMul(x[0], x[1]))}; }));
  };
  EXPECT_TRUE(product(2048, [](Value x) { return x; }));
  EXPECT_FALSE(product(2048, Tanh));
  EXPECT_FALSE(product(64, [](Value x) { return x; }));
}

TEST(LibraryProductsTest, ViewsBecomePitchesAndOffsets) {
  const auto found =
      LibraryProductOf(BuildFunction({{3, 512, 640}, {3, 768, 512}}, [](const Values& x) {
        return Values{Dot(SliceAxis(x[0], 2, 128, 256), x[1], {0, 3, 1}, {0, 2, 3}, 3)};
      }));
  if (!found) GTEST_FAIL() << "the product stays with Frit";
  const MatrixProduct& product = found->product;
  EXPECT_EQ(Dims({product.batches, product.rows, product.columns, product.depth}),
            Dims({3, 256, 768, 512}));
  EXPECT_TRUE(product.lhs.is_transposed && product.rhs.is_transposed);
  EXPECT_EQ(Dims({product.lhs.pitch, product.lhs.batch_stride, found->lhs.offset}),
            Dims({640, 512 * 640, 4 * 128}));
}

TEST_F(GpuTest, ALargeProductIsCheckedOnceAndThenLeftToTheLibrary) {
  if (device_->matrix_library() == nullptr) GTEST_SKIP() << "cuBLASLt is not installed";
  const Function function = FunctionOf({{kFloat16, {1024, 512}}, {kFloat16, {512, 512}}},
                                       [](const Values& x) { return Values{MatMul(x[0], x[1])}; });
  ASSERT_OK_AND_ASSIGN(const auto executable, BuildExecutable({function.Clone()}, *backend_));
  ASSERT_OK_AND_ASSIGN(const auto first, Run(*executable, SmallIntegersFor(function)));
  EXPECT_TRUE(TensorsAgree(*Run(*executable, SmallIntegersFor(function)), first));
  EXPECT_EQ(device_->counters().library_calls, 2);
  EXPECT_EQ(device_->counters().kernel_launches, 1);
}

// The evaluator plays Frit's own kernel.
template <typename Fixture>
class SmallLibraryCalls : public Fixture {
 protected:
  // Gives how often that ran.
  int Multiply(DType dtype, bool lhs_is_transposed, bool rhs_is_transposed, int runs) {
    constexpr int64_t kRows = 24;
    constexpr int64_t kColumns = 40;
    constexpr int64_t kDepth = 16;
    const Function function = FunctionOf(
        {{dtype, lhs_is_transposed ? Shape{2, kDepth, kRows} : Shape{2, kRows, kDepth}},
         {dtype, rhs_is_transposed ? Shape{2, kColumns, kDepth} : Shape{2, kDepth, kColumns}}},
        [&](const Values& x) {
          return Values{Convert(Dot(x[0], x[1], lhs_is_transposed ? Dims{0, 3, 1} : Dims{0, 1, 3},
                                    rhs_is_transposed ? Dims{0, 2, 3} : Dims{0, 3, 2}, 3),
                                dtype)};
        });
    const std::vector<Tensor> factors = SmallIntegersFor(function);
    const Tensor expected = Evaluate(function, factors)->front();
    GpuDevice& gpu = *this->device_;
    const auto call =
        gpu.matrix_library()->Prepare({dtype,
                                       dtype,
                                       false,
                                       2,
                                       kRows,
                                       kColumns,
                                       kDepth,
                                       {lhs_is_transposed, factors[0].dim(2), kRows * kDepth},
                                       {rhs_is_transposed, factors[1].dim(2), kColumns * kDepth}});
    if (call == nullptr) return -1;
    const Tensor lhs = *TransferTo(gpu, factors[0]);
    const Tensor rhs = *TransferTo(gpu, factors[1]);
    int own_runs = 0;
    for (int run = 0; run < runs; ++run) {
      const Tensor result(dtype, expected.shape(), *gpu.Allocate(expected.byte_size()));
      EXPECT_OK(gpu.matrix_library()->Run(
          *call, gpu, {lhs.data(), rhs.data(), result.buffer()->data()}, [&] {
            ++own_runs;
            return gpu.stream().Copy(expected.buffer(), result.buffer(), expected.byte_size());
          }));
      EXPECT_TRUE(TensorsAgree(*TransferToHost(result), expected));
    }
    return own_runs;
  }
};

using MatrixLibraryTest = SmallLibraryCalls<GpuTest>;
using WrongMatrixLibraryTest = SmallLibraryCalls<OnTheDoubleTest>;

TEST_F(MatrixLibraryTest, EachKindIsCheckedOnce) {
  if (device_->matrix_library() == nullptr) GTEST_SKIP() << "cuBLASLt is not installed";
  for (const DType dtype : {kFloat16, kBFloat16, kFloat32, kFloat64}) {
    for (int layout = 0; layout < 4; ++layout)
      EXPECT_EQ(Multiply(dtype, layout % 2 != 0, layout / 2 != 0, 3), 1);
  }
}

TEST_F(WrongMatrixLibraryTest, AMismatchSwitchesItOffWithOneWarning) {
  const ScopedVariable wrong("FRIT_DOUBLE_WRONG_PRODUCTS", "1");
  testing::internal::CaptureStderr();
  EXPECT_EQ(Multiply(kFloat16, false, false, 3), 4);
  EXPECT_EQ(Multiply(kFloat32, true, false, 1), -1);
  EXPECT_THAT(testing::internal::GetCapturedStderr(),
              testing::MatchesRegex("frit: warning: Frit's own kernels replace cuBLASLt[^\n]*\n"));
  EXPECT_EQ(device_->counters().library_calls, 1);
}

TEST_F(OnTheDoubleTest, TheLibraryCanBeSwitchedOff) {
  const ScopedVariable off("FRIT_CUBLASLT", "off");
  EXPECT_EQ(device_->matrix_library(), nullptr);
}

}  // namespace
}  // namespace frit::ir
