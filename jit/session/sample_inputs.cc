#include "jit/session/sample_inputs.h"

#include <algorithm>
#include <random>
#include <type_traits>
#include <vector>

#include "absl/strings/str_join.h"
#include "runtime/base/status.h"
#include "runtime/base/suggest.h"

namespace frit {
namespace {

using Inputs = std::map<std::string, SignatureTensor>;

// The placeholders that the results depend on, short of the feeds.
absl::StatusOr<std::vector<const Node*>> UnfedPlaceholders(const Graph& graph,
                                                           const SubgraphRequest& request) {
  std::vector<bool> seen(graph.size());
  for (const Feed& feed : request.feeds) {
    FRIT_ASSIGN_OR_RETURN(const Node* fed, graph.RequireNode(feed.tensor));
    seen[fed->id] = true;
  }
  std::vector<const Node*> pending;
  for (const std::vector<std::string>* names : {&request.fetches, &request.targets}) {
    for (const std::string& name : *names) {
      FRIT_ASSIGN_OR_RETURN(pending.emplace_back(), graph.RequireNode(name));
    }
  }
  std::vector<const Node*> found;
  while (!pending.empty()) {
    const Node* node = pending.back();
    pending.pop_back();
    if (seen[node->id]) continue;
    seen[node->id] = true;
    if (node->op == "Placeholder" || node->op == "PlaceholderV2") found.push_back(node);
    for (const Output& input : node->inputs) pending.push_back(input.node);
    pending.insert(pending.end(), node->control_inputs.begin(), node->control_inputs.end());
  }
  return found;
}

// Named as the signature names it, whose shape may say more than the graph's.
Inputs::value_type Describe(const Node& placeholder, const ModelSignature* signature) {
  SignatureTensor input{placeholder.name};
  if (const auto* dtype = placeholder.FindAttr<DType>("dtype")) input.dtype = *dtype;
  if (const auto* shape = placeholder.FindAttr<PartialShape>("shape")) input.shape = *shape;
  for (const auto& [key, declared] : signature != nullptr ? signature->inputs : Inputs()) {
    if (SplitTensorName(declared.tensor).first != placeholder.name) continue;
    if (declared.shape.dims) input.shape = declared.shape;
    return {key, input};
  }
  return {placeholder.name, input};
}

absl::Status SetShape(const std::string& name, const Shape& shape, Inputs& inputs) {
  NameSuggester suggester(name);
  std::vector<std::string> known;
  for (auto& [key, input] : inputs) {
    suggester.Consider(key);
    known.push_back(key);
    if (key != name && input.tensor != SplitTensorName(name).first) continue;
    if (!input.shape.Accepts(shape)) {
      return InvalidArgument("the input '", key, "' has the shape ", input.shape.ToString(),
                             ", and cannot be ", DimsToString(shape));
    }
    input.shape.dims = shape;
    return absl::OkStatus();
  }
  return InvalidArgument("a shape was given for '", name, "', but the inputs to be made up are ",
                         known.empty() ? "none" : absl::StrJoin(known, ", "), suggester.Hint());
}

// The engine's numbers are the same with every standard library, unlike the distributions'.
template <typename T>
T Draw(std::mt19937_64& random) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(random() >> 63);
  } else {
    return static_cast<T>(static_cast<float>(random() >> 40) * 0x1p-24F);
  }
}

absl::StatusOr<Tensor> Sample(const SignatureTensor& input, std::mt19937_64& random) {
  if (!IsPlain(input.dtype) && input.dtype != DType::kString) {
    return InvalidArgument("its type is ", DTypeName(input.dtype));
  }
  Shape shape = input.shape.dims.value_or(Shape());
  std::ranges::replace_if(shape, [](int64_t extent) { return extent < 0; }, 1);
  FRIT_ASSIGN_OR_RETURN(Tensor value, Tensor::Allocate(input.dtype, shape));
  if (input.dtype == DType::kString) {
    for (std::string& text : value.mutable_elements<std::string>()) {
      text = absl::StrCat(Draw<int>(random));
    }
    return value;
  }
  VisitPlainType(input.dtype, [&]<typename T>(std::type_identity<T>) {
    std::ranges::generate(value.mutable_elements<T>(), [&] { return Draw<T>(random); });
  });
  return value;
}

}  // namespace

absl::StatusOr<Inputs> NeededInputs(const Model& model, const CallSpec& spec) {
  FRIT_ASSIGN_OR_RETURN(const BoundCall call, BindCall(model, spec));
  FRIT_ASSIGN_OR_RETURN(const auto placeholders, UnfedPlaceholders(model.graph, call.request));
  Inputs inputs;
  for (const Node* node : placeholders) inputs.insert(Describe(*node, call.signature));
  return inputs;
}

absl::StatusOr<NamedTensors> SampleInputs(const Model& model, const CallSpec& spec,
                                          const std::map<std::string, Shape>& shapes,
                                          uint64_t seed) {
  FRIT_ASSIGN_OR_RETURN(Inputs inputs, NeededInputs(model, spec));
  for (const auto& [name, shape] : shapes) FRIT_RETURN_IF_ERROR(SetShape(name, shape, inputs));

  std::mt19937_64 random(seed);
  NamedTensors values;
  for (const auto& [name, input] : inputs) {
    absl::StatusOr<Tensor> value = Sample(input, random);
    FRIT_RETURN_IF_ERROR(Annotate(value.status(), "cannot make up the input '", name, "'"));
    values.emplace_back(name, *std::move(value));
  }
  return values;
}

}  // namespace frit
