#include "runtime/exec/propagator.h"

#include <algorithm>
#include <deque>
#include <ranges>
#include <utility>

namespace frit {

// One execution of a loop, from its first Enter until its last iteration is over.
struct LoopState {
  // A step's only output, on its way into an iteration.
  struct Arrival {
    const Step* step;
    Tensor value;
  };

  LoopState(const FrameLayout& frame, Iteration& outer)
      : layout(frame),
        parent(outer),
        awaited_enters(frame.num_enters),
        exited(frame.exits.size()) {}

  const FrameLayout& layout;
  Iteration& parent;
  int awaited_enters;
  std::vector<bool> exited;
  std::vector<Arrival> invariants;
  std::vector<Arrival> deferred;  // For an iteration that may not start yet.
  int64_t iterations_started = 0;
  std::deque<std::unique_ptr<Iteration>> iterations;  // Oldest first.
  std::vector<std::unique_ptr<Iteration>> spare;
};

Iteration::Iteration(const FrameLayout& layout, LoopState* owner)
    : loop(owner), slots(layout.num_slots), readiness(layout.readiness) {}

Iteration::~Iteration() = default;

namespace {

// Records the arrival of a live or dead input. Returns whether the step is to get its value.
bool Arrive(const Edge& edge, bool live, Readiness& readiness, bool& became_ready) {
  const bool is_control = edge.output == Edge::kControl;
  if (edge.target->control != ControlOp::kMerge) {
    readiness.dead |= !live;
    became_ready = --readiness.waiting == 0;
    return live && !is_control;
  }
  if (is_control) {
    became_ready = --readiness.waiting == 0 && readiness.undecided == 0;
    return false;
  }
  if (readiness.undecided == 0) return false;
  readiness.undecided = live ? 0 : readiness.undecided - 1;
  readiness.dead = !live;
  became_ready = readiness.waiting == 0 && readiness.undecided == 0;
  return live;
}

void Deliver(const Step& step, std::span<Tensor> outputs, bool dead, Iteration& to,
             ReadyTasks& ready) {
  for (const Edge& edge : step.edges) {
    Readiness& readiness = to.readiness[edge.target->position];
    const bool live = edge.output == Edge::kControl ? !dead : outputs[edge.output].valid();
    bool became_ready = false;
    if (Arrive(edge, live, readiness, became_ready)) {
      if (edge.is_last_use) {
        to.slots[edge.slot] = std::move(outputs[edge.output]);
      } else {
        to.slots[edge.slot] = outputs[edge.output];
      }
    }
    if (became_ready) {
      ++to.unfinished_steps;
      ready.Add(
          {edge.target, &to, readiness.dead && edge.target->control != ControlOp::kControlTrigger});
    }
  }
}

void DeliverOne(const Step& step, Tensor value, Iteration& to, ReadyTasks& ready) {
  Deliver(step, {&value, 1}, !value.valid(), to, ready);
}

Iteration& StartIteration(LoopState& loop, ReadyTasks& ready) {
  if (loop.spare.empty()) {
    loop.iterations.push_back(std::make_unique<Iteration>(loop.layout, &loop));
  } else {
    loop.iterations.push_back(std::move(loop.spare.back()));
    loop.spare.pop_back();
    loop.iterations.back()->readiness = loop.layout.readiness;
  }
  Iteration& iteration = *loop.iterations.back();
  iteration.number = loop.iterations_started++;
  for (const auto& [step, value] : loop.invariants) DeliverOne(*step, value, iteration, ready);
  for (auto& [step, value] : loop.deferred) DeliverOne(*step, std::move(value), iteration, ready);
  loop.deferred.clear();
  return iteration;
}

void PassToNextIteration(const Task& task, Tensor value, ReadyTasks& ready) {
  LoopState& loop = *task.iteration->loop;
  const int64_t next = task.iteration->number + 1 - loop.iterations.front()->number;
  if (next < std::ssize(loop.iterations)) {
    return DeliverOne(*task.step, std::move(value), *loop.iterations[next], ready);
  }
  loop.deferred.push_back({task.step, std::move(value)});
  if (next < loop.layout.parallel_iterations) StartIteration(loop, ready);
}

void Exit(LoopState& loop, const Step& step, Tensor value, ReadyTasks& ready) {
  if (loop.exited[step.index]) return;
  loop.exited[step.index] = true;
  DeliverOne(step, std::move(value), loop.parent, ready);
}

// Retires the loop's finished iterations, and returns whether none remain.
bool RetireIterations(LoopState& loop, ReadyTasks& ready) {
  while (loop.awaited_enters == 0 && !loop.iterations.empty()) {
    Iteration& oldest = *loop.iterations.front();
    if (oldest.unfinished_steps > 0 || !oldest.inner_loops.empty()) return false;
    // Steps that never became ready leave their inputs behind.
    for (Tensor& slot : oldest.slots) {
      if (slot.valid()) slot = Tensor();
    }
    loop.spare.push_back(std::move(loop.iterations.front()));
    loop.iterations.pop_front();
    if (!loop.deferred.empty()) StartIteration(loop, ready);
  }
  return loop.iterations.empty();
}

// Returns whether the loop has finished, in which case it is gone.
bool RetireLoop(LoopState& loop, ReadyTasks& ready) {
  if (!RetireIterations(loop, ready)) return false;
  // Only now is it certain that an Exit without a value will never get one.
  for (const Step* exit : loop.layout.exits) Exit(loop, *exit, Tensor(), ready);
  const LoopState* finished = &loop;
  std::erase_if(loop.parent.inner_loops,
                [&](const auto& inner) { return inner.get() == finished; });
  return true;
}

}  // namespace

Propagator::Propagator(const Dataflow& dataflow, ReadyTasks& ready)
    : dataflow_(dataflow), root_(dataflow.frames[Frames::kRoot], nullptr) {
  // The last to be added runs first.
  for (const Step* step : std::views::reverse(dataflow.initially_ready)) {
    ready.Add({step, &root_, false});
  }
  root_.unfinished_steps = static_cast<int>(dataflow.initially_ready.size());
}

void Propagator::Enter(const Task& task, Tensor value, ReadyTasks& ready) {
  const FrameLayout& layout = dataflow_.frames[task.step->index];
  auto& loops = task.iteration->inner_loops;
  auto found = std::ranges::find_if(loops, [&](auto& loop) { return &loop->layout == &layout; });
  if (found == loops.end()) {
    found = loops.insert(found, std::make_unique<LoopState>(layout, *task.iteration));
    StartIteration(**found, ready);
  }
  LoopState& loop = **found;
  if (task.step->is_loop_invariant) {
    for (const auto& iteration : loop.iterations) DeliverOne(*task.step, value, *iteration, ready);
    loop.invariants.push_back({task.step, std::move(value)});
  } else {
    DeliverOne(*task.step, std::move(value), *loop.iterations.front(), ready);
  }
  --loop.awaited_enters;
  RetireLoop(loop, ready);
}

void Propagator::Finish(const Task& task, std::span<Tensor> outputs, ReadyTasks& ready) {
  Iteration& iteration = *task.iteration;
  switch (task.step->control) {
    case ControlOp::kEnter: Enter(task, std::move(outputs[0]), ready); break;
    case ControlOp::kExit:
      if (!task.dead) Exit(*iteration.loop, *task.step, std::move(outputs[0]), ready);
      break;
    case ControlOp::kNextIteration:
      if (!task.dead) PassToNextIteration(task, std::move(outputs[0]), ready);
      break;
    default: Deliver(*task.step, outputs, task.dead, iteration, ready);
  }
  if (--iteration.unfinished_steps > 0) return;
  for (LoopState* loop = iteration.loop; loop != nullptr;) {
    LoopState* outer = loop->parent.loop;
    loop = RetireLoop(*loop, ready) ? outer : nullptr;
  }
}

}  // namespace frit
