#include "jit/embed/xla_calls.h"

#include <algorithm>
#include <optional>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_split.h"
#include "cluster/analysis/graph_facts.h"
#include "cluster/analysis/input_uses.h"
#include "runtime/formats/node_def.h"
#include "runtime/transforms/inline_calls.h"

namespace frit {
namespace {

// XLA has its own random numbers, its own answers for bad indices, ties and overflows, and skips
// roundings to 16 bits. These ops have none of that. A launch whose checks fail calls XLA.
constexpr absl::string_view kSameInXla =
    "_Arg _Retval Const Identity IdentityN NoOp StopGradient ReadVariableOp Shape ShapeN Size Rank "
    "BroadcastGradientArgs Reshape Squeeze ExpandDims Transpose Pack Unpack ConcatV2 Split SplitV "
    "Slice StridedSlice StridedSliceGrad Pad PadV2 Tile Fill ZerosLike OnesLike BroadcastTo "
    "ReverseV2 SpaceToBatchND BatchToSpaceND Select SelectV2 Equal NotEqual Less LessEqual Greater "
    "GreaterEqual LogicalAnd LogicalOr LogicalNot Add AddV2 AddN Sub Mul RealDiv Neg Abs Square "
    "SquaredDifference Maximum Minimum Sqrt Rsqrt Exp Log Tanh Sigmoid Erf Erfc Relu Relu6 "
    "SqrtGrad RsqrtGrad TanhGrad SigmoidGrad BiasAdd BiasAddGrad Sum Mean Softmax MatMul "
    "BatchMatMulV2 Einsum Conv2D Conv2DBackpropInput Conv2DBackpropFilter Conv3D "
    "Conv3DBackpropInputV2 Conv3DBackpropFilterV2 DepthwiseConv2dNative "
    "DepthwiseConv2dNativeBackpropInput DepthwiseConv2dNativeBackpropFilter AvgPool AvgPoolGrad";

bool IsSameInXla(const Node& node) {
  static const absl::flat_hash_set<absl::string_view> kOps = absl::StrSplit(kSameInXla, ' ');
  const auto is_exact = [](DType type) {
    return type == DType::kFloat32 || type == DType::kFloat64 || type == DType::kInt32 ||
           type == DType::kInt64 || type == DType::kBool || type == DType::kResource;
  };
  if (node.def == nullptr || !std::ranges::all_of(node.output_types, is_exact)) return false;
  return node.op == "Cast" ? IsFloat(node.output_types[0]) : kOps.contains(node.op);
}

bool HaveSameSignature(const FunctionDef& a, const FunctionDef& b) {
  const auto same = [](const ArgDef& x, const ArgDef& y) {
    return x.name == y.name && x.type == y.type;
  };
  return std::ranges::equal(a.inputs, b.inputs, same) &&
         std::ranges::equal(a.outputs, b.outputs, same);
}

// Adds the function and those that it calls. Returns whether all were found.
bool AddBodies(const std::string& name, const FunctionLibrary& stubs, const FunctionFinder& find,
               FunctionLibrary& bodies) {
  for (std::vector<FunctionRef> pending = {{name}}; !pending.empty();) {
    const std::string next = pending.back().name;
    pending.pop_back();
    if (bodies.Find(next) != nullptr) continue;
    const FunctionDef* stub = stubs.Find(next);
    absl::StatusOr<FunctionDef> function = ParseFunctionDef(find(next));
    if (stub == nullptr || !function.ok() || function->name != next ||
        !HaveSameSignature(*stub, *function)) {
      return false;
    }
    for (const FunctionNode& node : function->nodes) AddFunctionsOf(node.attrs, pending);
    bodies.Add(*std::move(function));
  }
  return true;
}

// Nothing unless the whole body is the same in XLA, and reads each of its variables.
std::optional<std::vector<DType>> ValueTypes(const FunctionBody& body) {
  std::vector<DType> types;
  types.reserve(body.arguments.size());
  for (const Node* argument : body.arguments) types.push_back(argument->attr<DType>("T"));
  for (const Node* node : body.graph.nodes()) {
    if (!IsSameInXla(*node)) return std::nullopt;
    if (node->op == kRetvalOp && node->attr<DType>("T") == DType::kResource) return std::nullopt;
    if (node->op != "ReadVariableOp") continue;
    const Node& origin = *OriginOfHandle(node->inputs[0]).node;
    if (origin.op != kArgOp) return std::nullopt;
    types[origin.attr<int64_t>("index")] = node->output_types[0];
  }
  if (std::ranges::count(types, DType::kResource) > 0) return std::nullopt;
  return types;
}

// A function that writes variables is often a whole training step, which is not worth fetching.
bool MayWrite(const Node& call) {
  const auto* types = call.FindAttr<std::vector<DType>>("Tin");
  const auto* read_only = call.FindAttr<std::vector<int64_t>>("_read_only_resource_inputs");
  return types == nullptr || std::ranges::count(*types, DType::kResource) >
                                 (read_only == nullptr ? 0 : std::ssize(*read_only));
}

}  // namespace

XlaCalls RevealXlaCalls(Graph& graph, const FunctionFinder& find, const OpRegistry& registry) {
  XlaCalls calls;
  if (!find || graph.library == nullptr) return calls;
  const auto library = std::make_shared<FunctionLibrary>();
  std::map<std::string, std::optional<std::vector<DType>>> by_function;
  for (const Node* call : graph.nodes()) {
    const auto* function = call->FindAttr<FunctionRef>("f");
    if (!IsPartitionedCall(*call) || !MustCompile(*call) || function == nullptr ||
        call->inputs.empty() || MayWrite(*call)) {
      continue;
    }
    const auto [known, is_new] = by_function.try_emplace(function->name);
    if (is_new && AddBodies(function->name, *graph.library, find, *library)) {
      const absl::StatusOr<FunctionBody> body = PrepareFunction(*function, library, registry);
      if (body.ok()) known->second = ValueTypes(*body);
    }
    if (known->second && known->second->size() == call->inputs.size()) {
      calls[call->name] = *known->second;
    }
  }
  if (calls.empty()) return calls;
  for (const auto& [name, stub] : graph.library->functions()) library->Add(stub);
  library->other_fields = graph.library->other_fields;
  graph.library = library;
  return calls;
}

}  // namespace frit
