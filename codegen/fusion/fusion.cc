#include "codegen/fusion/fusion.h"

#include <algorithm>
#include <limits>
#include <optional>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "codegen/fusion/group_keys.h"
#include "codegen/fusion/recomputation.h"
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
// In a smaller kernel, repeated work costs less than another kernel would.
constexpr int64_t kLargeKernelElements = 1 << 16;

bool HasKernel(const ir::Instruction& instruction) {
  return instruction.opcode != Opcode::kArgSort && instruction.opcode != Opcode::kLargest &&
         instruction.opcode != Opcode::kConvInputGrad &&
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

// A scatter or a scan of scalars runs one lane wide, and so would all that is fused into it.
bool WastesLanes(const Kernel& kernel) {
  constexpr int kMostCost = 6;
  constexpr int64_t kLeastTurns = 64;
  if (!kernel.outer_loops.empty() || !kernel.HasOrderedRows()) return false;
  int cost = 0;
  for (const KernelNode& node : kernel.nodes) {
    if (node.kind == KernelNode::Kind::kElementwise && node.loops != 0) cost += NodeCost(node);
  }
  return cost > kMostCost && kernel.Points(kernel.row_loops) >= kLeastTurns;
}

// Proving that a merge closes no cycle searches the units between its ends. Without a bound, that
// is quadratic in a deep graph whose early values are read at its end.
constexpr size_t kMaxUnitsBetween = 512;

class Fuser {
 public:
  explicit Fuser(UnitGraph graph)
      : graph_(std::move(graph)),
        keys_(graph_.recomputed),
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
        if (TryMerge(all, /*saved_elements=*/0)) continue;
      }
      // Repeating work pays only if it keeps the value out of memory.
      const bool stays_out = readers.size() == 1 && !is_stored;
      const Extent saved_elements = stays_out ? graph_.units[unit].value().type.size() : Extent(0);
      for (const int reader : readers) TryMerge({dag_.Find(unit), reader}, saved_elements);
    }
  }

  // The pieces of a concat along a short last axis write the same cache lines.
  void MergeInterleavedPieces() {
    for (int unit = 1; unit < size_; ++unit) {
      const Unit& piece = graph_.units[unit];
      if (piece.part <= 0 || !Interleaves(*piece.instruction)) continue;
      const std::vector groups = {dag_.Find(unit - 1), dag_.Find(unit)};
      if (groups[0] != groups[1]) TryMerge(groups, /*saved_elements=*/0);
    }
  }

  // Takes over the groups of a fuser whose graph has these units and more.
  void CopyGroups(Fuser& other) {
    std::vector<std::vector<int>> groups(other.size_);
    for (int unit = 0, twin = 0; unit < size_; ++unit, ++twin) {
      while (other.graph_.units[twin].instruction != graph_.units[unit].instruction) ++twin;
      groups[other.dag_.Find(twin)].push_back(unit);
    }
    for (std::vector<int>& units : groups) {
      if (units.size() < 2) continue;
      const std::optional<int> merged = dag_.Merge(units);
      FRIT_CHECK(merged.has_value());
      groups_[*merged] = std::move(units);
    }
  }

  const UnitGraph& graph() const { return graph_; }

  absl::StatusOr<std::vector<FusedKernel>> Kernels() {
    std::vector<FusedKernel> kernels;
    std::vector<int> position(size_);
    for (const int group : dag_.TopologicalOrder()) {
      const std::optional<Roles> roles = RolesOf(groups_[group]);
      std::optional<BuiltKernel> built = roles ? BuildOnce(*roles) : std::nullopt;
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
  struct Roles {
    std::vector<Unit> members;
    std::vector<Unit> sinks;
  };

  struct Model {
    std::optional<BuiltKernel> built;
    std::vector<const ir::Instruction*> values;
  };

  // Nothing if one of `units`, which ascend, needs another's value in memory.
  std::optional<Roles> RolesOf(const std::vector<int>& units) const {
    Roles roles;
    roles.members.reserve(units.size());
    for (const int unit : units) {
      bool is_stored = graph_.always_stored[unit];
      for (const UnitGraph::Edge& edge : graph_.readers[unit]) {
        const bool is_inside = std::ranges::binary_search(units, edge.unit);
        if (is_inside && edge.through_memory) return std::nullopt;
        is_stored = is_stored || !is_inside;
      }
      roles.members.push_back(graph_.units[unit]);
      if (is_stored) roles.sinks.push_back(graph_.units[unit]);
    }
    return roles;
  }

  std::optional<BuiltKernel> Build(const Roles& roles) const {
    return BuildKernel(roles.members, roles.sinks, graph_.recomputed);
  }

  // Build, which copies the kernel of an earlier group of the same structure.
  std::optional<BuiltKernel> BuildOnce(const Roles& roles) {
    const auto [entry, is_new] = models_.try_emplace(keys_.KeyOf(roles.members, roles.sinks));
    Model& model = entry->second;
    if (is_new) model = {Build(roles), keys_.values()};
    std::optional<BuiltKernel> built = model.built;
    if (!built) return built;
    for (const ir::Instruction*& buffer : built->buffers) {
      buffer = keys_.values().at(std::ranges::find(model.values, buffer) - model.values.begin());
    }
    return built;
  }

  // The work that one kernel for all of `units` would repeat; infinite if it would be no good.
  Estimate WasteOf(const std::vector<int>& units) {
    constexpr double kNoGood = std::numeric_limits<double>::infinity();
    const std::optional<Roles> roles = RolesOf(units);
    if (!roles) return kNoGood;
    const auto [entry, is_new] =
        tried_.try_emplace(keys_.KeyOf(roles->members, roles->sinks), kNoGood);
    if (is_new) {
      const std::optional<BuiltKernel> built = Build(*roles);
      if (built && built->buffers.size() <= kMaxBuffers && !SlowsContraction(*built) &&
          !WastesLanes(built->kernel)) {
        entry->second = built->waste;
      }
    }
    return entry->second;
  }

  // A merge may repeat about as much work as storing `saved_elements` would have cost.
  Estimate AllowedWaste(const std::vector<int>& units, Extent saved_elements) const {
    Extent largest = 1;
    for (const int unit : units)
      largest = Greatest(largest, graph_.units[unit].value().type.size());
    if (saved_elements > 0 && largest < kLargeKernelElements) return kMaxWaste;
    return Larger(kSlack, kMaxWaste * Estimate(saved_elements) / Estimate(largest));
  }

  bool TryMerge(const std::vector<int>& groups, Extent saved_elements) {
    std::vector<int> units;
    Estimate waste_so_far = 0;
    for (const int group : groups) {
      units.insert(units.end(), groups_[group].begin(), groups_[group].end());
      waste_so_far += waste_[group];
    }
    if (units.size() > kMaxUnits || !dag_.CanMerge(groups, kMaxUnitsBetween)) return false;
    std::ranges::sort(units);
    const Estimate waste = WasteOf(units);
    // Most merges waste nothing, whatever the sizes, and so need no guard on those.
    if (waste > kMaxWaste || (waste > waste_so_far + kSlack &&
                              waste > waste_so_far + AllowedWaste(units, saved_elements)))
      return false;
    const int merged = *dag_.Merge(groups);
    groups_[merged] = std::move(units);
    waste_[merged] = waste;
    return true;
  }

  UnitGraph graph_;
  GroupKeys keys_;
  absl::flat_hash_map<GroupKeys::Key, Estimate> tried_;
  absl::flat_hash_map<GroupKeys::Key, Model> models_;
  int size_;
  ContractibleDag dag_;
  std::vector<std::vector<int>> groups_;  // The units of each vertex that remains in `dag_`.
  std::vector<Estimate> waste_;
};

}  // namespace

absl::StatusOr<std::vector<FusedKernel>> Fuse(const ir::Function& function) {
  for (const ir::Instruction* instruction : function.instructions()) {
    if (!HasKernel(*instruction)) {
      return Unimplemented("there is no kernel for ", OpcodeName(instruction->opcode));
    }
  }
  Fuser fuser{UnitGraph(function)};
  fuser.MergeIntoReaders();
  fuser.MergeInterleavedPieces();
  FRIT_ASSIGN_OR_RETURN(std::vector<FusedKernel> kernels, fuser.Kernels());

  const std::vector<bool> recomputed = ChooseRecomputed(function, fuser.graph(), kernels);
  if (recomputed.empty()) return kernels;
  Fuser leaner{UnitGraph(function, recomputed)};
  leaner.CopyGroups(fuser);
  absl::StatusOr<std::vector<FusedKernel>> lean_kernels = leaner.Kernels();
  return lean_kernels.ok() ? *std::move(lean_kernels) : std::move(kernels);
}

}  // namespace frit
