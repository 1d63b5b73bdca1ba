// Implements FuseAttention.

#include <algorithm>
#include <set>

#include "absl/container/flat_hash_set.h"
#include "codegen/backends/gpu/attention.h"
#include "codegen/backends/gpu/scores.h"
#include "codegen/fusion/unit_graph.h"
#include "codegen/kernel/access.h"
#include "codegen/kernel/domain.h"
#include "runtime/base/contractible_dag.h"

namespace frit::gpu {
namespace {

using ir::Instruction;
using ir::Opcode;

// With fewer queries or keys, the tiles would be mostly empty.
constexpr int64_t kMinLength = 8;

// What the last of an attention's kernels ends in: its dot, or else its one reduction.
const Instruction* SumOf(const FusedKernel& fused) {
  const auto is_sum = [](const Instruction* member) { return NeedsRowLoops(*member); };
  if (std::ranges::count_if(fused.members, is_sum) != 1) return nullptr;
  const Instruction* sum = *std::ranges::find_if(fused.members, is_sum);
  return sum->opcode == Opcode::kDot || sum->opcode == Opcode::kReduce ? sum : nullptr;
}

class AttentionFuser {
 public:
  AttentionFuser(const ir::Function& function, std::vector<FusedKernel>& kernels)
      : function_(function),
        kernels_(kernels),
        kinds_(FindScores(function)),
        dag_(static_cast<int>(kernels.size())),
        kernel_of_(function.size(), -1),
        holders_(function.size()) {
    for (int k = 0; k < std::ssize(kernels); ++k) {
      for (const int before : kernels[k].predecessors) dag_.AddEdge(before, k);
      for (const Instruction* member : kernels[k].members) kernel_of_[member->id] = k;
      for (const Instruction* value : kernels[k].buffers) holders_[value->id].push_back(k);
    }
    for (const Instruction* result : function.results())
      holders_[WithoutReshapes(*result).id].push_back(kCaller);
  }

  void Run() {
    bool changed = false;
    for (int last = 0; last < std::ssize(kernels_); ++last) {
      const Instruction* sum = SumOf(kernels_[last]);
      if (sum == nullptr) continue;
      changed |= std::ranges::any_of(sum->operands, [&](const Instruction* weights) {
        return kinds_[weights->id] == ScoreKind::kWeight && TryMerge(last, *sum, *weights);
      });
    }
    if (!changed) return;
    std::vector<FusedKernel> ordered;
    std::vector<int> position(kernels_.size());
    for (const int k : dag_.TopologicalOrder()) {
      position[k] = static_cast<int>(ordered.size());
      std::vector<int>& predecessors = ordered.emplace_back(std::move(kernels_[k])).predecessors;
      predecessors.clear();
      for (const int before : dag_.Predecessors(k)) predecessors.push_back(position[before]);
    }
    kernels_ = std::move(ordered);
  }

 private:
  static constexpr int kCaller = -1;

  struct Group {
    std::set<int> kernels;
    std::vector<const Instruction*> products;
  };

  // The kernels from the thin products to `weights`.
  Group GroupOf(const Instruction& weights, int last) const {
    Group group{{last}};
    absl::flat_hash_set<const Instruction*> seen = {&weights};
    for (std::vector pending = {&weights}; !pending.empty();) {
      const Instruction& op = *pending.back();
      pending.pop_back();
      if (kernel_of_[op.id] >= 0) group.kernels.insert(kernel_of_[op.id]);
      if (op.opcode == Opcode::kDot) {
        group.products.push_back(&op);
        continue;
      }
      for (const Instruction* operand : op.operands) {
        if (kinds_[operand->id] != ScoreKind::kNone && seen.insert(operand).second)
          pending.push_back(operand);
      }
    }
    return group;
  }

