#include "jit/check/narrowing.h"

#include <algorithm>
#include <array>
#include <deque>
#include <map>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "runtime/arrays/npz.h"
#include "runtime/base/status.h"
#include "runtime/formats/graph_def.h"
#include "runtime/transforms/prune.h"

namespace frit {
namespace {

using Names = std::vector<std::string>;

constexpr const char* kInitNode = "frit_check/init";
// Each trial compiles. Halving needs about a dozen; this bounds a graph that does not halve.
constexpr int kMaxTrials = 64;

// A graph that stands on its own, with what to give it and what to ask of it.
struct Excerpt {
  Graph graph;
  std::map<std::string, Tensor> feeds;      // By placeholder.
  std::map<std::string, Tensor> variables;  // By handle.
  CallSpec spec;

  Excerpt Clone() const { return {graph.Clone(), feeds, variables, spec}; }
};

Node* AddPlaceholder(Excerpt& excerpt, const std::string& name, const Tensor& value) {
  Node* node = excerpt.graph.AddNode(
      name, "Placeholder", {}, {{"dtype", value.dtype()}, {"shape", PartialShape{value.shape()}}});
  excerpt.feeds[node->name] = value;
  return node;
}

void ReplaceArgument(Node& node, const CapturedLaunch& launch, Excerpt& excerpt) {
  const auto input = static_cast<int>(node.attr<int64_t>("index"));
  const Tensor& value = launch.values[input];
  if (input < launch.num_constants) {
    node.Become("Const", {{"dtype", value.dtype()}, {"value", value}});
  } else if (input < launch.first_variable()) {
    node.Become("Placeholder", {{"dtype", value.dtype()}, {"shape", PartialShape{value.shape()}}});
    excerpt.feeds[node.name] = value;
  } else {
    const auto& [name, dtype, first_alias] = launch.variables[input - launch.first_variable()];
    node.Become("VarHandleOp", {{"dtype", dtype},
                                {"shape", PartialShape()},
                                {"shared_name", absl::StrCat(name, "/", first_alias)}});
    if (value.valid()) excerpt.variables[node.name] = value;
  }
}

// Leaves only what `goals` need, and asks for all that they give. They are resolved namesakes of
// its nodes.
absl::StatusOr<Excerpt> Focus(Excerpt excerpt, std::span<Node* const> goals) {
  Names names;
  excerpt.spec = {};
  for (Node* goal : goals) {
    names.push_back(goal->name);
    const size_t before = excerpt.spec.fetches.size();
    for (int i = 0; i < std::ssize(goal->output_types); ++i) {
      if (IsPlain(goal->output_types[i]))
        excerpt.spec.fetches.push_back(Output{goal, i}.ToString());
    }
    if (excerpt.spec.fetches.size() == before) excerpt.spec.targets.push_back(goal->name);
  }
  FRIT_RETURN_IF_ERROR(PruneToNames(excerpt.graph, names));
  const auto is_gone = [&](const auto& entry) { return !excerpt.graph.FindNode(entry.first); };
  std::erase_if(excerpt.feeds, is_gone);
  std::erase_if(excerpt.variables, is_gone);
  return excerpt;
}

// As it would be read from a file, with a node that initialises its variables.
Graph Standalone(const Excerpt& excerpt) {
  Graph graph = excerpt.graph.Clone();
  for (Node* node : graph.nodes()) node->Become(node->op, node->attrs);
  Node* init = graph.AddNode(kInitNode, "NoOp");
  for (const auto& [name, value] : excerpt.variables) {
    Node* initial = graph.AddNode(name + "/initial_value", "Const", {},
                                  {{"dtype", value.dtype()}, {"value", value}});
    init->control_inputs.push_back(graph.AddNode(name + "/init", "AssignVariableOp",
                                                 {{graph.FindNode(name), 0}, {initial, 0}},
                                                 {{"dtype", value.dtype()}}));
  }
  return graph;
}

absl::StatusOr<std::vector<Tensor>> RunExcerpt(const Excerpt& excerpt,
                                               const SessionOptions& options,
                                               LaunchObserver* observer) {
  FRIT_ASSIGN_OR_RETURN(const auto session, Session::Create({Standalone(excerpt)}, options));
  FRIT_RETURN_IF_ERROR(session->RunOnce({}, kInitNode));
  CallSpec spec = excerpt.spec;
  std::vector<const Tensor*> inputs;
  for (const auto& [name, value] : excerpt.feeds) {
    spec.feeds.push_back(name);
    inputs.push_back(&value);
  }
  FRIT_ASSIGN_OR_RETURN(const Call* call, session->Prepare(spec));
  std::vector<Tensor> outputs(spec.fetches.size());
  const RunContext context{.observer = observer};
  FRIT_RETURN_IF_ERROR(call->Run(inputs, outputs, &context));
  return outputs;
}

// Whether it only names a value, so that it cannot differ, and is never worth cutting off.
bool IsLeaf(const Node& node) {
  return node.op == kArgOp || node.op == "Const" || node.op == "ReadVariableOp" ||
         node.op == "NoOp" || (node.op == "Identity" && node.output_types[0] == DType::kResource);
}

// By id: how many edges lie between each ancestor and `goal`, or -1 for other nodes.
std::vector<int> DistancesTo(const Node& goal, const Graph& graph) {
  std::vector<int> distances(graph.size(), -1);
  distances[goal.id] = 0;
  for (std::deque<const Node*> pending = {&goal}; !pending.empty(); pending.pop_front()) {
    const auto visit = [&](const Node* source) {
      if (distances[source->id] >= 0) return;
      distances[source->id] = distances[pending.front()->id] + 1;
      pending.push_back(source);
    };
    for (const Output& input : pending.front()->inputs) visit(input.node);
    for (const Node* control : pending.front()->control_inputs) visit(control);
  }
  return distances;
}

class Narrower {
 public:
  Narrower(const CapturedLaunch& launch, SessionOptions options, std::optional<double> tolerance)
      : body_(launch.body),
        whole_{launch.body.Clone()},
        options_(std::move(options)),
        tolerance_(tolerance) {
    for (Node* node : whole_.graph.nodes()) {
      if (node->op == kArgOp) ReplaceArgument(*node, launch, whole_);
    }
  }

