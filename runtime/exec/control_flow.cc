#include "runtime/exec/control_flow.h"

#include <algorithm>
#include <map>
#include <utility>

#include "absl/strings/strip.h"
#include "runtime/base/status.h"
#include "runtime/ops/op_def.h"

namespace frit {
namespace {

std::vector<const Node*> Sources(const Node& node) {
  std::vector<const Node*> sources(node.control_inputs.begin(), node.control_inputs.end());
  for (const Output& input : node.inputs) sources.push_back(input.node);
  return sources;
}

bool IsBackEdgeSource(const Node* node) { return ControlOpOf(*node) == ControlOp::kNextIteration; }

std::string DescribeFrame(const Frames& frames, int frame) {
  if (frame == Frames::kRoot) return "outside all loops";
  return absl::StrCat("in the loop '", frames.frames[frame].name, "'");
}

absl::Status CheckSources(const Frames& frames, const Node& node) {
  const int frame = frames.runs_in[node.id];
  for (const Node* source : Sources(node)) {
    if (IsBackEdgeSource(source) && ControlOpOf(node) != ControlOp::kMerge) {
      return InvalidArgument(node.Describe(), " follows ", source->Describe(),
                             ", which only a Merge may");
    }
    if (frames.outputs_to[source->id] != frame) {
      return InvalidArgument(node.Describe(), " is ", DescribeFrame(frames, frame),
                             ", but its input '", source->name, "' is ",
                             DescribeFrame(frames, frames.outputs_to[source->id]));
    }
  }
  return absl::OkStatus();
}

}  // namespace

ControlOp ControlOpOf(const Node& node) {
  absl::string_view op = node.op;
  absl::ConsumePrefix(&op, "Ref");
  if (op == "Switch" || op == "_SwitchN") return ControlOp::kSwitch;
  if (op == "Merge") return ControlOp::kMerge;
  if (op == "Enter") return ControlOp::kEnter;
  if (op == "Exit") return ControlOp::kExit;
  if (op == "NextIteration") return ControlOp::kNextIteration;
  if (op == "LoopCond") return ControlOp::kLoopCond;
  if (op == "ControlTrigger") return ControlOp::kControlTrigger;
  return ControlOp::kNone;
}

absl::StatusOr<Frames> AnalyzeFrames(std::span<Node* const> order) {
  Frames frames;
  frames.frames.emplace_back();
  frames.runs_in.resize(order.size(), Frames::kRoot);
  frames.outputs_to.resize(order.size(), Frames::kRoot);
  std::map<std::pair<int, std::string>, int> children;

  for (const Node* node : order) {
    int frame = Frames::kRoot;
    for (const Node* source : Sources(*node)) {
      if (!IsBackEdgeSource(source)) frame = std::max(frame, frames.outputs_to[source->id]);
    }
    frames.runs_in[node->id] = frames.outputs_to[node->id] = frame;

    const ControlOp op = ControlOpOf(*node);
    if (op == ControlOp::kEnter) {
      const auto* name = node->FindAttr<std::string>("frame_name");
      if (name == nullptr) return InvalidArgument(node->Describe(), " has no frame_name");
      const auto [child, is_new] = children.try_emplace({frame, *name}, frames.frames.size());
      if (is_new) frames.frames.push_back({*name, frame});
      frames.outputs_to[node->id] = child->second;
    } else if (op == ControlOp::kExit || op == ControlOp::kNextIteration) {
      if (frame == Frames::kRoot) return InvalidArgument(node->Describe(), " is in no loop");
      if (op == ControlOp::kExit) frames.outputs_to[node->id] = frames.frames[frame].parent;
    }
  }
  for (const Node* node : order) FRIT_RETURN_IF_ERROR(CheckSources(frames, *node));
  return frames;
}

References::References(std::span<Node* const> order) : forwards_(order.size()) {
  for (const Node* node : order) {
    const bool forwards = node->op == "Identity" || node->op == "Switch" || node->op == "Enter";
    forwards_[node->id] = forwards && !node->inputs.empty() && IsReference(node->inputs[0]);
  }
}

bool References::IsReference(Output output) const {
  const Node& node = *output.node;
  return forwards_[node.id] ||
         (node.def != nullptr && output.index < std::ssize(node.output_types) &&
          node.def->OutputArg(node, output.index).is_ref);
}

bool References::IsReadAt(const Node& node, int input) const {
  return IsReference(node.inputs[input]) && !(input == 0 && forwards_[node.id]) &&
         !node.def->InputArg(node, input).is_ref;
}

}  // namespace frit
