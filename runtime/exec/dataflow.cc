#include "runtime/exec/dataflow.h"

#include <algorithm>
#include <optional>
#include <ranges>

#include "runtime/base/status.h"
#include "runtime/ops/op_registry.h"
#include "runtime/program/float_mode.h"

namespace frit {
namespace {

// Each iteration in flight holds its values, so more would cost memory and gain nothing.
constexpr int64_t kMaxParallelIterations = 32;
constexpr int64_t kMaxArguments = 1 << 20;

class ProgramBuilder {
 public:
  ProgramBuilder(std::span<Node* const> order, Frames frames, const KernelEnvironment& environment)
      : order_(order),
        frames_(std::move(frames)),
        references_(order),
        environment_(environment),
        steps_(order.size()),
        constants_(order.size()),
        feeds_merge_(order.size()) {}

  absl::StatusOr<std::unique_ptr<Dataflow>> Build() {
    dataflow_->frames.resize(frames_.frames.size());
    for (const Node* node : order_) {
      if (ControlOpOf(*node) != ControlOp::kMerge) continue;
      for (const Output& input : node->inputs) feeds_merge_[input.node->id] = true;
    }
    for (const Node* node : order_) FRIT_RETURN_IF_ERROR(Annotate(Add(*node), node->Describe()));
    for (Step& step : dataflow_->steps) Connect(step);
    for (Step& step : dataflow_->steps) MarkLastUses(step);
    if (std::ranges::count(dataflow_->results, nullptr) > 0) {
      return InvalidArgument("the indices of the graph's results have a gap");
    }
    return std::move(dataflow_);
  }

 private:
  Step::Kind KindOf(const Node& node) const {
    if (node.op == kArgOp) return Step::Kind::kArgument;
    if (node.op == kRetvalOp) return Step::Kind::kResult;
    if (ControlOpOf(node) != ControlOp::kNone) return Step::Kind::kControl;
    return references_.IsForwardedBy(node) ? Step::Kind::kForwardReference : Step::Kind::kKernel;
  }

  absl::Status Add(const Node& node) {
    const Step::Kind kind = KindOf(node);
    std::unique_ptr<OpKernel> kernel;
    if (kind == Step::Kind::kKernel) {
      if (!node.def->make_kernel) return Unimplemented("this op has no kernel");
      FRIT_ASSIGN_OR_RETURN(kernel, node.def->make_kernel(node, environment_));
    }
    constants_[node.id] = Fold(node, kind, kernel.get());
    if (constants_[node.id]) return absl::OkStatus();

    FrameLayout& frame = dataflow_->frames[frames_.runs_in[node.id]];
    Step& step = *(steps_[node.id] = &dataflow_->steps.emplace_back());
    step.node = &node;
    step.kind = kind;
    step.control = ControlOpOf(node);
    step.is_cheap = kernel == nullptr || kernel->IsCheap();
    step.may_block = node.def->may_block;
    step.kernel = std::move(kernel);
    step.num_inputs = static_cast<int>(node.inputs.size());
    step.num_outputs = static_cast<int>(node.output_types.size());
    step.position = static_cast<int>(frame.readiness.size());
    step.first_slot = frame.num_slots;
    frame.readiness.emplace_back();
    frame.num_slots += step.num_inputs;
    dataflow_->num_expensive_steps += step.is_cheap ? 0 : 1;

    if (step.control == ControlOp::kEnter) AddEnter(step);
    if (step.control == ControlOp::kExit) {
      step.index = static_cast<int>(frame.exits.size());
      frame.exits.push_back(&step);
    }
    const bool is_boundary = kind == Step::Kind::kArgument || kind == Step::Kind::kResult;
    return is_boundary ? AddArgumentOrResult(step) : absl::OkStatus();
  }

  void AddEnter(Step& step) {
    const Node& node = *step.node;
    step.index = frames_.outputs_to[node.id];
    step.is_loop_invariant = node.attr<bool>("is_constant");
    FrameLayout& loop = dataflow_->frames[step.index];
    ++loop.num_enters;
    loop.parallel_iterations = static_cast<int>(
        std::clamp<int64_t>(node.attr<int64_t>("parallel_iterations"), 1, kMaxParallelIterations));
  }

