#include "codegen/plan/planner.h"

#include <algorithm>

#include "codegen/fusion/fusion.h"
#include "codegen/kernel/access.h"
#include "codegen/plan/arena.h"
#include "codegen/plan/waves.h"
#include "runtime/base/contractible_dag.h"
#include "runtime/base/limits.h"
#include "runtime/base/status.h"

namespace frit {
namespace {

using ir::Instruction;
using ir::Opcode;
using Kind = KernelNode::Kind;

// The indices at which a kernel loads or stores a value; sorted.
std::vector<NodeId> AccessIndices(const FusedKernel& fused, Kind kind, const Instruction* value) {
  std::vector<NodeId> indices;
  for (const KernelNode& node : fused.kernel.nodes) {
    if (node.kind == kind && fused.buffers[node.buffer] == value)
      indices.push_back(node.operands[0]);
  }
  std::ranges::sort(indices);
  indices.erase(std::unique(indices.begin(), indices.end()), indices.end());
  return indices;
}

// Whether a kernel reads each element of `from` only where it writes that element of `to`.
bool CanOverwrite(const FusedKernel& fused, const Instruction* from, const Instruction* to) {
  const std::vector<NodeId> loads = AccessIndices(fused, Kind::kLoad, from);
  if (loads.empty()) return true;
  // A scatter may come back to an element.
  if (!AccessIndices(fused, Kind::kLoad, to).empty()) return false;
  return std::ranges::includes(AccessIndices(fused, Kind::kStore, to), loads);
}

bool IsCopy(const FusedKernel& fused) {
  const Kernel& kernel = fused.kernel;
  const KernelNode& store = kernel.nodes.back();
  if (kernel.buffers.size() != 2 || store.kind != Kind::kStore || store.guard() >= 0) return false;
  const KernelNode& load = kernel[store.operands[1]];
  return std::ranges::count_if(kernel.nodes, &KernelNode::IsSink) == 1 &&
         load.kind == Kind::kLoad && load.guard() < 0 && load.operands[0] == store.operands[0];
}

class Planner {
 public:
  Planner(const ir::Function& function, std::vector<FusedKernel> kernels, const Target& target,
          const Policy& policy, Linker& linker)
      : function_(function),
        target_(target),
        policy_(policy),
        linker_(linker),
        kernels_(std::move(kernels)),
        order_(static_cast<int>(kernels_.size())),
        values_(function.size()),
        feeder_(kernels_.size(), -1) {
    for (int k = 0; k < std::ssize(kernels_); ++k) {
      const FusedKernel& fused = kernels_[k];
      for (const int before : fused.predecessors) order_.AddEdge(before, k);
      for (size_t i = 0; i < fused.buffers.size(); ++i) {
        Value& value = values_[fused.buffers[i]->id];
        (fused.kernel.buffers[i].written ? value.writers : value.readers).push_back(k);
      }
      if (fused.kernel.Has(Kind::kCheck)) checkers_.push_back(k);
    }
  }

  Plan Build(std::span<const ir::Module::Update> updates) && {
    AssignSlots();
    for (const ir::Module::Update& update : updates) TryInPlace(update);
    ScheduleSteps();
    if (policy_.form_chains != nullptr) FormChains();
    FormWaves();
    AssignArena();
    AddSteps();
    for (const Instruction* instruction : function_.instructions()) {
      if (instruction->opcode != Opcode::kCheck) continue;
      const auto& check = instruction->attrs<ir::CheckAttrs>();
      plan_.checks.push_back({static_cast<uint32_t>(instruction->id), static_cast<int>(check.code),
                              check.message, linker_.AddOrigin(instruction->origin),
                              check.is_assumption});
    }
    return std::move(plan_);
  }

 private:
  struct Value {
    std::vector<int> writers;
    std::vector<int> readers;
    bool is_result = false;
    BufferRef place{.slot = -1};
    bool is_overwritten = false;
    int block = -1;  // In the arena.
  };

  void AssignSlots() {
    for (const Instruction* result : function_.results()) {
      values_[WithoutReshapes(*result).id].is_result = true;
    }
    int slot = 0;
    for (const Instruction* parameter : function_.parameters())
      values_[parameter->id].place.slot = slot++;
    plan_.parameter_count = slot;
    for (const Instruction* instruction : function_.instructions()) {
      Value& value = values_[instruction->id];
      if (instruction->opcode != Opcode::kConstant || (value.readers.empty() && !value.is_result))
        continue;
      value.place.slot = slot++;
      plan_.constants.push_back(linker_.AddConstant(instruction->attrs<ir::ConstantAttrs>().value));
    }
    for (const Instruction* result : function_.results()) {
      Value& value = values_[WithoutReshapes(*result).id];
      if (value.place.slot < 0) {
        value.place.slot = slot++;
        plan_.outputs.push_back({result->type.byte_size()});
      }
      plan_.results.push_back(value.place.slot);
    }
  }

