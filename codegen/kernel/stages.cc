#include "codegen/kernel/stages.h"

#include <algorithm>

namespace frit {
namespace {

using Kind = KernelNode::Kind;

class SaveChooser {
 public:
  SaveChooser(const Kernel& kernel, Stages& stages, int save_above, int max_saved)
      : kernel_(kernel),
        stages_(stages),
        row_loops_(kernel.RowLoopSet()),
        save_above_(save_above),
        max_saved_(max_saved),
        computed_in_(kernel.size(), -1),
        visited_in_(kernel.size(), -1) {}

  void Visit(NodeId id, int stage) {
    const KernelNode& node = kernel_[id];
    if ((node.loops & row_loops_) == 0 || visited_in_[id] == stage) return;
    visited_in_[id] = stage;
    if (computed_in_[id] >= 0 && (IsSaved(id) || TrySave(id))) {
      stages_.sweeps[stage].restores.push_back(id);
      return;
    }
    if (computed_in_[id] < 0) computed_in_[id] = stage;
    stages_.sweeps[stage].cost += NodeCost(node);
    for (const NodeId operand : node.operands) Visit(operand, stage);
    if (node.kind == Kind::kScan) stages_.sweeps[stage].scans.push_back(id);
  }

 private:
  bool IsSaved(NodeId id) const { return std::ranges::count(stages_.saved, id) > 0; }

  bool TrySave(NodeId id) {
    const Kind kind = kernel_[id].kind;
    if (kind == Kind::kLoop || kind == Kind::kIndex || std::ssize(stages_.saved) >= max_saved_) {
      return false;
    }
    int budget = save_above_;
    if (Affordable(id, budget)) return false;
    stages_.saved.push_back(id);
    stages_.sweeps[computed_in_[id]].saves.push_back(id);
    return true;
  }

  bool Affordable(NodeId id, int& budget) const {
    if ((kernel_[id].loops & row_loops_) == 0 || IsSaved(id)) return true;
    budget -= NodeCost(kernel_[id]);
    return budget >= 0 && std::ranges::all_of(kernel_[id].operands, [&](NodeId operand) {
             return Affordable(operand, budget);
           });
  }

  const Kernel& kernel_;
  Stages& stages_;
  LoopSet row_loops_;
  int save_above_;
  int max_saved_;
  std::vector<int> computed_in_;  // The first stage to compute each node.
  std::vector<int> visited_in_;
};

}  // namespace

Stages::Stages(const Kernel& kernel, int save_above, int max_saved) {
  const LoopSet row_loops = kernel.RowLoopSet();
  std::vector<size_t> stages_before(kernel.size());
  std::vector<NodeId> row_sinks;
  for (NodeId id = 0; id < kernel.size(); ++id) {
    const KernelNode& node = kernel[id];
    size_t stage = 0;
    for (const NodeId operand : node.operands) stage = std::max(stage, stages_before[operand]);
    stages_before[id] = node.kind == Kind::kReduce ? stage + 1 : stage;
    const bool is_row_sink = node.IsSink() && (node.loops & row_loops) != 0;
    if (node.kind == Kind::kReduce || is_row_sink)
      sweeps.resize(std::max(sweeps.size(), stage + 1));
    if (node.kind == Kind::kReduce) sweeps[stage].reductions.push_back(id);
    if (node.IsSink()) (is_row_sink ? row_sinks : final_sinks).push_back(id);
  }
  if (!row_sinks.empty()) sweeps.back().sinks = std::move(row_sinks);

  SaveChooser chooser(kernel, *this, save_above, max_saved);
  for (int stage = 0; stage < std::ssize(sweeps); ++stage) {
    for (const NodeId id : sweeps[stage].reductions) chooser.Visit(kernel[id].operands[0], stage);
    for (const NodeId id : sweeps[stage].sinks) chooser.Visit(id, stage);
  }
}

SortSinks::SortSinks(const Kernel& kernel) {
  const NodeId place = kernel.Find(KernelNode::Kind::kPlace);
  for (const NodeId sink : kernel.Sinks()) {
    const KernelNode& node = kernel[sink];
    if (node.IsAccess() && std::ranges::count(kernel[node.operands[0]].operands, place) > 0) {
      sorted_store = sink;
    } else {
      ((node.loops & kernel.RowLoopSet()) != 0 ? for_each_key : for_each_row).push_back(sink);
    }
  }
}

}  // namespace frit
