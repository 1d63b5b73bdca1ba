#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "runtime/base/check.h"
#include "runtime/graph/attr.h"

namespace frit {

class FunctionLibrary;
struct Node;
struct OpDef;

// A function's or cluster's body is a graph whose arguments and results are nodes of these ops,
// with the attributes `T` and `index`.
inline constexpr const char* kArgOp = "_Arg";
inline constexpr const char* kRetvalOp = "_Retval";

struct Output {
  Node* node = nullptr;
  int index = 0;

  std::string ToString() const;  // "name:index".
  bool operator==(const Output&) const = default;
  template <typename H>
  friend H AbslHashValue(H state, const Output& output) {
    return H::combine(std::move(state), output.node, output.index);
  }
};

struct Node {
  int id = 0;        // The position in Graph::nodes().
  std::string name;  // Unique; fixed by Graph::AddNode.
  std::string op;
  std::string device;
  AttrMap attrs;
  std::vector<Output> inputs;
  std::vector<Node*> control_inputs;
  std::string other_fields;  // What else the NodeDef held, in wire form.

  // Set by ResolveOps. `def` stays null for an op that Frit does not know or that does not fit
  // its definition, and `unresolved_reason` then says which.
  const OpDef* def = nullptr;
  std::vector<DType> output_types;
  std::string unresolved_reason;

  // Null if the attribute is absent or of another type.
  template <typename T>
  const T* FindAttr(absl::string_view attr_name) const {
    const auto found = attrs.find(attr_name);
    return found == attrs.end() ? nullptr : std::get_if<T>(&found->second);
  }
  // An attribute that `def` declares, which resolving has checked or defaulted.
  template <typename T>
  const T& attr(absl::string_view attr_name) const {
    const T* value = FindAttr<T>(attr_name);
    FRIT_CHECK(value != nullptr);
    return *value;
  }

  // Turns it into another op, unresolved, with the same name and edges.
  void Become(std::string new_op, AttrMap new_attrs);

  std::string Describe() const;  // "node 'dense/MatMul' (MatMul)".
};

// Visits the node at the far end of each data or control edge into `node`.
template <typename Visitor>
void ForEachSource(const Node& node, const Visitor& visit) {
  for (const Output& input : node.inputs) visit(*input.node);
  for (const Node* control : node.control_inputs) visit(*control);
}

// Whether the node's output is a loop's back edge.
bool IsNextIteration(const Node& node);

// Splits "name:index". Anything else is all name, with the index 0.
std::pair<absl::string_view, int> SplitTensorName(absl::string_view name);

// Nodes keep their addresses for as long as they are in the graph, also when it is moved.
class Graph {
 public:
  Graph() = default;
  Graph(Graph&&) = default;
  Graph& operator=(Graph&&) = default;
  Graph Clone() const;
  // A copy of the nodes whose ids are flagged. Edges from the others still point into this graph,
  // and are the caller's to redirect.
  Graph ClonePart(const std::vector<bool>& copied) const;

  // If `name` is taken, the node gets it with a numeric suffix.
  Node* AddNode(std::string name, std::string op, std::vector<Output> inputs = {},
                AttrMap attrs = {});
  // Removes the nodes whose ids are flagged, which no other node may use, and renumbers the rest.
  void RemoveNodes(const std::vector<bool>& removed);

  const std::vector<Node*>& nodes() const { return nodes_; }
  int size() const { return static_cast<int>(nodes_.size()); }
  Node* FindNode(absl::string_view name) const;
  // Takes the name of a node or of one of its outputs. The error suggests the nearest name.
  absl::StatusOr<Node*> RequireNode(absl::string_view name) const;
  // Takes "name" or "name:index". The error suggests the nearest name.
  absl::StatusOr<Output> FindOutput(absl::string_view name) const;

  // Producers before consumers, ignoring edges from NextIteration; otherwise in the order of ids.
  // Any other cycle is an error that names a node on it.
  absl::StatusOr<std::vector<Node*>> TopologicalOrder() const;

  std::shared_ptr<const FunctionLibrary> library;  // May be null.
  int producer_version = 0;
  std::string other_fields;  // What else the GraphDef held, in wire form.

 private:
  Node* Adopt(std::unique_ptr<Node> node);

  // By id, like `nodes_`. Freed in a table's order, they would scatter all later allocations.
  std::vector<std::unique_ptr<Node>> owned_;
  std::vector<Node*> nodes_;
  absl::flat_hash_map<absl::string_view, Node*> by_name_;  // The keys are the nodes' own names.
  // The last suffix tried for each name that was taken, so that many clashes take linear time.
  absl::flat_hash_map<std::string, int> last_suffix_;
};

}  // namespace frit