  absl::Status AddArgumentOrResult(Step& step) {
    const int64_t index = step.node->attr<int64_t>("index");

    if (index < 0 || index >= kMaxArguments)
      return InvalidArgument("index ", index, " is out of range");
    if (frames_.runs_in[step.node->id] != Frames::kRoot) return InvalidArgument("it is in a loop");
    step.index = static_cast<int>(index);
    if (step.kind == Step::Kind::kArgument) {
      dataflow_->num_arguments = std::max(dataflow_->num_arguments, step.index + 1);
    }
    std::vector<const Step*>& same_kind =
        step.kind == Step::Kind::kResult ? dataflow_->results : arguments_;
    if (index >= std::ssize(same_kind)) same_kind.resize(index + 1);
    if (same_kind[index] != nullptr) return InvalidArgument("index ", index, " is taken");
    same_kind[index] = &step;
    return absl::OkStatus();
  }

  // The node's outputs, if they are the same in every run and take no time to find. An error is
  // left for the run to report.
  std::optional<std::vector<Tensor>> Fold(const Node& node, Step::Kind kind, OpKernel* kernel) {
    // A Merge acts on the arrival of a value.
    if (feeds_merge_[node.id]) return std::nullopt;
    for (const Node* control : node.control_inputs) {
      if (!constants_[control->id]) return std::nullopt;
    }
    std::vector<Tensor> inputs;
    for (int i = 0; i < std::ssize(node.inputs); ++i) {
      const auto& values = constants_[node.inputs[i].node->id];
      if (!values || references_.IsReadAt(node, i)) return std::nullopt;
      inputs.push_back((*values)[node.inputs[i].index]);
    }
    if (kind == Step::Kind::kForwardReference) return inputs;
    if (kernel == nullptr) return std::nullopt;
    const bool is_trivial = !node.def->is_stateful && (inputs.empty() || kernel->IsCheap());
    if (!is_trivial && !kernel->IsConstant()) return std::nullopt;

    std::vector<Tensor> outputs(node.output_types.size());
    KernelContext context{inputs, outputs};
    const ScopedFloatMode float_mode;
    if (!kernel->Compute(context).ok() || !std::ranges::all_of(outputs, &Tensor::valid)) {
      return std::nullopt;
    }
    return outputs;
  }

  void Connect(Step& step) {
    const Node& node = *step.node;
    Readiness& readiness = dataflow_->frames[frames_.runs_in[node.id]].readiness[step.position];
    for (int i = 0; i < step.num_inputs; ++i) {
      const Output input = node.inputs[i];
      if (references_.IsReadAt(node, i)) step.reference_inputs.push_back(i);
      if (const auto& values = constants_[input.node->id]) {
        step.constant_inputs.emplace_back(i, (*values)[input.index]);
        continue;
      }
      Step& source = *steps_[input.node->id];
      source.edges.push_back({&step, input.index, step.first_slot + i});
      if (step.control != ControlOp::kMerge) {
        ++readiness.waiting;
      } else if (source.control != ControlOp::kNextIteration) {
        ++readiness.undecided;
      }
    }
    for (const Node* control : node.control_inputs) {
      if (constants_[control->id]) continue;
      steps_[control->id]->edges.push_back({&step, Edge::kControl, 0});
      ++readiness.waiting;
    }
    if (step.control == ControlOp::kMerge) readiness.undecided = std::max(readiness.undecided, 1);
    if (readiness.waiting == 0 && readiness.undecided == 0) {
      dataflow_->initially_ready.push_back(&step);
    }
  }

  static void MarkLastUses(Step& step) {
    std::vector<bool> seen(step.num_outputs);
    for (Edge& edge : std::views::reverse(step.edges)) {
      if (edge.output == Edge::kControl) continue;
      edge.is_last_use = !seen[edge.output];
      seen[edge.output] = true;
    }
  }

  std::span<Node* const> order_;
  const Frames frames_;
  const References references_;
  const KernelEnvironment& environment_;
  std::unique_ptr<Dataflow> dataflow_ = std::make_unique<Dataflow>();
  std::vector<const Step*> arguments_;
  // By node id.
  std::vector<Step*> steps_;
  std::vector<std::optional<std::vector<Tensor>>> constants_;
  std::vector<bool> feeds_merge_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Dataflow>> Dataflow::Build(const Graph& graph,
                                                          const KernelEnvironment& environment) {
  FRIT_RETURN_IF_ERROR(RequireAllResolved(graph));
  FRIT_ASSIGN_OR_RETURN(const std::vector<Node*> order, graph.TopologicalOrder());
  FRIT_ASSIGN_OR_RETURN(Frames frames, AnalyzeFrames(order));
  return ProgramBuilder(order, std::move(frames), environment).Build();
}

}  // namespace frit
