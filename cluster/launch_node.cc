#include "cluster/launch_node.h"

#include <algorithm>
#include <utility>

#include "absl/strings/strip.h"
#include "cluster/analysis/calls.h"
#include "cluster/analysis/graph_facts.h"
#include "cluster/analysis/input_uses.h"
#include "runtime/base/origin.h"
#include "runtime/base/status.h"
#include "runtime/formats/graph_def.h"

namespace frit {
namespace {

// The `body` attribute is this line, and then a binary GraphDef.
constexpr absl::string_view kBodyHeader = "frit-cluster 1\n";

// On a Const in the body, in place of `value`: its position in the `literals` attribute.
constexpr const char* kLiteralAttr = "_frit_literal";
constexpr int64_t kMaxInlineElements = 256;

std::vector<Tensor> TakeLargeLiterals(Graph& body) {
  std::vector<Tensor> literals;
  for (Node* node : body.nodes()) {
    const Tensor* value = node->op == "Const" ? node->FindAttr<Tensor>("value") : nullptr;
    if (value == nullptr || value->size() <= kMaxInlineElements) continue;
    node->attrs[kLiteralAttr] = static_cast<int64_t>(literals.size());
    literals.push_back(*value);
    node->attrs.erase("value");
  }
  return literals;
}

absl::Status RestoreLargeLiterals(Graph& body, const std::vector<Tensor>& literals) {
  for (Node* node : body.nodes()) {
    const auto* index = node->FindAttr<int64_t>(kLiteralAttr);
    if (index == nullptr) continue;
    if (*index < 0 || *index >= std::ssize(literals)) {
      return InvalidArgument("the value of ", node->Describe(), " is missing");
    }
    node->attrs["value"] = literals[*index];
    node->attrs.erase(kLiteralAttr);
  }
  return absl::OkStatus();
}

// The types of the body's _Arg or _Retval nodes, by index. A gap or a repeat leaves an invalid one.
std::vector<DType> BoundaryTypes(const Graph& body, absl::string_view op) {
  const auto is_boundary = [&](const Node* node) { return node->op == op; };
  std::vector<DType> types(std::ranges::count_if(body.nodes(), is_boundary), DType::kInvalid);
  for (const Node* node : body.nodes()) {
    if (!is_boundary(node)) continue;
    const int64_t index = node->attr<int64_t>("index");
    if (index >= 0 && index < std::ssize(types)) types[index] = node->attr<DType>("T");
  }
  return types;
}

// Sets `writes_resource`.
absl::Status CheckNodes(Cluster& cluster) {
  for (const Node* node : cluster.body.nodes()) {
    if (node->op == kArgOp || node->op == kRetvalOp) continue;
    if (node->def->lowering == nullptr) return InvalidArgument(node->Describe(), " is a host op");
    for (int i = 0; i < std::ssize(node->inputs); ++i) {
      if (UseOf(*node, i) < InputUse::kWritesVariable) continue;
      const Node& origin = *OriginOfHandle(node->inputs[i]).node;
      if (origin.op != kArgOp || origin.output_types[0] != DType::kResource) {
        return InvalidArgument(node->Describe(), " writes a variable from nowhere");
      }
      const int first_resource = cluster.num_constants + cluster.num_arguments;
      cluster.writes_resource[origin.attr<int64_t>("index") - first_resource] = true;
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<Graph> DecodeBody(const Node& launch, const OpRegistry& registry) {
  absl::string_view bytes = launch.attr<std::string>("body");
  if (!absl::ConsumePrefix(&bytes, kBodyHeader)) {
    return InvalidArgument("it does not begin with '", absl::StripSuffix(kBodyHeader, "\n"),
                           "'; rewrite the original graph with this version of Frit");
  }
  FRIT_ASSIGN_OR_RETURN(Graph body, ParseGraphDef(bytes, Encoding::kBinary));
  FRIT_RETURN_IF_ERROR(RestoreLargeLiterals(body, launch.attr<std::vector<Tensor>>("literals")));
  FRIT_RETURN_IF_ERROR(body.TopologicalOrder().status());
  FRIT_RETURN_IF_ERROR(ResolveOps(body, registry));
  FRIT_RETURN_IF_ERROR(RequireAllResolved(body));
  if (BoundaryTypes(body, kArgOp) != launch.def->InputTypes(launch) ||
      BoundaryTypes(body, kRetvalOp) != launch.output_types) {
    return InvalidArgument("its arguments and results do not match the node's");
  }
  return body;
}

}  // namespace

OpDef& AddLaunchOp(OpRegistry& registry, KernelFactory make_kernel) {
  return registry.Add(
      absl::StrCat(
          "stateful ", kLaunchOp,
          "(constants: Tconstants, arguments: Targuments, resources: Nresources * resource)"
          " -> (results: Tresults) {Tconstants: list(plain|quantized), Targuments: "
          "list(plain|quantized), "
          "Nresources: int, Tresults: list(plain|quantized), body: string, "
          "literals: list(tensor) = [], must_compile: bool = false}"),
      std::move(make_kernel));
}

ClusterSummary Summarize(const Cluster& cluster) {
  ClusterSummary summary{.constants = cluster.num_constants,
                         .arguments = cluster.num_arguments,
                         .resources = cluster.num_resources()};
  for (const Node* node : cluster.body.nodes()) {
    if (node->op == kRetvalOp) {
      ++summary.results;
    } else if (node->op != kArgOp) {
      summary.nodes.push_back(node->name);
    }
  }
  return summary;
}

absl::StatusOr<AttrMap> EncodeLaunch(Cluster cluster) {
  const std::vector<DType> inputs = BoundaryTypes(cluster.body, kArgOp);
  FRIT_CHECK(std::ssize(inputs) == cluster.num_inputs());
  const auto arguments = inputs.begin() + cluster.num_constants;
  AttrMap attrs;
  attrs["Tconstants"] = std::vector<DType>(inputs.begin(), arguments);
  attrs["Targuments"] = std::vector<DType>(arguments, arguments + cluster.num_arguments);
  attrs["Nresources"] = int64_t{cluster.num_resources()};
  attrs["Tresults"] = BoundaryTypes(cluster.body, kRetvalOp);
  attrs["must_compile"] = cluster.must_compile;
  attrs["literals"] = TakeLargeLiterals(cluster.body);
  FRIT_ASSIGN_OR_RETURN(const std::string bytes,
                        SerializeGraphDef(cluster.body, Encoding::kBinary));
  attrs["body"] = absl::StrCat(kBodyHeader, bytes);
  return attrs;
}

absl::StatusOr<Cluster> DecodeLaunch(const Node& launch, const OpRegistry& registry) {
  if (launch.def == nullptr) return InvalidArgument(launch.unresolved_reason);
  absl::StatusOr<Graph> body = DecodeBody(launch, registry);
  if (!body.ok()) return Annotate(body.status(), "the body of the cluster");
  Cluster cluster{
      .body = *std::move(body),
      .num_constants = static_cast<int>(launch.attr<std::vector<DType>>("Tconstants").size()),
      .num_arguments = static_cast<int>(launch.attr<std::vector<DType>>("Targuments").size()),
      .writes_resource = std::vector<bool>(launch.attr<int64_t>("Nresources")),
      .must_compile = launch.attr<bool>("must_compile")};
  FRIT_RETURN_IF_ERROR(Annotate(CheckNodes(cluster), "the body of the cluster"));
  cluster.has_loop = std::ranges::any_of(cluster.body.nodes(), [&](const Node* node) {
    return HoldsLoop(*node, cluster.body.library.get());
  });
  return cluster;
}

std::optional<Graph> BodyToRetry(const Cluster& cluster, const absl::Status& failure) {
  Graph body = cluster.body.Clone();
  const auto mark = [&](const auto& is_suspect) {
    bool any = false;
    for (Node* node : body.nodes()) {
      if (!is_suspect(*node)) continue;
      node->attrs[kRetriedAttr] = true;
      any = true;
    }
    return any;
  };
  const std::optional<std::string> blamed = BlamedNode(failure);
  const auto is_blamed_call = [&](const Node& node) { return IsCall(node) && node.name == blamed; };
  const auto is_mixed_in = [&](const Node& node) {
    return !cluster.must_compile && MustCompile(node) && node.op != "Const" &&
           !HasFlag(node, kRetriedAttr);
  };
  if (mark(is_blamed_call) || mark(IsCall) || mark(is_mixed_in)) return body;
  return std::nullopt;
}

}  // namespace frit
