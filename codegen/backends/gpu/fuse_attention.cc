// Implements FuseAttention.

#include <algorithm>

#include "codegen/backends/gpu/attention.h"
#include "codegen/fusion/unit_graph.h"
#include "codegen/kernel/access.h"
#include "codegen/kernel/domain.h"

namespace frit::gpu {
namespace {

using ir::Instruction;
using ir::Opcode;

// With fewer queries or keys, the tiles would be mostly empty.
constexpr int64_t kMinLength = 8;
// Past this a warp's sums leave its registers, and the tiles leave shared memory.
constexpr int64_t kMaxHeadWidth = 128;

bool Writes(const FusedKernel& fused, const Instruction* value) {
  const auto found = std::ranges::find(fused.buffers, value);
  return found != fused.buffers.end() &&
         fused.kernel.buffers[found - fused.buffers.begin()].written;
}

// Null unless the kernel is a dot with whatever follows it.
const Instruction* DotOf(const FusedKernel& fused) {
  const auto found = std::ranges::find_if(
      fused.members, [](const Instruction* member) { return IsContraction(*member); });
  return found != fused.members.end() && (*found)->opcode == Opcode::kDot ? *found : nullptr;
}

class AttentionFuser {
 public:
  AttentionFuser(const ir::Function& function, std::vector<FusedKernel>& kernels)
      : function_(function), kernels_(kernels), successors_(kernels.size()) {
    for (const FusedKernel& fused : kernels) {
      for (const int before : fused.predecessors) ++successors_[before];
    }
  }

  void Run() {
    std::vector<int> new_number(kernels_.size());
    for (int last = 0; last < std::ssize(kernels_); ++last) {
      if (DotOf(kernels_[last]) != nullptr) FuseEndingAt(last);
    }
    int next = 0;
    for (size_t k = 0; k < kernels_.size(); ++k) {
      new_number[k] = kernels_[k].members.empty() ? -1 : next++;
      for (int& before : kernels_[k].predecessors) before = new_number[before];
    }
    std::erase_if(kernels_, [](const FusedKernel& fused) { return fused.members.empty(); });
  }

 private:
  // Whether nothing but its one successor needs the kernel's work.
  bool IsPrivate(int k) const {
    const FusedKernel& fused = kernels_[k];
    return successors_[k] == 1 && !fused.kernel.Has(KernelNode::Kind::kCheck) &&
           std::ranges::none_of(function_.results(), [&](const Instruction* result) {
             return Writes(fused, &WithoutReshapes(*result));
           });
  }

  void FuseEndingAt(int last) {
    for (const int softmax : kernels_[last].predecessors) {
      if (kernels_[softmax].is_contraction ||
          !kernels_[softmax].kernel.Has(KernelNode::Kind::kReduce) || !IsPrivate(softmax)) {
        continue;
      }
      for (const int first : kernels_[softmax].predecessors) {
        if (DotOf(kernels_[first]) != nullptr && IsPrivate(first) && TryMerge(first, softmax, last))
          return;
      }
    }
  }

  bool TryMerge(int first, int softmax, int last) {
    FusedKernel merged;
    for (const int k : {first, softmax, last}) {
      merged.members.insert(merged.members.end(), kernels_[k].members.begin(),
                            kernels_[k].members.end());
      for (const int before : kernels_[k].predecessors) {
        if (before != first && before != softmax) merged.predecessors.push_back(before);
      }
    }
    std::optional<BuiltKernel> built =
        Build(merged.members, TermCount(*DotOf(kernels_[first])), kernels_[last]);
    if (!built) return false;
    static_cast<BuiltKernel&>(merged) = *std::move(built);
    kernels_[last] = std::move(merged);
    kernels_[first] = kernels_[softmax] = {};
    return true;
  }

  std::optional<BuiltKernel> Build(const std::vector<const Instruction*>& instructions,
                                   Extent depth, const FusedKernel& last) {
    const Instruction& dot = *DotOf(last);
    const Extent columns = dot.type.rank() < 2 ? Extent(1) : dot.type.shape.back();
    const Extent keys = TermCount(dot);
    if (Greatest(depth, columns) > kMaxHeadWidth || columns % 2 != 0 || keys < kMinLength)
      return std::nullopt;
    if (!graph_) graph_.emplace(function_);
    std::vector<Unit> members;
    std::vector<Unit> sinks;
    for (const Unit& unit : graph_->units) {
      if (std::ranges::count(instructions, unit.instruction) == 0) continue;
      const bool is_first_dot = IsContraction(*unit.instruction) && unit.instruction != &dot;
      if (!unit.IsWhole() || unit.instruction->opcode == Opcode::kScan ||
          (NeedsRowLoops(*unit.instruction) && !is_first_dot &&
           TermCount(*unit.instruction) != keys)) {
        return std::nullopt;
      }
      members.push_back(unit);
      if (unit.instruction->opcode == Opcode::kCheck || Writes(last, unit.instruction))
        sinks.push_back(unit);
    }
    const Domain domain{.before = {dot.type.size() / columns},
                        .row = {keys},
                        .after = {columns},
                        .is_contraction = true,
                        .inner_depth = depth};
    std::optional<BuiltKernel> built = BuildKernel(members, sinks, graph_->recomputed, domain);
    const std::optional<Attention> attention = built ? FindAttention(built->kernel) : std::nullopt;
    if (!attention) return std::nullopt;
    Kernel arranged = built->kernel;
    return ArrangeAttention(arranged, *attention).rows >= kMinLength ? std::move(built)
                                                                     : std::nullopt;
  }

  const ir::Function& function_;
  std::vector<FusedKernel>& kernels_;  // Those that were merged into a later one have no members.
  std::vector<int> successors_;
  std::optional<UnitGraph> graph_;
};

}  // namespace

void FuseAttention(const ir::Function& function, std::vector<FusedKernel>& kernels) {
  AttentionFuser(function, kernels).Run();
}

}  // namespace frit::gpu
