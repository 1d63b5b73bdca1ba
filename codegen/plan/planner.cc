#include "codegen/plan/planner.h"

#include <algorithm>
#include <iterator>

#include "codegen/fusion/fusion.h"
#include "codegen/kernel/access.h"
#include "runtime/base/contractible_dag.h"
#include "runtime/base/limits.h"
#include "runtime/base/status.h"

namespace frit {
namespace {

using ir::Instruction;
using ir::Opcode;
using Kind = KernelNode::Kind;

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
  Planner(const ir::Function& function, std::vector<FusedKernel> kernels, Linker& linker)
      : function_(function),
        linker_(linker),
        order_(static_cast<int>(kernels.size())),
        numbers_(function.size(), -1) {
    NumberValues(kernels);
    NumberChecks();
    for (FusedKernel& fused : kernels) AddStep(std::move(fused));
  }

  PlanOutline Build(std::span<const ir::Module::Update> updates) && {
    AssignSlots();
    SaveCopies();
    for (const ir::Module::Update& update : updates) TryInPlace(update);
    outline_.precedence = Precedence::Of(order_);
    return std::move(outline_);
  }

 private:
  using Value = PlanOutline::Value;

  Value& ValueOf(const Instruction& instruction) {
    return outline_.values[numbers_[instruction.id]];
  }

  void NumberValues(std::span<const FusedKernel> kernels) {
    std::vector<bool> is_stored(function_.size());
    for (const FusedKernel& fused : kernels) {
      for (const Instruction* value : fused.buffers) is_stored[value->id] = true;
    }
    for (const Instruction* parameter : function_.parameters()) is_stored[parameter->id] = true;
    for (const Instruction* result : function_.results())
      is_stored[WithoutReshapes(*result).id] = true;
    for (const Instruction* instruction : function_.instructions()) {
      if (!is_stored[instruction->id]) continue;
      numbers_[instruction->id] = static_cast<int>(outline_.values.size());
      outline_.values.push_back({instruction->type.dtype, instruction->type.byte_size()});
    }
  }

  void AddStep(FusedKernel fused) {
    const auto k = static_cast<int>(outline_.steps.size());
    PlanOutline::Step& step = outline_.steps.emplace_back(SummarizeStep(fused, linker_));
    for (const int before : fused.predecessors) order_.AddEdge(before, k);
    for (size_t i = 0; i < fused.buffers.size(); ++i) {
      Value& value = ValueOf(*fused.buffers[i]);
      (fused.kernel.buffers[i].written ? value.writers : value.readers).push_back(k);
      step.values.push_back(numbers_[fused.buffers[i]->id]);
    }
    step.is_contraction = fused.is_contraction;
    step.summary.is_copy = IsCopy(fused);
    step.summary.has_checks = fused.kernel.Has(Kind::kCheck);
    step.kernel = std::move(fused.kernel);
    for (KernelNode& node : step.kernel.nodes) {
      if (node.kind == Kind::kCheck) node.number = {numbers_[node.number.value]};
    }
    if (step.summary.has_checks) checkers_.push_back(k);
  }

  // From 1, and not by id, which a constant that a trace has left twice would shift.
  void NumberChecks() {
    for (const Instruction* instruction : function_.instructions()) {
      if (instruction->opcode != Opcode::kCheck) continue;
      const auto& check = instruction->attrs<ir::CheckAttrs>();
      const int number = numbers_[instruction->id] = static_cast<int>(plan_.checks.size()) + 1;
      plan_.checks.push_back({static_cast<uint32_t>(number), static_cast<int>(check.code),
                              check.message, linker_.AddOrigin(instruction->origin),
                              check.is_assumption});
    }
  }