  // An edge that is added before a refusal only orders the kernels a little more strictly.
  void TryInPlace(const ir::Module::Update& update) {
    const Instruction* from = function_.parameters()[update.parameter];
    const Instruction* to = &WithoutReshapes(*function_.results()[update.result]);
    const int index = values_[to->id].place.slot - plan_.first_output_slot();
    if (index < 0 || plan_.outputs[index].may_overwrite >= 0 || values_[from->id].is_result ||
        from->type.dtype != to->type.dtype || from->type.size() != to->type.size()) {
      return;
    }
    for (const int writer : values_[to->id].writers) {
      if (!CanOverwrite(kernels_[writer], from, to)) return;
      for (const int checker : checkers_) {
        if (checker == writer || !order_.AddEdge(checker, writer)) return;
      }
      for (const int reader : values_[from->id].readers) {
        if (!order_.AddEdge(reader, writer)) return;
      }
    }
    plan_.outputs[index].may_overwrite = update.parameter;
    values_[from->id].is_overwritten = true;
  }

  void ScheduleSteps() {
    for (FusedKernel& fused : kernels_) {
      PlanStep& step = steps_.emplace_back(SummarizeStep(fused, linker_));
      step.is_copy = IsCopy(fused);
      step.has_checks = fused.kernel.Has(Kind::kCheck);
      step.work = policy_.schedule(fused, target_);
    }
  }

  // Whether a kernel could run late, in part, or twice, with only its one reader to notice.
  bool OnlyFeedsItsReader(int k) const {
    const FusedKernel& fused = kernels_[k];
    return !steps_[k].has_checks &&
           std::ranges::count_if(fused.kernel.buffers, &KernelBuffer::written) == 1 &&
           std::ranges::none_of(fused.buffers, [&](const Instruction* value) {
             return values_[value->id].is_overwritten;
           });
  }

  // The kernel that writes the largest of the values that only `k` reads, and the handoff.
  std::pair<int, Handoff> FindFeeder(int k) const {
    std::pair<int, Handoff> best{-1, {}};
    for (int to = 0; to < std::ssize(kernels_[k].buffers); ++to) {
      const Instruction* read = kernels_[k].buffers[to];
      const Value& value = values_[read->id];
      if (value.place.slot >= 0 || value.writers.size() != 1 || value.readers != std::vector{k} ||
          read->type.byte_size() <= best.second.bytes || !OnlyFeedsItsReader(value.writers[0])) {
        continue;
      }
      const std::vector<const Instruction*>& buffers = kernels_[value.writers[0]].buffers;
      const auto from = static_cast<int>(std::ranges::find(buffers, read) - buffers.begin());
      best = {value.writers[0], {from, to, read->type.byte_size()}};
    }
    return best;
  }

  void FormChains() {
    std::vector<bool> is_in_path(kernels_.size());
    for (int last = static_cast<int>(kernels_.size()) - 1; last >= 0; --last) {
      std::vector<PathLink> path;
      Handoff handoff;
      for (int k = last; k >= 0 && !is_in_path[k]; k = feeder_[k]) {
        is_in_path[k] = true;
        path.push_back({&kernels_[k].kernel, &steps_[k], handoff});
        std::tie(feeder_[k], handoff) = FindFeeder(k);
      }
      std::ranges::reverse(path);
      policy_.form_chains(path, target_);
    }
    for (int& feeder : feeder_) {
      if (feeder >= 0 && steps_[feeder].handoff.from < 0) feeder = -1;
    }
  }

  void FormWaves() {
    std::vector<Temporary> temporaries;
    for (const Instruction* instruction : function_.instructions()) {
      const Value& value = values_[instruction->id];
      if (value.writers.empty() || value.place.slot >= 0) continue;
      Temporary& temporary = temporaries.emplace_back(instruction->type.byte_size());
      std::ranges::set_union(value.writers, value.readers, std::back_inserter(temporary.users));
    }
    wave_ = AssignWaves(order_, feeder_, temporaries);
    if (!wave_.empty()) plan_.waves.resize(std::ranges::max(wave_) + 1);
  }

  // The block of an input that dies in the one kernel that writes `to`. It is still in cache.
  int DyingBlock(const Instruction& to) const {
    const std::vector<int>& writers = values_[to.id].writers;
    if (writers.size() != 1) return -1;
    const int k = writers[0];
    // Stripes overlap, and what a chain hands over is not laid out whole.
    if (steps_[k].handoff.from >= 0) return -1;
    for (const Instruction* from : kernels_[k].buffers) {
      const Value& value = values_[from->id];
      const auto is_done = [&](int reader) { return reader == k || wave_[reader] < wave_[k]; };
      if (value.block >= 0 && owners_[value.block] == from && from->type.dtype == to.type.dtype &&
          wave_[value.writers[0]] < wave_[k] && from->type.size() == to.type.size() &&
          std::ranges::count(value.readers, k) > 0 && std::ranges::all_of(value.readers, is_done) &&
          CanOverwrite(kernels_[k], from, &to)) {
        return value.block;
      }
    }
    return -1;
  }

