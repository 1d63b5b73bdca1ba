#include "codegen/evaluator/fold.h"

#include "absl/container/btree_map.h"
#include "codegen/evaluator/evaluator.h"
#include "runtime/base/status.h"

namespace frit::ir {
namespace {

using Constants = std::span<const ConstantAttrs* const>;
using Elements = std::vector<Extent>;

// Each element is a formula, which every new shape evaluates.
constexpr int64_t kMaxTracedElements = 64;

struct ElementOp {
  Opcode opcode;
  DType from;
  DType to;
  uint8_t operands;
};

int64_t EvaluateElement(int64_t a, int64_t b, int detail) {
  const auto [opcode, from, to, count] = std::bit_cast<ElementOp>(detail);
  const Instruction operand{.type = {from}};
  const Instruction op{.opcode = opcode, .type = {to}, .operands = Operands(count, &operand)};
  const std::array inputs = {ScalarOfElement(from, a), ScalarOfElement(from, b)};
  const absl::StatusOr<Tensor> result = EvaluateInstruction(op, std::span(inputs).first(count));
  if (!result.ok()) throw std::bad_alloc();
  return ElementOf(*result);
}

// The evaluator would do for all, but these are quicker, and keep their formulas simple.
std::optional<Extent> OfIntegers(const ElementOp& op, Extent a, Extent b) {
  if (op.from != DType::kInt32 && op.from != DType::kInt64 && op.from != DType::kBool) return {};
  const bool is_logical = op.from == DType::kBool;
  switch (op.opcode) {
    case Opcode::kConvert: return a;
    case Opcode::kAdd: return a + b;
    case Opcode::kSub: return a - b;
    case Opcode::kMul: return a * b;
    case Opcode::kDiv: return a / b;
    case Opcode::kRem: return a % b;
    case Opcode::kMin: return Least(a, b);
    case Opcode::kMax: return Greatest(a, b);
    case Opcode::kLt: return OneIfLess(a, b);
    case Opcode::kLe: return 1 - OneIfLess(b, a);
    case Opcode::kEq: return Extent::Of(Arithmetic::kEqual, a, b);
    case Opcode::kNe: return 1 - Extent::Of(Arithmetic::kEqual, a, b);
    case Opcode::kAnd: return is_logical ? std::optional(Least(a, b)) : std::nullopt;
    case Opcode::kOr: return is_logical ? std::optional(Greatest(a, b)) : std::nullopt;
    default: return {};
  }
}

Extent Apply(const ElementOp& op, Extent a, Extent b) {
  const std::optional<Extent> exact = OfIntegers(op, a, b);
  if (!exact) return Extent::Of(EvaluateElement, a, b, std::bit_cast<int>(op));
  return op.to == DType::kBool && op.opcode != Opcode::kConvert ? *exact : AsElement(op.to, *exact);
}

Elements TraceElementwise(const Instruction& op, Constants inputs) {
  const ElementOp element_op{op.opcode, op.operand(0).type.dtype, op.type.dtype,
                             static_cast<uint8_t>(inputs.size())};
  Elements elements;
  for (int64_t i = 0; i < op.type.size(); ++i) {
    const Extent first = inputs.front()->element(i);
    const Extent last = inputs.back()->element(i);
    elements.push_back(op.opcode == Opcode::kSelect
                           ? (first * inputs[1]->element(i)) + ((1 - first) * last)
                           : Apply(element_op, first, last));
  }
  return elements;
}

// Whether it gives one number, which no order of its terms would round differently.
bool IsExactTotal(const Instruction& op, const Tensor& terms, const Tensor& result) {
  if (op.opcode != Opcode::kReduce || result.size() != 1) return false;
  const Opcode combine = op.attrs<ReduceAttrs>().combine;
  return !IsFloat(op.type.dtype) || combine == Opcode::kMin || combine == Opcode::kMax ||
         (combine == Opcode::kMul && terms.size() <= 2);
}

Elements TraceTotal(const Instruction& op, const ConstantAttrs& input) {
  const ElementOp combine{op.attrs<ReduceAttrs>().combine, op.type.dtype, op.type.dtype, 2};
  Extent total = input.traced[0];
  for (const Extent next : std::span(input.traced).subspan(1)) total = Apply(combine, total, next);
  return {total};
}

// Moves the elements' numbers instead, to see where each ends up.
absl::StatusOr<Elements> TraceMovement(const Instruction& op, Constants inputs) {
  const bool takes_indices = op.opcode == Opcode::kGather;
  Elements sources;
  absl::InlinedVector<Tensor, 3> numbered;
  for (const ConstantAttrs* input : inputs) {
    if (takes_indices && !numbered.empty()) {
      numbered.push_back(input->value());
      continue;
    }
    ConstantAttrs numbers{input->sample};
    for (int64_t i = 0; i < input->sample.size(); ++i) {
      numbers.traced.emplace_back(sources.size());
      sources.push_back(input->element(i));
    }
    numbered.push_back(numbers.In({}));
  }
  FRIT_ASSIGN_OR_RETURN(const Tensor moved, EvaluateInstruction(op, numbered));
  Elements elements;
  for (int64_t i = 0; i < moved.size(); ++i) elements.push_back(sources[ElementOf(moved, i)]);
  return elements;
}

absl::StatusOr<ConstantAttrs> FoldOne(const Instruction& op, Constants inputs) {
  if (op.opcode == Opcode::kConstant) return op.attrs<ConstantAttrs>();
  absl::InlinedVector<Tensor, 3> samples;
  bool is_traced = false;
  bool is_small = true;
  for (const ConstantAttrs* input : inputs) {
    samples.push_back(input->sample);
    is_traced = is_traced || !input->traced.empty();
    is_small = is_small && input->sample.size() <= kMaxTracedElements;
  }
  ConstantAttrs result;
  FRIT_ASSIGN_OR_RETURN(result.sample, EvaluateInstruction(op, samples));
  if (!is_traced) return result;

  is_small = is_small && result.sample.size() <= kMaxTracedElements;
  const bool moves = (op.opcode >= Opcode::kBroadcast && op.opcode <= Opcode::kConcat) ||
                     op.opcode == Opcode::kGather;
  if (is_small && IsElementwise(op.opcode) && op.opcode != Opcode::kFma) {
    result.traced = TraceElementwise(op, inputs);
  } else if (is_small && IsExactTotal(op, samples[0], result.sample)) {
    result.traced = TraceTotal(op, *inputs[0]);
  } else if (is_small && inputs.size() == 1 && result.sample.size() == 1 &&
             samples[0].size() == 1 && moves) {
    result.traced = inputs[0]->traced;
  } else if (is_small && moves && ByteWidth(op.type.dtype) >= 4) {
    FRIT_ASSIGN_OR_RETURN(result.traced, TraceMovement(op, inputs));
  } else {
    for (const ConstantAttrs* input : inputs) input->value();
  }
  if (std::ranges::none_of(result.traced, &Extent::IsTraced)) result.traced.clear();
  return result;
}

}  // namespace

absl::StatusOr<ConstantAttrs> Fold(const Instruction& instruction) {
  if (instruction.opcode == Opcode::kConstant) return instruction.attrs<ConstantAttrs>();

  // By id, so that operands come before their users.
  absl::btree_map<int, std::pair<const Instruction*, ConstantAttrs>> needed;
  for (std::vector<const Instruction*> pending = {&instruction}; !pending.empty();) {
    const Instruction* op = pending.back();
    pending.pop_back();
    if (IsGiven(op->opcode)) return EvaluateInstruction(*op, {}).status();
    if (needed.try_emplace(op->id, op, ConstantAttrs()).second) {
      pending.insert(pending.end(), op->operands.begin(), op->operands.end());
    }
  }
  for (auto& [id, entry] : needed) {
    absl::InlinedVector<const ConstantAttrs*, 3> inputs;
    for (const Instruction* operand : entry.first->operands)
      inputs.push_back(&needed.at(operand->id).second);
    FRIT_ASSIGN_OR_RETURN(entry.second, FoldOne(*entry.first, inputs));
  }
  return std::move(needed.at(instruction.id).second);
}

absl::StatusOr<Tensor> EvaluateConstant(const Instruction& instruction) {
  FRIT_ASSIGN_OR_RETURN(const ConstantAttrs constant, Fold(instruction));
  return constant.value();
}

}  // namespace frit::ir
