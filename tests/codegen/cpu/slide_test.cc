// Depthwise and grouped convolutions of random geometry, and their gradients.

#include <gtest/gtest.h>

#include <cmath>

#include "codegen/backends/cpu/cpu_backend.h"
#include "codegen/backends/cpu/cpu_target.h"
#include "codegen/evaluator/evaluator.h"
#include "codegen/ir/text.h"
#include "runtime/device/cpu_device.h"
#include "tests/support/codegen/compiled_runner.h"
#include "tests/support/codegen/executables.h"
#include "tests/support/codegen/motifs.h"
#include "tests/support/codegen/tensor_checks.h"
#include "tests/support/status_matchers.h"

namespace frit::ir {
namespace {

using Values = std::vector<Value>;

// Compares with the evaluator, and gives the schedules of the kernels that slide.
std::vector<Schedule> CheckSlides(const std::vector<Shape>& shapes,
                                  const std::function<Value(const Values&)>& body,
                                  const std::function<void(Tensor& image)>& edit = nullptr) {
  const auto build = [&] {
    return BuildFunction(shapes, [&](const Values& x) { return Values{body(x)}; });
  };
  CpuDevice device(2);
  const auto backend = *CreateCpuBackend(device);
  const Function function = build();
  std::vector<Tensor> arguments = RandomArguments(function);
  if (edit) edit(arguments[0]);
  const auto results = CompiledOn(*backend)(function, arguments);
  EXPECT_OK(results);
  if (results.ok())
    EXPECT_TRUE(TensorsAgree(*results, *Evaluate(function, arguments), 2e-4)) << Print(function);
  const Program program = *Compile({build()}, HostCpuTarget());
  std::vector<Schedule> slides;
  for (const Kernel& kernel : program.kernels) {
    if (kernel.schedule.style == Schedule::Style::kSlide) slides.push_back(kernel.schedule);
  }
  return slides;
}

TEST(SlideTest, AgreesWithTheEvaluatorOnAnyWindow) {
  constexpr size_t kCases = 64;
  Random random(1);
  size_t forward = 0;
  size_t backward = 0;
  for (size_t i = 0; i < kCases; ++i) {
    const int64_t outputs = i % 2 == 0 ? 1 : random.Among({2, 3, 4, 8, 16});  // Of each group.
    const int64_t inputs = i % 2 == 0 ? 1 : random.Among({1, 2, 3, 4, 8});
    const int64_t groups =
        (i % 4 < 2 ? 8 * random.Between(1, 12) : random.Between(8, 70)) / outputs +
        (outputs > 1 ? 2 : 0);
    Shape image = {random.Between(1, 2)};
    Shape result = image;
    Window window;
    for (const int64_t longest : {9, i % 8 == 0 ? 430 : 23}) {
      const int64_t size = random.Between(2, 5);
      const int64_t stride = random.Between(1, 3);
      window.sizes.push_back(size);
      window.strides.push_back(stride);
      window.dilations.push_back(1);
      window.low.push_back(random.Between(0, size - 1));
      window.high.push_back(random.Between(0, size - 1));
      image.push_back(random.Between(size, longest));
      result.push_back((image.back() + window.low.back() + window.high.back() - size) / stride + 1);
    }
    image.push_back(groups * inputs);
    result.push_back(groups * outputs);
    const Shape filter = {window.sizes[0], window.sizes[1], inputs, result.back()};
    const ConvAttrs attrs{window, groups};
    const auto layer = [&](const Values& x) { return Max(Conv(x[0], x[1], attrs), 0) + x[2]; };
    const auto by_filter = [&](const Values& x) {
      return ConvFilterGrad(x[0], x[1], filter, attrs);
    };
    forward += CheckSlides({image, filter, result}, layer).size();
    backward += CheckSlides({image, result}, by_filter).size();
  }
  EXPECT_GT(forward, kCases / 8);
  EXPECT_GT(backward, kCases / 16);
}

TEST(SlideTest, AnInfinityAtEitherEndOfARowReachesOnlyItsOwnTaps) {
  const auto by_filter = [](const Values& x) {
    const Window window{{3, 3}, {1, 1}, {1, 1}, {0, 0}, {0, 0}};
    return ConvFilterGrad(x[0], x[1], {3, 3, 1, 16}, {window, 16});
  };
  const auto edit = [](Tensor& image) {
    const std::span<float> elements = image.mutable_elements<float>();
    elements.front() = elements.back() = INFINITY;
  };
  EXPECT_EQ(CheckSlides({{1, 3, 20, 16}, {1, 1, 18, 16}}, by_filter, edit).size(), 1);
}

TEST(SlideTest, FetchesAheadInALargeImage) {
  const auto layer = [](const Values& x) { return SameConv(x[0], x[1], 1, 64); };
  const std::vector<Schedule> slides = CheckSlides({{6, 96, 96, 64}, {3, 3, 1, 64}}, layer);
  ASSERT_EQ(slides.size(), 1);
  EXPECT_TRUE(slides[0].cpu().streams);
}

}  // namespace
}  // namespace frit::ir