  // The smallest excerpt found that differs, if any does, and the node that it is for.
  absl::StatusOr<std::optional<Excerpt>> Run(Node*& culprit) {
    if (culprit != nullptr) {
      FRIT_ASSIGN_OR_RETURN(const bool shows, Differs(*culprit));
      if (shows) {
        FRIT_ASSIGN_OR_RETURN(culprit, FirstThatDiffers(culprit));
        return Shrink(*culprit);
      }
    }
    // Its kernels may be what they are only beside the cluster's other results.
    std::vector<Node*> goals;
    for (Node* node : body_.nodes()) {
      if (node->op == kRetvalOp) goals.push_back(node->inputs[0].node);
      if (node->op != kRetvalOp && node->output_types.empty()) goals.push_back(node);
    }
    FRIT_ASSIGN_OR_RETURN(Excerpt all, Focus(whole_.Clone(), goals));
    return Differs(all) ? std::optional(std::move(all)) : std::nullopt;
  }

 private:
  bool Differs(const Excerpt& excerpt) {
    LaunchChecker checker(tolerance_);
    // An excerpt that cannot run shows nothing.
    RunExcerpt(excerpt, options_, &checker).IgnoreError();
    return checker.result().difference.has_value();
  }

  absl::StatusOr<bool> Differs(Node& goal) {
    FRIT_ASSIGN_OR_RETURN(const Excerpt excerpt, Focus(whole_.Clone(), std::array{&goal}));
    return Differs(excerpt);
  }

  // Bisects the ancestors of a node that differs. One that agrees clears its own.
  absl::StatusOr<Node*> FirstThatDiffers(Node* culprit) {
    FRIT_ASSIGN_OR_RETURN(std::vector<Node*> suspects, body_.TopologicalOrder());
    const auto clear = [&](const Node& tested, bool differs) {
      const std::vector<int> distances = DistancesTo(tested, body_);
      std::erase_if(suspects, [&](const Node* node) {
        return node == &tested || IsLeaf(*node) || differs != (distances[node->id] >= 0);
      });
    };
    clear(*culprit, true);
    for (int trial = 0; trial < kMaxTrials && !suspects.empty(); ++trial) {
      Node* middle = suspects[suspects.size() / 2];
      FRIT_ASSIGN_OR_RETURN(const bool differs, Differs(*middle));
      if (differs) culprit = middle;
      clear(*middle, differs);
    }
    return culprit;
  }

  // Takes in ever more of the culprit's ancestors, until the fault shows.
  absl::StatusOr<Excerpt> Shrink(Node& culprit) {
    const std::vector<int> distances = DistancesTo(culprit, body_);
    for (int depth = 0; depth < std::ranges::max(distances); depth += 1 + (depth / 2)) {
      absl::StatusOr<Excerpt> cut = Cut(culprit, distances, depth);
      if (cut.ok() && Differs(*cut)) return cut;
    }
    return Focus(whole_.Clone(), std::array{&culprit});
  }

