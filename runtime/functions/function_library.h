#pragma once

#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "runtime/ops/op_def.h"

namespace frit {

class OpRegistry;

struct FunctionNode {
  std::string name;
  std::string op;
  std::string device;
  AttrMap attrs;  // May hold placeholders.
  // "argument", "argument:i", "node:output", "node:output:i" or "^node".
  std::vector<std::string> inputs;
  std::string other_fields;
};

// A function as files hold it. Its body names outputs where a graph numbers them, so turning it
// into a graph takes the ops' definitions.
struct FunctionDef {
  std::string name;
  std::vector<ArgDef> inputs;
  std::vector<ArgDef> outputs;
  AttrMap attr_defaults;  // For placeholders that a caller leaves unbound.
  bool is_stateful = false;

  AttrMap attrs;  // Of the function itself, such as _XlaMustCompile.
  std::vector<FunctionNode> nodes;
  std::map<std::string, std::string> returns;  // By output name, spelled like a node's input.
  std::vector<std::string> control_returns;    // Nodes that run although no result needs them.

  // All of the FunctionDef but its nodes, in wire form, which writers give back unchanged. Empty
  // for a function that was not read from a file.
  std::string wire_header;
};

class FunctionLibrary {
 public:
  // Returns false, and keeps the earlier function, if the name is taken.
  bool Add(FunctionDef function);
  const FunctionDef* Find(absl::string_view name) const;
  const std::map<std::string, FunctionDef, std::less<>>& functions() const { return functions_; }

  std::string other_fields;  // What else the FunctionDefLibrary held, in wire form.

 private:
  std::map<std::string, FunctionDef, std::less<>> functions_;
};

struct FunctionBody {
  Graph graph;
  std::vector<Node*> arguments;  // The _Arg nodes, by index.
  std::vector<Node*> results;    // The _Retval nodes, by index.
  std::vector<Node*> control_returns;
  bool guessed_outputs = false;  // Whether it reads an output of an op that Frit does not know.
};

// Those that the attributes name, singly or in lists.
void AddFunctionsOf(const AttrMap& attrs, std::vector<FunctionRef>& functions);

// PartitionedCall or StatefulPartitionedCall, whose attribute `f` is the function.
bool IsPartitionedCall(const Node& node);

// The body of a function in `library`, which may be null, with its placeholders bound. Nothing is
// pruned, inlined or resolved; PrepareFunction in runtime/transforms/inline_calls.h does all three.
//
// An op with one output argument may call it anything. The positions of an unknown op's outputs
// cannot be known, so they are numbered within each name.
absl::StatusOr<FunctionBody> InstantiateFunction(
    const FunctionRef& function, const std::shared_ptr<const FunctionLibrary>& library,
    const OpRegistry& registry);

}  // namespace frit
