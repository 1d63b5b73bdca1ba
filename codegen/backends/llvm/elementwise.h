#pragma once

#include <span>

#include "codegen/ir/opcode.h"
#include "codegen/target/target.h"
#include "runtime/tensor/dtype.h"

namespace llvm {
class IRBuilderBase;
class Type;
class Value;
}  // namespace llvm

namespace frit {

// Emits the IR's elementwise primitives as straight-line LLVM IR with no library calls, on scalars
// or on vectors of any length. Both back ends use it. A lane's result depends neither on the
// length nor on its neighbours.
class ElementwiseEmitter {
 public:
  ElementwiseEmitter(llvm::IRBuilderBase& builder, const Target& target)
      : builder_(builder), target_(target) {}

  // How a value is held in registers: bool as i1, and the 16-bit floats as their bits, in i16. One
  // lane gives a scalar.
  llvm::Type* RegisterType(DType dtype, int lanes) const;
  // As RegisterType, but bool is i8.
  llvm::Type* MemoryType(DType dtype, int lanes) const;
  llvm::Value* FromMemory(llvm::Value* value, DType dtype);
  llvm::Value* ToMemory(llvm::Value* value, DType dtype);

  // All operands have the same number of lanes. `operand_type` is the last operand's.
  llvm::Value* Emit(ir::Opcode opcode, DType result_type, DType operand_type,
                    std::span<llvm::Value* const> operands);

 private:
  llvm::IRBuilderBase& builder_;
  const Target& target_;
};

}  // namespace frit
