#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "runtime/graph/graph.h"

namespace frit {

// The ops that route values and deadness. The Ref variants count as their plain ones.
enum class ControlOp : uint8_t {
  kNone,
  kSwitch,
  kMerge,
  kEnter,
  kExit,
  kNextIteration,
  kLoopCond,
  kControlTrigger,
};

// Goes by the op's name, so the node need not be resolved.
ControlOp ControlOpOf(const Node& node);

// Which loop each node runs in. An Enter runs outside its loop, and an Exit inside.
struct Frames {
  static constexpr int kRoot = 0;

  struct Frame {
    std::string name;
    int parent = -1;
  };
  std::vector<Frame> frames;  // Parents come first.
  // By node id.
  std::vector<int> runs_in;
  std::vector<int> outputs_to;
};

// `order` is the graph's topological order. Fails on an edge that crosses a loop's boundary
// without an Enter or Exit.
absl::StatusOr<Frames> AnalyzeFrames(std::span<Node* const> order);

// Which tensors are references to variables, and so hold the variable's handle at run time. An
// ordinary op gets the value that the variable has when that op starts.
//
// TensorFlow's Identity, Switch and Enter pass on the variable's own buffer, which assignments
// overwrite, and graphs rely on that: `v/read` is how they read `v` after updating it. So these
// ops pass the reference on.
class References {
 public:
  explicit References(std::span<Node* const> order);

  bool IsForwardedBy(const Node& node) const { return forwards_[node.id]; }
  bool IsReference(Output output) const;
  // Whether the input is a reference whose value the node wants.
  bool IsReadAt(const Node& node, int input) const;

 private:
  std::vector<bool> forwards_;
};

}  // namespace frit
