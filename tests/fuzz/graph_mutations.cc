// Changes one thing in a graph: an edge, an op, an attribute, a shape or a value.

#include <array>
#include <cmath>
#include <random>

#include "jit/session/builtin_ops.h"
#include "runtime/base/limits.h"
#include "runtime/formats/graph_def.h"
#include "tests/fuzz/targets.h"

namespace frit {
namespace {

class Mutator {
 public:
  explicit Mutator(unsigned seed) : random_(seed) {}

  void Mutate(Graph& graph) {
    Node& node = *OneOf(graph.nodes());
    Node* const other = OneOf(graph.nodes());
    switch (Below(12)) {
      case 0: node.op = OneOf(ListedOps()).name; return;
      case 1: node.control_inputs.push_back(other); return;
      case 2: node.inputs.resize(Below(node.inputs.size() + 2), {other, 0}); return;
      case 3:
        if (!node.inputs.empty())
          node.inputs[Below(node.inputs.size())] = {other, Below(4) == 0 ? 1 : 0};
        return;
      default:
        if (node.attrs.empty()) return;
        AttrValue& value = std::next(node.attrs.begin(), Below(node.attrs.size()))->second;
        std::visit([&](auto& held) { Change(held); }, static_cast<AttrValue::variant&>(value));
    }
  }

 private:
  int Below(size_t bound) { return static_cast<int>(random_() % bound); }
  template <typename Range>
  const typename Range::value_type& OneOf(const Range& range) {
    return range[Below(range.size())];
  }

  void Change(bool& flag) { flag = !flag; }
  void Change(DType& dtype) {
    dtype = static_cast<DType>(1 + Below(static_cast<int>(DType::kVariant)));
  }
  void Change(float& real) { real = OneOf(std::array{0.0F, -1.0F, 0.5F, 1e30F, NAN, INFINITY}); }
  void Change(int64_t& number) {
    constexpr auto kExtremes =
        std::to_array<int64_t>({INT64_MIN, INT32_MIN, 1000, INT32_MAX, 1L << 32, INT64_MAX});
    number = Below(4) == 0 ? OneOf(kExtremes) : Below(9) - 2;
  }
  void Change(std::string& text) {
    text = Below(2) == 0 ? text.substr(0, Below(text.size() + 1)) : text + text;
  }
  void Change(std::vector<int64_t>& list) {
    if (list.empty() || Below(4) == 0) return list.resize(Below(list.size() + 2), 1);
    Change(list[Below(list.size())]);
  }
  void Change(PartialShape& shape) {
    const Dims dims = shape.dims.value_or(Dims());
    std::vector<int64_t> list(dims.begin(), dims.end());
    Change(list);
    shape.dims = Dims(list.begin(), list.end());
  }
  void Change(Tensor& tensor) {
    if (IsInteger(tensor.dtype()) && tensor.size() > 0 && Below(4) > 0) {
      Dims values = tensor.ToDims();
      Change(values[Below(values.size())]);
      tensor = Tensor::FromIntegers(tensor.dtype(), tensor.shape(), values);
      return;
    }
    PartialShape shape{tensor.shape()};
    Change(shape);
    if (CheckedNumElements(*shape.dims).value_or(INT64_MAX) > kMaxElements) return;
    tensor = Tensor::Zeros(tensor.dtype(), *shape.dims).value_or(tensor);
  }
  template <typename T>
  void Change(std::vector<T>& list) {
    list.resize(list.size() / 2);
  }
  template <typename T>
  void Change(T& /*other*/) {}

  static constexpr int64_t kMaxElements = 4096;
  std::minstd_rand random_;
};

}  // namespace

std::string MutateGraphDef(const std::string& bytes, unsigned seed) {
  const Limits limits = {.expansion_bytes = 1 << 20};
  const ScopedLimits scoped(limits);
  absl::StatusOr<Graph> graph = ParseGraphDef(bytes, Encoding::kBinary);
  if (!graph.ok() || graph->size() == 0) return bytes;
  Mutator(seed).Mutate(*graph);
  return SerializeGraphDef(*graph, Encoding::kBinary).value_or(bytes);
}

}  // namespace frit
