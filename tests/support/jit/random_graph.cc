#include "tests/support/jit/random_graph.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "tests/support/jit/random_graph_steps.h"

namespace frit::random_graphs {
namespace {

constexpr const char* kPreamble = R"(
  x = Placeholder() {dtype: f32, shape: shape[?,3]}
  k = Placeholder() {dtype: i32, shape: shape?}
  p = Placeholder() {dtype: bool, shape: shape[]}
  c = Const() {value: f32[3,3](1, -2, 0, 3, 1, -1, 2, 0, 4)}
  v = VarHandleOp() {dtype: f32, shape: shape[3,3], shared_name: 'v'}
  w = VarHandleOp() {dtype: f32, shape: shape[3,3], shared_name: 'w'}
  v_again = VarHandleOp() {dtype: f32, shape: shape[3,3], shared_name: 'v'}
  init_v = AssignVariableOp(v, c) {dtype: f32}
  init_w = AssignVariableOp(w, c) {dtype: f32}
  init = NoOp(^init_v, ^init_w)
)";

Tensor SmallNumbers(Random& random, DType dtype, const Shape& shape) {
  std::vector<int64_t> values(NumElements(shape));
  for (int64_t& value : values) value = random.Between(-kSmall, kSmall);
  return Tensor::FromIntegers(dtype, shape, values);
}

// Shapes change and then come back, so that plans are both made and reused.
std::vector<NamedTensors> MakeSteps(Random& random) {
  const int64_t usual = random.Between(1, 5);
  const int64_t other = random.Between(1, kLargestFedExtent);
  std::vector<NamedTensors> steps;
  for (const int64_t extent : {usual, usual, other, usual, usual}) {
    steps.push_back({{"x", SmallNumbers(random, DType::kFloat32, {extent, 3})},
                     {"k", SmallNumbers(random, DType::kInt32, {1, extent})},
                     {"p", Tensor::Scalar(random.OneIn(2))}});
  }
  return steps;
}

std::string MakeFlags(Random& random) {
  const std::vector<std::string> flags = {
      random.Among({"--auto_jit=on", "--auto_jit=on", "--auto_jit=on", "--auto_jit=fusible"}),
      random.Among({"--compile=strict", "--compile=strict", "--compile=strict", "--compile=lazy",
                    "--compile=async"}),
      random.Among({"--threads=1", "--threads=3"}),
      random.Among({"", "--min_cluster_size=1", "--min_cluster_size=1",
                    "--min_cluster_size=1 --max_cluster_size=6"}),
  };
  return absl::StrJoin(flags, " ");
}

}  // namespace

RandomGraph MakeRandomGraph(uint64_t seed) {
  GraphDraft draft(seed);
  draft.nodes = kPreamble;
  Scope scope(draft, draft.nodes, 0);
  scope.values = {{"c", "f32", MatrixSide::kThree, MatrixSide::kThree, kSmall},
                  {"k", "i32", MatrixSide::kOne, MatrixSide::kFed, kSmall},
                  {"x", "f32", MatrixSide::kFed, MatrixSide::kThree, kSmall}};
  scope.predicates = {"p"};
  scope.handles = {"v", "w", "v_again"};
  AddSteps(scope, draft.random.Among({2, 4, 8, 12, 20}));

  RandomGraph graph;
  const auto fetch = [&](const std::string& tensor, const std::string& dtype,
                         std::vector<std::string> inputs = {}) {
    graph.fetches.push_back(absl::StrCat("out", graph.fetches.size()));
    inputs.insert(inputs.begin(), tensor);
    absl::StrAppend(&draft.nodes, "  ", graph.fetches.back(), " = Identity(",
                    absl::StrJoin(inputs, ", "), ") {T: ", dtype, "}\n");
  };
  for (const Matrix& value : scope.values) {
    if (&value == &scope.values.back() || draft.random.OneIn(4)) fetch(value.name, value.dtype);
  }
  for (int variable = 0; variable < kVariables; ++variable) {
    const std::string read = scope.Access(variable, false, "ReadVariableOp", {}, "dtype: f32");
    fetch(read, "f32", variable == 0 ? scope.Effects() : std::vector<std::string>());
  }
  graph.text = draft.nodes + draft.functions;
  graph.changes_shapes = draft.changes_shapes;
  graph.steps = MakeSteps(draft.random);
  graph.flags = MakeFlags(draft.random);
  return graph;
}

}  // namespace frit::random_graphs
