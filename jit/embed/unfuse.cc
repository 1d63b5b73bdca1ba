#include "jit/embed/unfuse.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <numbers>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"

namespace frit {
namespace {

using Integers = std::vector<int64_t>;
using NameList = std::vector<std::string>;

// Each fused product, and the op that it starts with.
const std::map<std::string, std::string>& Products() {
  static const auto* const kProducts = new std::map<std::string, std::string>{
      {"_FusedMatMul", "MatMul"},
      {"_FusedConv2D", "Conv2D"},
      {"_FusedConv3D", "Conv3D"},
      {"_FusedDepthwiseConv2dNative", "DepthwiseConv2dNative"},
      {"_MklFusedBatchMatMulV2", "BatchMatMulV2"}};
  return *kProducts;
}

// Builds the nodes that stand for one.
class Unfuser {
 public:
  Unfuser(Graph& graph, const Node& fused, DType dtype)
      : graph_(graph), fused_(fused), dtype_(dtype) {}

  // Its node is null if the fusion is unknown. What was built is then to be removed.
  Output Build() {
    const std::string& op = fused_.op;
    Output x;
    if (Products().contains(op)) {
      x = Product(Products().at(op));
    } else if (op == "_MklLayerNorm") {
      x = Normalize({-1});
    } else if (op == "_MklFusedInstanceNorm") {
      x = Normalize(Attr<Integers>("reduction_axes", {}));
    } else {
      x = Then(op, Start());
    }
    for (const std::string& step : Attr<NameList>("fused_ops", {})) {
      if (x.node != nullptr) x = Then(step, x);
    }
    return taken_ == fused_.inputs.size() ? x : Output();
  }

 private:
  template <typename T>
  T Attr(const char* name, const T& otherwise) const {
    const T* value = fused_.FindAttr<T>(name);
    return value != nullptr ? *value : otherwise;
  }

  Output Take() { return fused_.inputs[std::min(taken_++, fused_.inputs.size() - 1)]; }

  Output Add(const std::string& op, std::vector<Output> inputs, AttrMap attrs = {}) {
    if (op != "Const") attrs.try_emplace("T", dtype_);
    Node* node =
        graph_.AddNode(absl::StrCat(fused_.name, "/", op), op, std::move(inputs), std::move(attrs));
    node->device = fused_.device;
    if (first_ == nullptr) {
      first_ = node;
      node->control_inputs = fused_.control_inputs;
    }
    return {node, 0};
  }

  Output Start() { return Add("Identity", {Take()}); }

  // The control edge puts it in the loop and branch of the others.
  Output Literal(Tensor value) {
    const DType dtype = value.dtype();
    const Output literal = Add("Const", {}, {{"dtype", dtype}, {"value", std::move(value)}});
    literal.node->control_inputs = {first_};
    return literal;
  }

  Output Number(double value) { return Literal(Tensor::FromDoubles(dtype_, {}, {&value, 1})); }
  Output List(const Integers& values, const Shape& shape = {}) {
    return Literal(Tensor::FromIntegers(DType::kInt32,
                                        shape.empty() ? Shape{std::ssize(values)} : shape, values));
  }
  Output Plus(Output a, Output b) { return Add("AddV2", {a, b}); }
  Output Times(Output a, Output b) { return Add("Mul", {a, b}); }
  Output Reshape(Output x, const Integers& shape) {
    const Output extents = List(shape);
    // The remapper fuses no product that a control edge leaves.
    extents.node->control_inputs = {x.node};
    return Add("Reshape", {x, extents}, {{"Tshape", DType::kInt32}});
  }

  Output Product(const std::string& op) {
    if (!Attr<std::string>("data_format", "NHWC").ends_with("WC") ||
        Attr<std::string>("filter_format", "HWIO") != "HWIO") {
      return {};
    }
    AttrMap attrs;
    for (const char* name : {"transpose_a", "transpose_b", "adj_x", "adj_y", "strides", "padding",
                             "explicit_paddings", "data_format", "dilations"}) {
      if (const auto found = fused_.attrs.find(name); found != fused_.attrs.end())
        attrs.insert(*found);
    }
    const Integers padding = Attr<Integers>("padding_list", {});
    if (padding.size() % 2 != 0) return {};
    const Output x = padding.empty()
                         ? Take()
                         : Add("Pad", {Start(), List(padding, {std::ssize(padding) / 2, 2})},
                               {{"Tpaddings", DType::kInt32}});
    return Add(op, {x, Take()}, std::move(attrs));
  }

