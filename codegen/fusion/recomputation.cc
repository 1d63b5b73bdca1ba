#include "codegen/fusion/recomputation.h"

#include <cstdint>
#include <optional>

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_set.h"

namespace frit {
namespace {

using ir::Instruction;

// A smaller value goes no further than L2.
constexpr int64_t kLeastBytes = 1 << 18;
constexpr size_t kMostSteps = 48;
// Beyond L2, moving a byte takes about as long as this many operations on one element.
constexpr double kOperationsPerByte = 1.25;
// A store fetches its line first.
constexpr int64_t kMovesPerStore = 2;

// How to compute a value from what is in memory.
struct Recipe {
  std::vector<const Instruction*> steps;
  std::vector<const Instruction*> sources;
  int cost = 0;
};

// A kernel that loads a value.
struct Reader {
  int kernel;
  Estimate loads;
};

Estimate CountLoads(const Kernel& kernel, int buffer) {
  const auto outer = Estimate(kernel.Points(kernel.outer_loops));
  const auto row = Estimate(kernel.Points(kernel.row_loops));
  const LoopSet row_loops = kernel.RowLoopSet();
  Estimate loads = 0;
  for (const KernelNode& node : kernel.nodes) {
    if (node.kind != KernelNode::Kind::kLoad || node.buffer != buffer) continue;
    loads += (node.loops & row_loops) != 0 ? outer * row : outer;
  }
  return loads;
}

class RecomputationChooser {
 public:
  RecomputationChooser(const ir::Function& function, const UnitGraph& graph,
                       std::span<const FusedKernel> kernels)
      : function_(function),
        graph_(graph),
        kernels_(kernels),
        is_stored_(function.size()),
        readers_(function.size()),
        loaded_(kernels.size()) {
    for (int k = 0; k < std::ssize(kernels); ++k) {
      for (int buffer = 0; buffer < std::ssize(kernels[k].buffers); ++buffer) {
        const int id = kernels[k].buffers[buffer]->id;
        is_stored_[id] = true;
        loaded_[k].insert(id);
        if (kernels[k].kernel.buffers[buffer].written) continue;
        readers_[id].push_back({k, CountLoads(kernels[k].kernel, buffer)});
      }
    }
  }

  // Values must be offered in order. Returns what to recompute in place of storing `value`.
  std::vector<const Instruction*> Offer(const Instruction& value) {
    if (!is_stored_[value.id] || graph_.in_memory[value.id] ||
        value.type.byte_size() < kLeastBytes) {
      return {};
    }
    const std::optional<Recipe> recipe = FindRecipe(value);
    if (!recipe || !Pays(value, *recipe)) return {};
    is_stored_[value.id] = false;
    for (const Reader& reader : readers_[value.id]) {
      for (const Instruction* source : recipe->sources) loaded_[reader.kernel].insert(source->id);
    }
    return recipe->steps;
  }

 private:
  // Asked only where it matters, since each comparison is a guard for a family of shapes.
  bool MayBeOverwritten(const Instruction& value) const {
    return value.opcode == ir::Opcode::kParameter && value.type.byte_size() >= kLeastBytes &&
           absl::c_any_of(function_.results(), [&](const Instruction* result) {
             return result->type.shape == value.type.shape;
           });
  }

  std::optional<Recipe> FindRecipe(const Instruction& value) const {
    Recipe recipe{.steps = {&value}};
    for (size_t i = 0; i < recipe.steps.size(); ++i) {
      const Instruction& step = *recipe.steps[i];
      if (IsElementwise(step.opcode)) {
        recipe.cost += OperationCost(step.opcode);
      } else if (!graph_.recomputed[step.id]) {
        return std::nullopt;
      }
      for (const Instruction* operand : step.operands) {
        // Reading a variable later would keep it from being updated in place.
        if (MayBeOverwritten(*operand)) return std::nullopt;
        auto& list = is_stored_[operand->id] ? recipe.sources : recipe.steps;
        if (!absl::c_linear_search(list, operand)) list.push_back(operand);
      }
      if (recipe.steps.size() > kMostSteps) return std::nullopt;
    }
    return recipe;
  }

  bool Pays(const Instruction& value, const Recipe& recipe) const {
    Extent saved_bytes = kMovesPerStore * value.type.byte_size();
    Estimate operations = 0;
    for (const Reader& reader : readers_[value.id]) {
      if (kernels_[reader.kernel].is_contraction) return false;
      operations += reader.loads * recipe.cost;
      saved_bytes += value.type.byte_size();
      for (const Instruction* source : recipe.sources) {
        if (!loaded_[reader.kernel].contains(source->id)) saved_bytes -= source->type.byte_size();
      }
    }
    return operations < Estimate(saved_bytes) * kOperationsPerByte;
  }

  const ir::Function& function_;
  const UnitGraph& graph_;
  std::span<const FusedKernel> kernels_;
  std::vector<bool> is_stored_;
  std::vector<std::vector<Reader>> readers_;
  std::vector<absl::flat_hash_set<int>> loaded_;  // By kernel, the ids of the values at hand.
};

}  // namespace

std::vector<bool> ChooseRecomputed(const ir::Function& function, const UnitGraph& graph,
                                   std::span<const FusedKernel> kernels) {
  RecomputationChooser chooser(function, graph, kernels);
  std::vector<bool> chosen;
  for (const Instruction* instruction : function.instructions()) {
    if (!IsElementwise(instruction->opcode)) continue;
    for (const Instruction* step : chooser.Offer(*instruction)) {
      chosen.resize(function.size());
      chosen[step->id] = true;
    }
  }
  return chosen;
}

}  // namespace frit