  // What lies further than `depth` from the culprit is replaced by its uncompiled values.
  absl::StatusOr<Excerpt> Cut(Node& culprit, const std::vector<int>& distances, int depth) const {
    Excerpt cut = whole_.Clone();
    Excerpt reference = whole_.Clone();
    std::vector<Output*> edges;
    for (const Node* node : body_.nodes()) {
      if (distances[node->id] < 0 || (distances[node->id] > depth && !IsLeaf(*node))) continue;
      Node& copy = *cut.graph.nodes()[node->id];
      std::erase_if(copy.control_inputs,
                    [&](const Node* other) { return distances[other->id] > depth; });
      for (size_t i = 0; i < node->inputs.size(); ++i) {
        const auto [source, index] = node->inputs[i];
        if (distances[source->id] <= depth || IsLeaf(*source) ||
            !IsPlain(source->output_types[index]))
          continue;
        edges.push_back(&copy.inputs[i]);
        reference.spec.fetches.push_back(node->inputs[i].ToString());
      }
    }
    if (!edges.empty())
      FRIT_RETURN_IF_ERROR(FeedUncompiledValues(std::move(reference), edges, cut));
    return Focus(std::move(cut), std::array{&culprit});
  }

  // `reference` fetches the value on each of the edges.
  absl::Status FeedUncompiledValues(Excerpt reference, std::span<Output* const> edges,
                                    Excerpt& cut) const {
    SessionOptions uncompiled = options_;
    uncompiled.flags.clustering.mode = ClusterMode::kOff;
    std::vector<bool> is_result(reference.graph.size());
    for (const Node* node : reference.graph.nodes()) is_result[node->id] = node->op == kRetvalOp;
    reference.graph.RemoveNodes(is_result);
    FRIT_ASSIGN_OR_RETURN(const std::vector<Tensor> values,
                          RunExcerpt(reference, uncompiled, nullptr));
    absl::flat_hash_map<Output, Node*> placeholders;
    for (size_t i = 0; i < edges.size(); ++i) {
      Node*& placeholder = placeholders[*edges[i]];
      if (placeholder == nullptr) {
        placeholder = AddPlaceholder(cut, edges[i]->node->name + "/value", values[i]);
      }
      *edges[i] = {placeholder, 0};
    }
    return absl::OkStatus();
  }

  const Graph& body_;  // Resolved. Its nodes have the same ids as those of `whole_`.
  Excerpt whole_;
  const SessionOptions options_;
  const std::optional<double> tolerance_;
};

// Returns the arguments of `frit` that check it.
absl::StatusOr<Names> Write(const Excerpt& excerpt, const std::string& prefix) {
  FRIT_RETURN_IF_ERROR(WriteGraphDef(Standalone(excerpt), prefix + ".pb"));
  FRIT_RETURN_IF_ERROR(WriteNpz({excerpt.feeds.begin(), excerpt.feeds.end()}, prefix + ".npz"));
  Names words = {"check", prefix + ".pb", "--inputs=" + prefix + ".npz"};
  if (!excerpt.variables.empty()) words.push_back(absl::StrCat("--init=", kInitNode));
  for (const std::string& fetch : excerpt.spec.fetches) words.push_back("--fetch=" + fetch);
  for (const std::string& target : excerpt.spec.targets) words.push_back("--target=" + target);
  return words;
}

}  // namespace

absl::Status NarrowDifference(LaunchChecker& checker, SessionOptions options,
                              const std::string& prefix) {
  if (!checker.result().difference) return absl::OkStatus();
  Difference& difference = *checker.result().difference;
  const CapturedLaunch& launch = checker.launch_that_differed();

  // All of an excerpt is to be compiled, as all of the cluster was.
  options.flags.clustering = {};
  options.flags.compile = CompileMode::kStrict;
  options.flags.dump_dir.clear();
  Node* culprit = launch.body.FindNode(difference.node);
  Narrower narrower(launch, std::move(options), checker.tolerance());
  FRIT_ASSIGN_OR_RETURN(const std::optional<Excerpt> excerpt, narrower.Run(culprit));
  if (culprit != nullptr) {
    difference.node = culprit->name;
    difference.op = culprit->op;
  }
  if (!excerpt || prefix.empty()) return absl::OkStatus();
  FRIT_ASSIGN_OR_RETURN(difference.reproducer, Write(*excerpt, prefix));
  if (checker.tolerance())
    difference.reproducer.push_back(absl::StrCat("--tolerance=", *checker.tolerance()));
  difference.reproducer_nodes = excerpt->graph.size();
  return absl::OkStatus();
}

}  // namespace frit
