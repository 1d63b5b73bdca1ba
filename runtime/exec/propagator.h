#pragma once

#include <memory>
#include <span>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "runtime/exec/dataflow.h"

namespace frit {

struct LoopState;

// The values in flight in one turn of a loop, or in the graph outside loops.
struct Iteration {
  Iteration(const FrameLayout& layout, LoopState* owner);
  ~Iteration();

  LoopState* loop;  // Null outside loops.
  int64_t number = 0;
  std::vector<Tensor> slots;
  std::vector<Readiness> readiness;
  int unfinished_steps = 0;  // Ready or running.
  std::vector<std::unique_ptr<LoopState>> inner_loops;
};

// A step whose inputs are all there. Until it finishes, they are its own.
struct Task {
  const Step* step;
  Iteration* iteration;
  bool dead;

  std::span<Tensor> inputs() const {
    return std::span(iteration->slots).subspan(step->first_slot, step->num_inputs);
  }
};

// One thread's tasks, by how they are best run.
struct ReadyTasks {
  void Add(Task task) {
    const Step& step = *task.step;
    if (step.may_block && !task.dead) return blocking.push_back(task);
    const bool is_slow =
        !task.dead && !step.is_cheap && step.was_slow.load(std::memory_order_relaxed);
    (is_slow ? slow : quick).push_back(task);
  }

  absl::InlinedVector<Task, 16> quick;
  absl::InlinedVector<Task, 16> slow;
  absl::InlinedVector<Task, 1> blocking;
};

// Carries values and deadness along the edges in one run, and starts and retires the iterations
// of its loops. A dead value is a tensor that is not valid(). Not thread-safe.
class Propagator {
 public:
  Propagator(const Dataflow& dataflow, ReadyTasks& ready);

  // Moves from `outputs`, and adds the tasks that become ready.
  void Finish(const Task& task, std::span<Tensor> outputs, ReadyTasks& ready);

 private:
  void Enter(const Task& task, Tensor value, ReadyTasks& ready);

  const Dataflow& dataflow_;
  Iteration root_;
};

}  // namespace frit
