#pragma once

#include <span>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "jit/embed/xla_calls.h"
#include "runtime/graph/graph.h"

namespace frit {

// What a graph does with the variable behind one handle.
struct VariableFacts {
  DType dtype = DType::kInvalid;
  std::string user;  // The first node that uses it, and its op.
  std::string user_op;
  std::string container;  // As its VarHandleOp gives them, if the graph has that.
  std::string name;
  std::string read;  // A ReadVariableOp of it, if there is one.
  bool is_written = false;
  bool is_read_first = false;  // Its first user is `read`, and follows no write.
  bool has_sparse_use = false;
  bool is_gathered = false;  // And never used in full.
  // Whether some use comes after a write through any handle, which may be of the same variable.
  bool follows_a_write = false;
};

// Which variable ops another executor must keep, and how to pass the variables of the others.
// TensorFlow sets the limits: a kernel can lock an existing variable and overwrite it, but cannot
// create one or change its shape. And once a sparse op has used a variable, reading it copies it.
class VariableSurvey {
 public:
  // `order` is the topological order of a graph with resolved ops. With `values_only`, no variable
  // can be locked at all.
  VariableSurvey(std::span<Node* const> order, const XlaCalls& xla_calls, bool values_only);

  // The names of the nodes that must stay outside clusters, each with its reason.
  using Refused = std::vector<std::pair<std::string, const char*>>;
  const Refused& refused() const { return refused_; }

  // Null if no known op uses it. It may be of the graph after clustering.
  const VariableFacts* Find(Output handle) const;

  bool has_writes() const { return has_writes_; }

 private:
  bool has_writes_ = false;
  absl::flat_hash_map<std::string, VariableFacts> facts_;  // By the origin of the handle.
  Refused refused_;
};

}  // namespace frit