  void AssignSlots() {
    int slot = 0;
    for (const Instruction* parameter : function_.parameters()) ValueOf(*parameter).slot = slot++;
    plan_.parameter_count = slot;
    for (const Instruction* instruction : function_.instructions()) {
      if (instruction->opcode != Opcode::kConstant || numbers_[instruction->id] < 0) continue;
      ValueOf(*instruction).slot = slot++;
      plan_.constants.push_back(linker_.AddConstant(instruction->attrs<ir::ConstantAttrs>()));
    }
    for (const Instruction* result : function_.results()) {
      Value& value = ValueOf(WithoutReshapes(*result));
      if (value.slot < 0) {
        value.slot = slot++;
        plan_.outputs.emplace_back();
        outline_.output_bytes.push_back(value.bytes);
      }
      plan_.results.push_back(value.slot);
    }
  }

  void SaveCopies() {
    std::vector<std::vector<int>> readers;
    readers.reserve(outline_.values.size());
    for (const Value& value : outline_.values) readers.push_back(value.readers);
    for (const Instruction* op : function_.instructions()) {
      if (op->opcode != Opcode::kScatter && op->opcode != Opcode::kDynamicUpdateSlice) continue;
      const int base = numbers_[WithoutReshapes(op->operand(0)).id];
      if (base >= 0 && numbers_[op->id] >= 0) TryToSaveCopy(base, numbers_[op->id], readers[base]);
    }
  }

  // A scatter or an update of a slice starts with a copy of its base. If nothing needs that any
  // longer, the two become one value, so that a chain of updates costs only what it changes.
  void TryToSaveCopy(int old_number, int new_number, std::span<const int> readers) {
    Value& from = outline_.values[old_number];
    Value& to = outline_.values[new_number];
    if (from.slot >= 0 || from.writers.empty() || to.writers.size() != 2) return;
    const PlanOutline::Step& copy = outline_.steps[to.writers[0]];
    const int update = to.writers[1];
    if (!copy.summary.is_copy || copy.values[0] != old_number) return;
    for (const int reader : readers) {
      if (reader == update || !order_.AddEdge(reader, update)) return;
    }
    for (auto users : {&Value::writers, &Value::readers}) {
      for (const int k : from.*users)
        std::ranges::replace(outline_.steps[k].values, old_number, new_number);
      std::vector<int> both;
      std::ranges::set_union(from.*users, to.*users, std::back_inserter(both));
      to.*users = std::move(both);
    }
    from = {};
    to.is_overwritten = true;
  }

  // An edge that is added before a refusal only orders the kernels a little more strictly.
  void TryInPlace(const ir::Module::Update& update) {
    const int old_number = numbers_[function_.parameters()[update.parameter]->id];
    const int new_number = numbers_[WithoutReshapes(*function_.results()[update.result]).id];
    Value& from = outline_.values[old_number];
    const Value& to = outline_.values[new_number];
    const int index = to.slot - plan_.first_output_slot();
    if (index < 0 || plan_.outputs[index].may_overwrite >= 0 ||
        std::ranges::count(plan_.results, from.slot) > 0 || from.dtype != to.dtype ||
        from.bytes != to.bytes) {
      return;
    }
    for (const int writer : to.writers) {
      if (!CanOverwrite(outline_.steps[writer], old_number, new_number)) return;
      for (const int checker : checkers_) {
        if (checker == writer || !order_.AddEdge(checker, writer)) return;
      }
      for (const int reader : from.readers) {
        if (!order_.AddEdge(reader, writer)) return;
      }
    }
    plan_.outputs[index].may_overwrite = update.parameter;
    from.is_overwritten = true;
  }

  const ir::Function& function_;
  Linker& linker_;
  ContractibleDag order_;
  std::vector<int> numbers_;   // By instruction: its value, if it is stored, or its check.
  std::vector<int> checkers_;  // The kernels that can fail.
  PlanOutline outline_;
  Plan& plan_ = outline_.plan;
};

}  // namespace

absl::StatusOr<PlanOutline> OutlinePlan(const ir::Function& function,
                                        std::span<const ir::Module::Update> updates,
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
  return Planner(function, std::move(kernels), linker).Build(updates);
}

}  // namespace frit
