// Convolutions of square NHWC images with SAME padding, and their gradients. Names give the window
// and its stride, the input's shape, and the number of output channels.

#include <algorithm>
#include <cstdint>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/substitute.h"
#include "tests/benchmarks/kernels/contest.h"
#include "tests/benchmarks/kernels/onednn.h"

namespace frit {
namespace {

struct ConvolutionCase {
  int64_t window, stride;
  int64_t batch, size, inputs, outputs;
  bool depthwise = false;
};

constexpr ConvolutionCase kInference[] = {
    {1, 1, 1, 56, 64, 256},        {1, 1, 1, 14, 1024, 256},     {1, 1, 1, 7, 512, 2048},
    {1, 1, 1, 112, 32, 16},        {3, 1, 1, 56, 64, 64},        {3, 1, 1, 14, 256, 256},
    {3, 1, 1, 7, 512, 512},        {3, 2, 1, 56, 128, 128},      {7, 2, 1, 224, 3, 64},
    {3, 2, 1, 224, 3, 32},         {3, 1, 1, 112, 32, 32, true}, {3, 2, 1, 56, 144, 144, true},
    {5, 1, 1, 14, 672, 672, true},
};

constexpr ConvolutionCase kTraining[] = {
    {3, 1, 16, 16, 64, 64}, {3, 2, 16, 32, 32, 64},       {1, 1, 16, 14, 256, 64},
    {3, 1, 16, 32, 3, 32},  {3, 1, 16, 28, 96, 96, true},
};

// The three arrays of a convolution. Each direction computes one of them from the other two.
class ConvolutionContests {
 public:
  explicit ConvolutionContests(const ConvolutionCase& c)
      : c_(c),
        output_size_((c.size + c.stride - 1) / c.stride),
        images_(UniformTensor({c.batch, c.size, c.size, c.inputs})),
        filter_(UniformTensor({c.window, c.window, c.inputs, c.depthwise ? 1 : c.outputs})),
        features_(UniformTensor({c.batch, output_size_, output_size_, c.outputs})) {}

  Contest Forward() const {
    const auto primitive = ForwardPrimitive(dnnl::prop_kind::forward_inference);
    return {.graph = Node("", "x, w"),
            .operands = {{"x", images_}, {"w", filter_, true}},
            .flops = Flops(),
            .onednn = OneDnnRival(primitive, {Images(DNNL_ARG_SRC), Filter(DNNL_ARG_WEIGHTS)},
                                  Features(DNNL_ARG_DST))};
  }

  Contest InputGradient() const {
    return {.graph = Sizes(images_) + Node("BackpropInput", "sizes, w, dy"),
            .operands = {{"w", filter_}, {"dy", features_}},
            .flops = Flops(),
            .onednn = OneDnnRival(BackwardPrimitive<dnnl::convolution_backward_data>(),
                                  {Filter(DNNL_ARG_WEIGHTS), Features(DNNL_ARG_DIFF_DST)},
                                  Images(DNNL_ARG_DIFF_SRC))};
  }

  Contest FilterGradient() const {
    return {.graph = Sizes(filter_) + Node("BackpropFilter", "x, sizes, dy"),
            .operands = {{"x", images_}, {"dy", features_}},
            .flops = Flops(),
            .onednn = OneDnnRival(BackwardPrimitive<dnnl::convolution_backward_weights>(),
                                  {Images(DNNL_ARG_SRC), Features(DNNL_ARG_DIFF_DST)},
                                  Filter(DNNL_ARG_DIFF_WEIGHTS))};
  }

 private:
  using Tag = dnnl::memory::format_tag;

  double Flops() const { return 2.0 * c_.batch * output_size_ * output_size_ * filter_.size(); }

  std::string Node(const char* suffix, const char* inputs) const {
    return absl::Substitute("y = $0$1($2) {strides: [1, $3, $3, 1], padding: 'SAME'}",
                            c_.depthwise ? "DepthwiseConv2dNative" : "Conv2D", suffix, inputs,
                            c_.stride);
  }
  static std::string Sizes(const Tensor& array) {
    return absl::StrCat("sizes = Const() {value: i32[4](", absl::StrJoin(array.shape(), ", "),
                        ")}\n");
  }

  OneDnnArgument Images(int role) const {
    return {role, OneDnnArray({c_.batch, c_.inputs, c_.size, c_.size}, Tag::nhwc), images_};
  }
  OneDnnArgument Features(int role) const {
    return {role, OneDnnArray({c_.batch, c_.outputs, output_size_, output_size_}, Tag::nhwc),
            features_};
  }
  OneDnnArgument Filter(int role) const {
    return {role,
            c_.depthwise ? OneDnnArray({c_.inputs, 1, 1, c_.window, c_.window}, Tag::hwigo)
                         : OneDnnArray({c_.outputs, c_.inputs, c_.window, c_.window}, Tag::hwio),
            filter_};
  }

  // All directions are described alike, but for what comes first.
  template <typename Direction, typename... First>
  typename Direction::desc Describe(First... first) const {
    const auto any = [](const OneDnnArgument& array) { return OneDnnArray(array.layout.dims()); };
    const int64_t padding =
        std::max<int64_t>(0, (output_size_ - 1) * c_.stride + c_.window - c_.size);
    const int64_t before = padding / 2, after = padding - before;
    return {first...,         dnnl::algorithm::convolution_auto,
            any(Images(0)),   any(Filter(0)),
            any(Features(0)), {c_.stride, c_.stride},
            {before, before}, {after, after}};
  }
  dnnl::convolution_forward::primitive_desc ForwardPrimitive(dnnl::prop_kind kind) const {
    return {Describe<dnnl::convolution_forward>(kind), OneDnnEngine()};
  }
  template <typename Direction>
  typename Direction::primitive_desc BackwardPrimitive() const {
    return {Describe<Direction>(), OneDnnEngine(),
            ForwardPrimitive(dnnl::prop_kind::forward_training)};
  }

  ConvolutionCase c_;
  int64_t output_size_;
  Tensor images_, filter_, features_;
};

void Register(const char* direction, Contest (ConvolutionContests::*make)() const,
              const ConvolutionCase& c) {
  RegisterContest(absl::Substitute("$0/$1$2x$2_s$3/$4x$5x$5x$6_to_$7", direction,
                                   c.depthwise ? "depthwise_" : "", c.window, c.stride, c.batch,
                                   c.size, c.inputs, c.outputs),
                  [make, &c] { return (ConvolutionContests(c).*make)(); });
}

[[maybe_unused]] const bool kRegistered = [] {
  for (const ConvolutionCase& c : kInference) Register("Conv", &ConvolutionContests::Forward, c);
  for (const ConvolutionCase& c : kTraining) {
    Register("ConvInputGradient", &ConvolutionContests::InputGradient, c);
  }
  for (const ConvolutionCase& c : kTraining) {
    Register("ConvFilterGradient", &ConvolutionContests::FilterGradient, c);
  }
  return true;
}();

}  // namespace
}  // namespace frit
