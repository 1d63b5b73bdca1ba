#pragma once

#include <array>
#include <cstdint>

#include "codegen/ir/opcode.h"
#include "runtime/tensor/dtype.h"

namespace frit::ir::eval {

// Those past the opcode's last operand are null.
using LoopOperands = std::array<const void*, 3>;

// The meaning of an elementwise opcode other than convert and bitcast, as a loop over contiguous
// elements. Reductions and scatters combine with these too.
class ElementKernel {
 public:
  using Loop = void (*)(const LoopOperands& operands, void* result, int64_t count);

  // `dtype` is the last operand's.
  ElementKernel(Opcode opcode, DType dtype);

  // The result may be an operand, but must not otherwise overlap one.
  void Run(const LoopOperands& operands, void* result, int64_t count) const {
    widens_ ? RunWidened(operands, result, count) : loop_(operands, result, count);
  }

 private:
  // The 16-bit floats use f32's loop.
  void RunWidened(const LoopOperands& operands, void* result, int64_t count) const;

  Loop loop_;
  DType dtype_;
  bool widens_;
  bool compares_;
};

}  // namespace frit::ir::eval
