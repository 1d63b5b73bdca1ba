#include "codegen/fusion/fusion.h"

#include <algorithm>

#include "codegen/fusion/unit_graph.h"
#include "runtime/base/contractible_dag.h"
#include "runtime/base/status.h"

namespace frit {
namespace {

using ir::Opcode;

// Bounds the time that LLVM and the trial builds take, which both grow faster than the kernel.
constexpr size_t kMaxUnits = 300;
// Past this many streams, the prefetchers lose track and the pointers leave the registers.
constexpr size_t kMaxBuffers = 32;
constexpr size_t kMaxReaderKernels = 6;
// About what storing an element and loading it again would cost.
constexpr double kMaxWaste = 4;
// What counts as none: a border, or a value per row.
constexpr double kSlack = 0.5;

bool HasKernel(const ir::Instruction& instruction) {
  return instruction.opcode != Opcode::kArgSort && instruction.opcode != Opcode::kConvInputGrad &&
         instruction.opcode != Opcode::kConvFilterGrad;
}

// A contraction's epilogue runs on whole tiles, so it must find its operands a vector at a time.
bool SlowsContraction(const BuiltKernel& built) {
  const Kernel& kernel = built.kernel;
  if (!built.is_contraction || kernel.outer_loops.empty()) return false;
  const LoopSet row_loops = kernel.RowLoopSet();
  return std::ranges::any_of(kernel.nodes, [&](const KernelNode& node) {
    return node.IsAccess() && (node.loops & row_loops) == 0 &&
           kernel.StrideAlong(node.operands[0], kernel.outer_loops.back()) == nullptr;
  });
}

class Fuser {
 public:
  explicit Fuser(const ir::Function& function)
      : graph_(function),
        size_(static_cast<int>(graph_.units.size())),
        dag_(size_),
        groups_(size_),
        waste_(size_) {
    for (int unit = 0; unit < size_; ++unit) {
      groups_[unit] = {unit};
      for (const UnitGraph::Edge& edge : graph_.readers[unit]) dag_.AddEdge(unit, edge.unit);
    }
  }

  void MergeIntoReaders() {
    for (int unit = size_ - 1; unit >= 0; --unit) {
      std::vector<int> readers;
      bool is_stored = graph_.always_stored[unit];
      for (const UnitGraph::Edge& edge : graph_.readers[unit]) {
        const int group = dag_.Find(edge.unit);
        is_stored = is_stored || edge.through_memory;
        if (edge.through_memory || std::ranges::find(readers, group) != readers.end()) continue;
        readers.push_back(group);
        if (readers.size() > kMaxReaderKernels) break;
      }
      if (readers.size() > 1 && readers.size() <= kMaxReaderKernels) {
        std::vector<int> all = readers;
        all.push_back(unit);
        if (TryMerge(all, /*may_repeat_work=*/false)) continue;
      }
      // Repeating work pays only if it keeps the value out of memory.
      const bool may_repeat_work = readers.size() == 1 && !is_stored;
      for (const int reader : readers) TryMerge({dag_.Find(unit), reader}, may_repeat_work);
    }
  }

  absl::StatusOr<std::vector<FusedKernel>> Kernels() const {
    std::vector<FusedKernel> kernels;
    std::vector<int> position(size_);
    for (const int group : dag_.TopologicalOrder()) {
      std::optional<BuiltKernel> built = Build(groups_[group]);
      if (!built)
        return Internal("no kernel for ", OpcodeName(graph_.units[group].instruction->opcode));
      position[group] = static_cast<int>(kernels.size());
      FusedKernel& kernel = kernels.emplace_back(FusedKernel{*std::move(built)});
      for (const int unit : groups_[group])
        kernel.members.push_back(graph_.units[unit].instruction);
      for (const int before : dag_.Predecessors(group))
        kernel.predecessors.push_back(position[before]);
    }
    return kernels;
  }

 private:
  // `units` ascend.
  std::optional<BuiltKernel> Build(const std::vector<int>& units) const {
    std::vector<Unit> members;
    std::vector<Unit> sinks;
    for (const int unit : units) {
      bool is_stored = graph_.always_stored[unit];
      for (const UnitGraph::Edge& edge : graph_.readers[unit]) {
        const bool is_inside = std::ranges::binary_search(units, edge.unit);
        if (is_inside && edge.through_memory) return std::nullopt;
        is_stored = is_stored || !is_inside;
      }
      members.push_back(graph_.units[unit]);
      if (is_stored) sinks.push_back(graph_.units[unit]);
    }
    return BuildKernel(members, sinks, graph_.recomputed);
  }

  bool TryMerge(const std::vector<int>& groups, bool may_repeat_work) {
    std::vector<int> units;
    double waste_so_far = 0;
    for (const int group : groups) {
      units.insert(units.end(), groups_[group].begin(), groups_[group].end());
      waste_so_far += waste_[group];
    }
    const double max_waste =
        may_repeat_work ? kMaxWaste : std::min(waste_so_far + kSlack, kMaxWaste);
    if (units.size() > kMaxUnits || !dag_.CanMerge(groups)) return false;
    std::ranges::sort(units);
    const std::optional<BuiltKernel> built = Build(units);
    if (!built || built->waste > max_waste || built->buffers.size() > kMaxBuffers ||
        SlowsContraction(*built)) {
      return false;
    }
    const int merged = *dag_.Merge(groups);
    groups_[merged] = std::move(units);
    waste_[merged] = built->waste;
    return true;
  }

  UnitGraph graph_;
  int size_;
  ContractibleDag dag_;
  std::vector<std::vector<int>> groups_;  // The units of each vertex that remains in `dag_`.
  std::vector<double> waste_;
};

}  // namespace

absl::StatusOr<std::vector<FusedKernel>> Fuse(const ir::Function& function) {
  for (const auto& instruction : function.instructions()) {
    if (!HasKernel(*instruction)) {
      return Unimplemented("there is no kernel for ", OpcodeName(instruction->opcode));
    }
  }
  Fuser fuser(function);
  fuser.MergeIntoReaders();
  return fuser.Kernels();
}

}  // namespace frit
