#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <memory>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "runtime/exec/control_flow.h"
#include "runtime/graph/graph.h"
#include "runtime/ops/op_kernel.h"

namespace frit {

struct Step;

struct Edge {
  static constexpr int kControl = -1;

  const Step* target;
  int output;  // Or kControl.
  int slot;    // Where the value waits, in the target's frame.
  bool is_last_use = false;
};

// What a step still waits for in one iteration.
struct Readiness {
  int waiting = 0;  // Edges; for a Merge, control edges.
  // Only for a Merge: how many more dead inputs would make it dead. Zero once it has decided.
  int undecided = 0;
  bool dead = false;
};

// A node that has to run each time.
struct Step {
  enum class Kind : uint8_t { kKernel, kArgument, kResult, kControl, kForwardReference };

  const Node* node = nullptr;
  Kind kind = Kind::kKernel;
  ControlOp control = ControlOp::kNone;
  std::unique_ptr<OpKernel> kernel;

  int position = 0;    // Among its frame's steps.
  int first_slot = 0;  // Of its inputs, which are consecutive.
  int num_inputs = 0;
  int num_outputs = 0;
  // Of the argument or result; for an Enter, of its frame; for an Exit, among its frame's.
  int index = 0;
  bool is_loop_invariant = false;  // An Enter that feeds every iteration.

  std::vector<std::pair<int, Tensor>> constant_inputs;
  std::vector<int> reference_inputs;  // To be replaced with their variables' values.
  std::vector<Edge> edges;

  bool is_cheap = true;
  bool may_block = false;
  // For the other steps: whether the last run took long enough to repay a change of thread.
  mutable std::atomic<bool> was_slow{true};
};

// What each iteration of a loop, or each run of the graph outside loops, starts with.
struct FrameLayout {
  std::vector<Readiness> readiness;  // By position.
  int num_slots = 0;
  int num_enters = 0;
  std::vector<const Step*> exits;
  int parallel_iterations = 1;
};

// A graph laid out for running. Nodes whose outputs never change have already run, and survive
// only as constant inputs.
struct Dataflow {
  static absl::StatusOr<std::unique_ptr<Dataflow>> Build(const Graph& graph,
                                                         const KernelEnvironment& environment);

  std::deque<Step> steps;
  std::vector<FrameLayout> frames;
  std::vector<const Step*> initially_ready;
  std::vector<const Step*> results;  // By index.
  int num_arguments = 0;
  int num_expensive_steps = 0;
};

}  // namespace frit
