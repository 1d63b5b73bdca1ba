#include <algorithm>
#include <cstring>

#include "codegen/analysis/patterns.h"
#include "codegen/evaluator/evaluator.h"
#include "codegen/passes/rules/rules.h"

namespace frit::ir::rules {
namespace {

// The largest constant that may be made from less, such as from an iota.
constexpr int64_t kTinyElements = 16;

Value BroadcastUniformConstant(Function& function, const Tensor& constant) {
  if (constant.size() <= 1) return {};
  const auto* bytes = static_cast<const char*>(constant.data());
  const int width = ByteWidth(constant.dtype());
  if (std::memcmp(bytes, bytes + width, constant.byte_size() - width) != 0) return {};
  Tensor scalar = Tensor::FromIntegers(constant.dtype(), {}, Dims{0});
  std::memcpy(scalar.mutable_data(), bytes, width);
  return Splat(function, scalar, constant.shape());
}

bool IsWorthFolding(Value value) {
  const Opcode opcode = value.opcode();
  if (opcode == Opcode::kBroadcast || opcode == Opcode::kIota) {
    if (value.size() > 1) return false;  // They are smaller than their contents.
  }
  // These cost no more than their result, however large the constant that they read.
  const bool reads_part = opcode == Opcode::kSlice || opcode == Opcode::kGather;
  int64_t stored = 0;
  for (int i = 0; i < std::ssize(value->operands); ++i) {
    const Value operand = value.operand(i);
    if (ConstantOf(operand) != nullptr) {
      if (operand.size() <= kSmallConstantElements) {
        stored += operand.size();
      } else if (!reads_part) {
        return false;
      }
      continue;
    }
    const bool is_generated =
        operand.opcode() == Opcode::kIota ||
        (operand.opcode() == Opcode::kBroadcast && ConstantOf(operand.operand(0)) != nullptr);
    if (!is_generated || operand.size() > kSmallConstantElements) return false;
  }
  return value.size() <= std::clamp(stored, kTinyElements, kSmallConstantElements);
}

}  // namespace

Value FoldConstants(Value value) {
  Function& function = value.function();
  if (const Tensor* constant = ConstantOf(value))
    return BroadcastUniformConstant(function, *constant);
  if (value.opcode() == Opcode::kReshape) {
    const Tensor* constant = ConstantOf(value.operand(0));
    if (constant != nullptr) return Constant(function, constant->Reshaped(value.shape()));
  }
  if (!IsWorthFolding(value)) return {};
  absl::StatusOr<Tensor> folded = EvaluateConstant(*value.get());
  return folded.ok() ? Constant(function, *std::move(folded)) : Value();
}

}  // namespace frit::ir::rules
