#include "tests/benchmarks/kernels/onednn.h"

#include <unordered_map>

namespace frit {
namespace {

dnnl::stream& Queue() {
  static dnnl::stream stream(OneDnnEngine());
  return stream;
}

void Convert(dnnl::memory from, dnnl::memory to) {
  dnnl::reorder(from, to).execute(Queue(), from, to);
  Queue().wait();
}

}  // namespace

const dnnl::engine& OneDnnEngine() {
  static const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
  return engine;
}

dnnl::memory::desc OneDnnArray(const dnnl::memory::dims& dims, dnnl::memory::format_tag layout) {
  return {dims, dnnl::memory::data_type::f32, layout};
}

ContestRival OneDnnRival(const dnnl::primitive_desc_base& primitive,
                         const std::vector<OneDnnArgument>& operands,
                         const OneDnnArgument& result) {
  std::unordered_map<int, dnnl::memory> memory;
  const auto allocate = [&](int role) {
    return memory[role] = {primitive.query_md(dnnl::query::exec_arg_md, role), OneDnnEngine()};
  };
  for (OneDnnArgument operand : operands) {
    Convert({operand.layout, OneDnnEngine(), operand.value.mutable_data()}, allocate(operand.role));
  }
  const dnnl::memory output = allocate(result.role);
  return {.run =
              [code = dnnl::primitive(primitive.get()), memory] {
                code.execute(Queue(), memory);
                Queue().wait();
              },
          .result =
              [output, layout = result.layout] {
                std::vector<float> elements(layout.get_size() / sizeof(float));
                Convert(output, {layout, OneDnnEngine(), elements.data()});
                return elements;
              }};
}

}  // namespace frit