  void AssignArena() {
    std::vector<ArenaBlock> blocks;
    for (const Instruction* instruction : function_.instructions()) {
      Value& value = values_[instruction->id];
      if (value.writers.empty() || value.place.slot >= 0) continue;
      value.block = DyingBlock(*instruction);
      if (value.block < 0) {
        value.block = static_cast<int>(blocks.size());
        blocks.push_back({instruction->type.byte_size(), INT32_MAX, 0});
        owners_.emplace_back();
      }
      owners_[value.block] = instruction;
      ArenaBlock& block = blocks[value.block];
      for (const std::vector<int>* users : {&value.writers, &value.readers}) {
        for (const int k : *users) {
          block.first_wave = std::min(block.first_wave, wave_[k]);
          block.last_wave = std::max(block.last_wave, wave_[k]);
        }
      }
    }
    plan_.arena_bytes = PlaceInArena(blocks);
    for (Value& value : values_) {
      if (value.block >= 0) value.place = {plan_.arena_slot(), blocks[value.block].offset};
    }
  }

  // Adds the steps before it in its chain first. The kernels of a wave that is to be batched go
  // into `own`.
  void AddStep(int k, KernelTable* own) {
    if (feeder_[k] >= 0) AddStep(feeder_[k], own);
    FusedKernel& fused = kernels_[k];
    PlanStep& step = plan_.waves[wave_[k]].emplace_back(steps_[k]);
    step.buffers.reserve(fused.buffers.size());
    for (const Instruction* value : fused.buffers) step.buffers.push_back(values_[value->id].place);
    step.parameters = Generalize(fused.kernel);
    step.kernel = own != nullptr ? own->Add(std::move(fused.kernel))
                                 : linker_.AddKernel(std::move(fused.kernel));
  }

  void AddSteps() {
    std::vector<std::vector<int>> chain_ends(plan_.waves.size());
    for (int k = 0; k < std::ssize(kernels_); ++k) {
      if (steps_[k].handoff.from < 0) chain_ends[wave_[k]].push_back(k);
    }
    for (size_t wave = 0; wave < chain_ends.size(); ++wave) {
      KernelTable own;
      for (const int k : chain_ends[wave]) AddStep(k, policy_.batch == nullptr ? nullptr : &own);
      if (policy_.batch == nullptr) continue;
      policy_.batch(own.kernels, plan_.waves[wave]);
      std::vector<int> numbers;
      numbers.reserve(own.kernels.size());
      for (Kernel& kernel : own.kernels) numbers.push_back(linker_.AddKernel(std::move(kernel)));
      for (PlanStep& step : plan_.waves[wave]) step.kernel = numbers[step.kernel];
    }
  }

  const ir::Function& function_;
  const Target& target_;
  const Policy& policy_;
  Linker& linker_;
  std::vector<FusedKernel> kernels_;
  ContractibleDag order_;
  std::vector<Value> values_;               // By instruction.
  std::vector<PlanStep> steps_;             // By kernel.
  std::vector<int> feeder_;                 // By kernel: the one before it in its chain, or -1.
  std::vector<int> checkers_;               // The kernels that can fail.
  std::vector<int> wave_;                   // By kernel.
  std::vector<const Instruction*> owners_;  // The last value to be given each arena block.
  Plan plan_;
};

}  // namespace

absl::StatusOr<Plan> MakePlan(const ir::Function& function,
                              std::span<const ir::Module::Update> updates, const Target& target,
                              const Policy& policy, Linker& linker) {
  FRIT_ASSIGN_OR_RETURN(std::vector<FusedKernel> kernels, Fuse(function));
  if (policy.merge != nullptr) policy.merge(function, kernels);
  for (const FusedKernel& fused : kernels) {
    if (fused.buffers.size() > kMaxStepBuffers)
      return Unimplemented("a kernel needs too many buffers");
    // Lowering has checked the graph's own tensors, but not those that passes add.
    for (const Instruction* value : fused.buffers) {
      if (value->type.byte_size() <= CurrentLimits().tensor_bytes) continue;
      return Unimplemented("compiled code would store a ", value->type.ToString(),
                           ", which is beyond --max_tensor_bytes");
    }
  }
  return Planner(function, std::move(kernels), target, policy, linker).Build(updates);
}

}  // namespace frit
