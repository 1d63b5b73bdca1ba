#include "codegen/gpu/narrow_factors.h"

#include <array>
#include <optional>

#include "absl/container/flat_hash_map.h"
#include "codegen/evaluator/evaluator.h"
#include "codegen/ir/rewrite.h"

namespace frit::gpu {
namespace {

using ir::Instruction;
using ir::Opcode;
using ir::Value;

// Its result's elements are all elements of its operands.
bool OnlyMoves(const Instruction& op) {
  return op.opcode >= Opcode::kBroadcast && op.opcode <= Opcode::kConcat;
}

// The 16-bit type from which some part of `op` was widened.
std::optional<DType> FindNarrowOrigin(const Instruction& op) {
  if (op.opcode == Opcode::kConvert &&
      ir::AccumulatorType(op.operand(0).type.dtype) != op.operand(0).type.dtype) {
    return op.operand(0).type.dtype;
  }
  return OnlyMoves(op) ? FindNarrowOrigin(op.operand(0)) : std::nullopt;
}

bool IsCandidate(const Instruction& op) {
  return (op.opcode == Opcode::kDot || op.opcode == Opcode::kConv) &&
         op.type.dtype == DType::kFloat32 &&
         (FindNarrowOrigin(op.operand(0)) || FindNarrowOrigin(op.operand(1)));
}

absl::StatusOr<Tensor> Converted(const Tensor& tensor, DType dtype) {
  ir::Function scratch;
  return ir::EvaluateConstant(*Convert(Constant(scratch, tensor), dtype).get());
}

// Rebuilds f32 values in one 16-bit type. Gives Value() where that would change them.
class Narrower {
 public:
  explicit Narrower(DType dtype) : dtype_(dtype) {}

  Value Narrow(Value wide) {
    if (const auto known = known_.find(wide.get()); known != known_.end()) return known->second;
    const Value narrow = Rebuild(wide);
    return known_[wide.get()] = narrow;
  }

 private:
  Value Rebuild(Value wide) {
    if (wide.opcode() == Opcode::kConstant) return NarrowConstant(wide);
    if (wide.opcode() == Opcode::kConvert && wide.operand(0).dtype() == dtype_)
      return wide.operand(0);
    if (!OnlyMoves(*wide.get())) return {};
    std::vector<Value> operands;
    for (int i = 0; i < std::ssize(wide->operands); ++i) {
      if (!operands.emplace_back(Narrow(wide.operand(i)))) return {};
    }
    return Emit(wide.function(), wide.opcode(), {dtype_, wide.shape()}, operands, wide->attributes);
  }

  Value NarrowConstant(Value wide) const {
    const Tensor& original = wide->attrs<ir::ConstantAttrs>().value;
    const absl::StatusOr<Tensor> narrow = Converted(original, dtype_);
    if (!narrow.ok()) return {};
    const absl::StatusOr<Tensor> restored = Converted(*narrow, original.dtype());
    return restored.ok() && restored->IsIdenticalTo(original) ? Constant(wide.function(), *narrow)
                                                              : Value();
  }

  DType dtype_;
  absl::flat_hash_map<const Instruction*, Value> known_;
};

}  // namespace

bool NarrowFactors(ir::Function& function) {
  Narrower to_float16(DType::kFloat16);
  Narrower to_bfloat16(DType::kBFloat16);
  return RewriteWhere(
      function, IsCandidate,
      [&](ir::Function& out, const Instruction& old, std::span<const Value> operands) {
        std::optional<DType> origin = FindNarrowOrigin(old.operand(0));
        if (!origin) origin = FindNarrowOrigin(old.operand(1));
        Narrower& narrower = origin == DType::kFloat16 ? to_float16 : to_bfloat16;
        const std::array factors = {narrower.Narrow(operands[0]), narrower.Narrow(operands[1])};
        return factors[0] && factors[1] ? Emit(out, old.opcode, old.type, factors, old.attributes)
                                        : Value();
      });
}

}  // namespace frit::gpu
