#include "codegen/backends/gpu/coordinates.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace frit::gpu {

Odometer::Odometer(Builder& builder, Values extents, int64_t step)
    : builder_(builder), extents_(std::move(extents)), step_(Start(builder.getInt64(step))) {}

Values Odometer::Start(llvm::Value* position) const {
  return EmitCoordinates(builder_, builder_.CreateTrunc(position, extents_[0]->getType()),
                         extents_);
}

void Odometer::Advance(std::span<llvm::Value*> coordinates) const {
  llvm::Value* carry = builder_.getFalse();
  for (size_t i = extents_.size(); i-- > 0;) {
    llvm::Value* sum = builder_.CreateAdd(builder_.CreateAdd(coordinates[i], step_[i]),
                                          builder_.CreateZExt(carry, step_[i]->getType()));
    carry = i == 0 ? builder_.getFalse() : builder_.CreateICmpUGE(sum, extents_[i]);
    coordinates[i] = builder_.CreateSelect(carry, builder_.CreateSub(sum, extents_[i]), sum);
  }
}

// An index of 32 bits is below 2^31, so a multiplier of 32 bits is exact.
Reciprocals::Reciprocals(Builder& builder, const Kernel& kernel, NodeEmitter& nodes, LoopSet loops)
    : builder_(builder), kernel_(kernel), nodes_(nodes) {
  using enum KernelNode::Kind;
  std::vector<bool> is_arithmetic(kernel.size());
  for (NodeId id = 0; id < kernel.size(); ++id) {
    const KernelNode& node = kernel[id];
    is_arithmetic[id] = node.kind <= kElementwise &&
                        std::ranges::all_of(node.operands, [&](NodeId operand) -> bool {
                          return is_arithmetic[operand];
                        });
    if (!is_arithmetic[id] || (node.loops & loops) == 0 || node.dtype != DType::kUInt32 ||
        (node.opcode != ir::Opcode::kDiv && node.opcode != ir::Opcode::kRem) ||
        kernel[node.operands[0]].kind != kIndex) {
      continue;
    }
    const KernelNode& by = kernel[node.operands[1]];
    if (by.kind != kConstant || by.number.IsFixed()) continue;  // LLVM sees to the fixed ones.
    llvm::Value* divisor = nodes.NumberValue(by.number);
    llvm::Value* zeros = builder.CreateBinaryIntrinsic(
        llvm::Intrinsic::ctlz, builder.CreateSub(divisor, builder.getInt64(1)), builder.getFalse());
    llvm::Value* shift = builder.CreateSub(builder.getInt64(31 + 64), zeros);
    llvm::Value* below = builder.CreateUDiv(builder.CreateShl(builder.getInt64(1), shift), divisor);
    divisions_.push_back({id, builder.CreateAdd(below, builder.getInt64(1)), shift});
  }
}

void Reciprocals::Bind() const {
  for (const auto& [id, multiplier, shift] : divisions_) {
    const KernelNode& node = kernel_[id];
    bool is_ready = true;
    for (LoopSet loops = node.loops; loops != 0; loops &= loops - 1)
      is_ready = is_ready && nodes_.IsKnown(std::countr_zero(loops));
    if (!is_ready) continue;
    llvm::Value* dividend = nodes_.Get(node.operands[0]);
    llvm::Type* type = dividend->getType();
    const auto spread = [&](llvm::Value* scalar) {
      const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(type);
      return vector == nullptr ? scalar
                               : builder_.CreateVectorSplat(vector->getNumElements(), scalar);
    };
    llvm::Value* product = builder_.CreateMul(
        builder_.CreateZExt(dividend, type->getWithNewBitWidth(64)), spread(multiplier));
    llvm::Value* quotient = builder_.CreateTrunc(builder_.CreateLShr(product, spread(shift)), type);
    llvm::Value* whole = builder_.CreateMul(quotient, spread(nodes_.Get(node.operands[1])));
    nodes_.Bind(id,
                node.opcode == ir::Opcode::kDiv ? quotient : builder_.CreateSub(dividend, whole));
  }
}

}  // namespace frit::gpu