  Output Normalize(const Integers& axes) {
    if (axes.empty()) return {};
    const Output x = Start();
    const Output listed = List(axes);
    const AttrMap keeps = {{"keep_dims", true}, {"Tidx", DType::kInt32}};
    const Output centred = Add("Sub", {x, Add("Mean", {x, listed}, keeps)});
    const Output variance = Add("Mean", {Add("Square", {centred}), listed}, keeps);
    const Output scale = Add("Rsqrt", {Plus(variance, Number(Attr("epsilon", 1e-3F)))});

    // With the channels first, it reduces all the axes after them.
    Integers of_channels(axes[0] == 2 ? axes.size() + 1 : 1, 1);
    of_channels[0] = -1;
    const Output scaled = Times(Times(centred, scale), Reshape(Take(), of_channels));
    return Plus(scaled, Reshape(Take(), of_channels));
  }

  Output Gelu(Output x, Output odd) { return Times(Times(x, Number(0.5)), Plus(odd, Number(1))); }

  Output Then(const std::string& step, Output x) {
    constexpr std::array kPlain = {"Relu", "Relu6", "Elu", "Tanh", "Sigmoid"};
    if (std::ranges::count(kPlain, step) > 0) return Add(step, {x});
    if (step == "LeakyRelu") return Add(step, {x}, {{"alpha", Attr("leakyrelu_alpha", 0.2F)}});
    // The remapper also takes a sum with a shape such as [1, 1, 1, 64] for a bias.
    if (step == "BiasAdd")
      return Add(step, {x, Reshape(Take(), {-1})}, {{"data_format", std::string("NHWC")}});
    if (step == "Add") return Plus(x, Take());
    if (step == "Mul") return Times(x, Take());
    if (step == "FusedBatchNorm" && dtype_ == DType::kFloat32) {
      return Add("FusedBatchNorm", {x, Take(), Take(), Take(), Take()},
                 {{"epsilon", Attr("epsilon", 1e-4F)},
                  {"is_training", false},
                  {"data_format", std::string("NHWC")}});
    }
    if (step == "_MklSwish") return Times(x, Add("Sigmoid", {x}));
    if (step == "_MklFusedMish") return Times(x, Add("Tanh", {Add("Softplus", {x})}));
    if (step == "_FusedHardSwish") {
      return Times(x, Times(Add("Relu6", {Plus(x, Number(3))}), Number(1.0 / 6)));
    }
    if (step == "GeluExact")
      return Gelu(x, Add("Erf", {Times(x, Number(std::numbers::sqrt2 / 2))}));
    if (step != "GeluApproximate") return {};
    const Output cubic = Plus(x, Times(Times(Add("Square", {x}), x), Number(0.044715)));
    return Gelu(x, Add("Tanh", {Times(cubic, Number(std::sqrt(2 / std::numbers::pi)))}));
  }

  Graph& graph_;
  const Node& fused_;
  const DType dtype_;
  size_t taken_ = 0;
  Node* first_ = nullptr;
};

}  // namespace

void Unfuse(Graph& graph, absl::FunctionRef<bool(const Node&)> chosen) {
  std::vector<bool> is_spare(graph.size());
  for (int id = 0, size = graph.size(); id < size; ++id) {
    Node& node = *graph.nodes()[id];
    if (!Products().contains(node.op) && !node.op.starts_with("_Mkl")) continue;
    const DType* dtype = node.FindAttr<DType>("T");
    if (dtype == nullptr || !IsFloat(*dtype) || node.inputs.empty() || !chosen(node)) continue;

    const Node* last = Unfuser(graph, node, *dtype).Build().node;
    is_spare.resize(graph.size(), last == nullptr);
    if (last == nullptr) continue;
    node.Become(last->op, last->attrs);
    node.inputs = last->inputs;
    is_spare[last->id] = true;
  }
  if (std::ranges::count(is_spare, true) > 0) graph.RemoveNodes(is_spare);
}

}  // namespace frit
