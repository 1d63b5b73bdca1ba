#include "jit/stablehlo/weight_finder.h"

#include "absl/container/flat_hash_set.h"

namespace frit {
namespace {

const ir::Instruction* WithoutViews(const ir::Instruction* value) {
  using enum ir::Opcode;
  while (value->opcode == kReshape || value->opcode == kTranspose || value->opcode == kSlice ||
         value->opcode == kConvert) {
    value = value->operands[0];
  }
  return value;
}

}  // namespace

WeightFinder::WeightFinder(const ir::Module& module) {
  const ir::Function& function = module.function;
  absl::flat_hash_set<const ir::Instruction*> weights;
  absl::flat_hash_set<const ir::Instruction*> data;
  for (const ir::Instruction* op : function.instructions()) {
    if (!IsProduct(op->opcode)) continue;
    data.insert(WithoutViews(op->operands[0]));
    weights.insert(WithoutViews(op->operands[1]));
  }
  for (const ir::Module::Update& update : module.updates) {
    data.insert(function.parameters()[update.parameter]);
  }
  for (size_t i = 0; i < function.parameters().size(); ++i) {
    const ir::Instruction* parameter = function.parameters()[i];
    if (weights.contains(parameter) && !data.contains(parameter)) candidates_.push_back({i});
  }
}

std::optional<std::vector<bool>> WeightFinder::Observe(std::span<const Tensor> arguments) {
  // A second program is compiled for weights, which a few calls would not repay.
  constexpr int kRepeatsToTrust = 8;
  std::optional<std::vector<bool>> stable;
  for (auto& [argument, last, repeats] : candidates_) {
    const Buffer* buffer = arguments[argument].buffer().get();
    repeats = std::exchange(last, buffer) == buffer ? std::min(repeats + 1, kRepeatsToTrust) : 0;
    if (repeats < kRepeatsToTrust) continue;
    if (!stable) stable.emplace(arguments.size());
    (*stable)[argument] = true;
  }
  return stable;
}

}  // namespace frit
