// The generated math functions, on 262,144 elements. Their ceiling is the speed of a copy.

#include <cstdint>
#include <optional>

#include "absl/strings/str_cat.h"
#include "tests/benchmarks/kernels/contest.h"
#include "tests/benchmarks/kernels/onednn.h"

namespace frit {
namespace {

constexpr int64_t kElements = 1 << 18;
constexpr float kLargest = 8;

struct MathCase {
  const char* name;
  const char* graph;
  std::optional<dnnl::algorithm> onednn;
  float least = -kLargest;
};

constexpr MathCase kCases[] = {
    {"exp", "y = Exp(x)", dnnl::algorithm::eltwise_exp},
    {"log", "y = Log(x)", dnnl::algorithm::eltwise_log, 0.01F},
    {"tanh", "y = Tanh(x)", dnnl::algorithm::eltwise_tanh},
    {"logistic", "y = Sigmoid(x)", dnnl::algorithm::eltwise_logistic},
    {"softplus", "y = Softplus(x)", dnnl::algorithm::eltwise_soft_relu},
    {"sqrt", "y = Sqrt(x)", dnnl::algorithm::eltwise_sqrt, 0.01F},
    {"gelu", R"(
         half = Const() {value: f32[](0.5)}
         factor = Const() {value: f32[](-0.70710678)}
         scaled = Mul(x, factor)
         tail = Erfc(scaled)
         halved = Mul(x, half)
         y = Mul(halved, tail))",
     dnnl::algorithm::eltwise_gelu_erf},
    {"erf", "y = Erf(x)"},
    {"sin", "y = Sin(x)"},
    {"atan", "y = Atan(x)"},
    {"pow", "y = Pow(x, x)", std::nullopt, 0.01F},
};

Contest MakeContest(const MathCase& c) {
  const Tensor x = UniformTensor({kElements}, c.least, kLargest);
  Contest contest{.graph = c.graph, .operands = {{"x", x}}};
  if (c.onednn) {
    const dnnl::memory::desc layout = OneDnnArray({kElements}, dnnl::memory::format_tag::a);
    const dnnl::eltwise_forward::primitive_desc primitive(
        {dnnl::prop_kind::forward_inference, *c.onednn, layout}, OneDnnEngine());
    contest.onednn = OneDnnRival(primitive, {{DNNL_ARG_SRC, layout, x}}, {DNNL_ARG_DST, layout});
  }
  return contest;
}

[[maybe_unused]] const bool kRegistered = [] {
  for (const MathCase& c : kCases) {
    RegisterContest(absl::StrCat("Math/", c.name), [&c] { return MakeContest(c); });
  }
  return true;
}();

}  // namespace
}  // namespace frit