  bool TryMerge(int last, const Instruction& sum, const Instruction& weights) {
    const Group group = GroupOf(weights, last);
    const std::vector<int> parts(group.kernels.begin(), group.kernels.end());
    FusedKernel merged;
    for (const int k : parts) {
      if (is_merged_.contains(k)) return false;
      merged.members.insert(merged.members.end(), kernels_[k].members.begin(),
                            kernels_[k].members.end());
    }
    std::optional<BuiltKernel> built = Build(group, merged.members, sum);
    const std::optional<int> place = built ? dag_.Merge(parts) : std::nullopt;
    if (!built || !place) return false;
    static_cast<BuiltKernel&>(merged) = *std::move(built);
    for (const int k : parts) kernels_[k] = {};
    kernels_[*place] = std::move(merged);
    is_merged_.insert(parts.begin(), parts.end());
    return true;
  }

  std::optional<BuiltKernel> Build(const Group& group,
                                   const std::vector<const Instruction*>& instructions,
                                   const Instruction& sum) {
    const bool has_values = sum.opcode == Opcode::kDot;
    const Extent columns = has_values && sum.type.rank() >= 2 ? sum.type.shape.back() : Extent(1);
    const Extent keys = TermCount(sum);
    const Extent depth = TermCount(*group.products[0]);
    if (columns > kMaxHeadWidth || (has_values && columns % 2 != 0) || keys < kMinLength)
      return std::nullopt;
    if (!graph_) graph_.emplace(function_);
    std::vector<Unit> members;
    std::vector<Unit> sinks;
    // These go last, so that the builder knows which of their elements the weights read.
    std::vector<Unit> statistics;
    for (const Unit& unit : graph_->units) {
      const Instruction& op = *unit.instruction;
      if (std::ranges::count(instructions, &op) == 0) continue;
      const bool is_last = kernel_of_[op.id] == kernel_of_[sum.id];
      const Extent terms = std::ranges::count(group.products, &op) > 0 ? depth : keys;
      if ((!unit.IsWhole() && op.opcode != Opcode::kCopy) || op.opcode == Opcode::kScan ||
          (NeedsRowLoops(op) && TermCount(op) != terms)) {
        return std::nullopt;
      }
      members.push_back(unit);
      const auto is_outside = [&](int k) { return !group.kernels.contains(k); };
      if (op.opcode != Opcode::kCheck && std::ranges::none_of(holders_[op.id], is_outside))
        continue;
      // Of what comes before the sum, only a softmax's maxima and totals can be kept.
      if (!is_last && (unit.IsWhole() || unit.value().opcode != Opcode::kReduce))
        return std::nullopt;
      (is_last ? sinks : statistics).push_back(unit);
    }
    sinks.insert(sinks.end(), statistics.begin(), statistics.end());
    const Domain domain{.before = {sum.type.size() / columns},
                        .row = {keys},
                        .after = {columns},
                        .is_contraction = true,
                        .inner_depth = depth};
    std::optional<BuiltKernel> built = BuildKernel(members, sinks, graph_->recomputed, domain);
    const std::optional<Attention> attention = built ? FindAttention(built->kernel) : std::nullopt;
    if (!attention || attention->HasValues() != has_values) return std::nullopt;
    Kernel arranged = built->kernel;
    return ArrangeAttention(arranged, *attention).rows >= kMinLength ? std::move(built)
                                                                     : std::nullopt;
  }

  const ir::Function& function_;
  std::vector<FusedKernel>& kernels_;  // Those that were merged into another have no members.
  const std::vector<ScoreKind> kinds_;
  ContractibleDag dag_;
  // By instruction, before any merge: the kernel that computes it, and those that load or store it.
  std::vector<int> kernel_of_;
  std::vector<std::vector<int>> holders_;
  absl::flat_hash_set<int> is_merged_;
  std::optional<UnitGraph> graph_;
};

}  // namespace

void FuseAttention(const ir::Function& function, std::vector<FusedKernel>& kernels) {
  AttentionFuser(function, kernels).Run();
}

}  // namespace frit::gpu
