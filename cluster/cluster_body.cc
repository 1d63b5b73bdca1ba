#include "cluster/cluster_body.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "cluster/analysis/calls.h"
#include "cluster/analysis/constant_operands.h"
#include "runtime/ops/op_def.h"

namespace frit {
namespace {

class Extractor {
 public:
  Extractor(const GraphFacts& facts, std::span<Node* const> members)
      : facts_(facts), members_(members) {}

  ExtractedCluster Extract(const Graph& graph, std::span<const Output> results) && {
    body().producer_version = graph.producer_version;
    for (const Node* member : members_) CopyWithLiterals(*member);
    AddArguments();
    for (const Node* member : members_) Connect(*member);
    for (int64_t i = 0; i < std::ssize(results); ++i) {
      const Output result = results[i];
      body().AddNode(absl::StrCat("_result_", i), kRetvalOp, {InBody(result)},
                     {{"T", result.node->output_types[result.index]}, {"index", i}});
    }
    body().library = ReachableFunctions(body(), graph.library.get());
    extracted_.cluster.must_compile =
        std::ranges::all_of(members_, [](const Node* node) { return MustCompile(*node); });
    return std::move(extracted_);
  }

 private:
  enum class Role : uint8_t { kConstant, kArgument, kResource };
  struct Input {
    Output source;
    DType type;
    Role role;
  };

  Graph& body() { return extracted_.cluster.body; }

  void Copy(const Node& node) {
    Node* copy = copies_[&node] = body().AddNode(node.name, node.op, {}, node.attrs);
    copy->device = node.device;
    copy->def = node.def;
    copy->output_types = node.output_types;
  }

  void CopyWithLiterals(const Node& member) {
    for (const Output& input : member.inputs) {
      if (facts_.IsLiteral(*input.node) && !copies_.contains(input.node)) Copy(*input.node);
    }
    Copy(member);
  }

  // In order of first use within each role.
  std::vector<Input> FindInputs() {
    const absl::flat_hash_set<Output> needed = ValuesNeededToPlan(members_);
    std::vector<Input> inputs;
    absl::flat_hash_set<Output> seen;
    for (const Node* member : members_) {
      const std::vector<DType> types = member->def->InputTypes(*member);
      for (size_t i = 0; i < types.size(); ++i) {
        const Output source = member->inputs[i];
        if (copies_.contains(source.node) || !seen.insert(source).second) continue;
        const Role plain_role = needed.contains(source) ? Role::kConstant : Role::kArgument;
        inputs.push_back(
            {source, types[i], types[i] == DType::kResource ? Role::kResource : plain_role});
      }
    }
    std::vector<Input> ordered;
    for (const Role role : {Role::kConstant, Role::kArgument, Role::kResource}) {
      std::ranges::copy_if(inputs, std::back_inserter(ordered),
                           [&](const Input& input) { return input.role == role; });
    }
    return ordered;
  }

  void AddArguments() {
    Cluster& cluster = extracted_.cluster;
    for (const auto& [source, type, role] : FindInputs()) {
      const int64_t index = cluster.num_inputs();
      arguments_[source] = body().AddNode(absl::StrCat("_argument_", index), kArgOp, {},
                                          {{"T", type}, {"index", index}});
      extracted_.inputs.push_back(source);
      awaited_.insert(source.node);
      if (role == Role::kResource) {
        cluster.writes_resource.push_back(false);  // DecodeLaunch finds out.
      } else {
        ++(role == Role::kConstant ? cluster.num_constants : cluster.num_arguments);
      }
    }
  }

  Output InBody(Output output) const {
    const auto copy = copies_.find(output.node);
    if (copy != copies_.end()) return {copy->second, output.index};
    return {arguments_.at(output), 0};
  }

  void Connect(const Node& member) {
    Node& copy = *copies_.at(&member);
    for (const Output& input : member.inputs) copy.inputs.push_back(InBody(input));
    for (Node* control : facts_.ControlsInCluster(member)) {
      if (const auto inside = copies_.find(control); inside != copies_.end()) {
        copy.control_inputs.push_back(inside->second);
      } else if (awaited_.insert(control).second) {
        extracted_.control_inputs.push_back(control);
      }
    }
  }

  const GraphFacts& facts_;
  std::span<Node* const> members_;
  ExtractedCluster extracted_;
  absl::flat_hash_map<const Node*, Node*> copies_;
  absl::flat_hash_map<Output, Node*> arguments_;
  absl::flat_hash_set<const Node*> awaited_;  // What the launch has an edge from.
};

}  // namespace

ExtractedCluster ExtractCluster(const Graph& graph, const GraphFacts& facts,
                                std::span<Node* const> members, std::span<const Output> results) {
  return Extractor(facts, members).Extract(graph, results);
}

}  // namespace frit
