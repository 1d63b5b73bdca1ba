#pragma once

#include <memory>
#include <string>

#include "codegen/ir/builder.h"

// How a graph's tensors appear in the IR, which has only real numbers and bools.
//
//   - A complex tensor is a pair of real values. It enters and leaves a function as the same bytes
//     seen as reals, with a last axis of extent 2.
//   - A tensor of strings, handles or variants ("opaque" elements) is one of i64 element numbers,
//     which only the uncompiled kernel knows how to make and look up. Number 0 is the empty
//     element.
namespace frit::ops {

struct List;
struct VariableState;

// What flows along one edge of the graph.
struct Operand {
  ir::Value value;                    // Of a complex tensor, the real part.
  ir::Value imaginary;                // Only of a complex tensor.
  VariableState* variable = nullptr;  // Instead of those, for a variable's handle.
  const Tensor* strings = nullptr;    // The elements of a constant that is not plain.
  std::shared_ptr<const List> list;   // Instead of a value, in an unrolled loop's cluster.
};

// A variable at the current point of the graph. Handles that alias share one.
struct VariableState {
  std::string name;
  DType dtype = DType::kInvalid;
  Operand current;  // Empty while it is uninitialised.
  bool assigned = false;
};

// The type of an Operand's values, for a tensor of `dtype`.
DType ElementType(DType dtype);

// The type of the parameter or result that carries a tensor.
ir::Type BoundaryType(DType dtype, ir::Shape shape);
Operand FromBoundary(ir::Value carried, DType dtype);
ir::Value ToBoundary(const Operand& operand);

// If `tensor` is not plain it must outlive the result, whose element numbers mean nothing.
Operand ConstantOperand(ir::Function& function, const Tensor& tensor);

}  // namespace frit::ops
