#include "codegen/from_tensorflow/lowering/operand.h"

#include <array>

#include "codegen/from_tensorflow/lowering/lower_graph.h"

namespace frit {

Tensor AsIrTensor(const Tensor& tensor) {
  if (!IsComplex(tensor.dtype()) && !IsQuantized(tensor.dtype())) return tensor;
  ir::Type type = ops::BoundaryType(tensor.dtype(), tensor.shape());
  return {type.dtype, std::move(type.shape), tensor.buffer()};
}

Tensor FromIrTensor(Tensor tensor, DType dtype) {
  if (IsQuantized(dtype)) return {dtype, tensor.shape(), tensor.buffer()};
  if (!IsComplex(dtype)) return tensor;
  return {dtype, Shape(tensor.shape().begin(), tensor.shape().end() - 1), tensor.buffer()};
}

namespace ops {

DType ElementType(DType dtype) {
  if (dtype == DType::kComplex64) return DType::kFloat32;
  if (dtype == DType::kComplex128) return DType::kFloat64;
  return IsPlain(dtype) ? StorageType(dtype) : DType::kInt64;
}

ir::Type BoundaryType(DType dtype, ir::Shape shape) {
  if (IsComplex(dtype)) shape.push_back(2);
  return {ElementType(dtype), std::move(shape)};
}

Operand FromBoundary(ir::Value carried, DType dtype) {
  if (!IsComplex(dtype)) return {carried};
  const Shape shape(carried.shape().begin(), carried.shape().end() - 1);
  const auto part = [&](int64_t index) {
    return Reshape(SliceAxis(carried, carried.rank() - 1, index, 1), shape);
  };
  return {part(0), part(1)};
}

ir::Value ToBoundary(const Operand& operand) {
  if (!operand.imaginary) return operand.value;
  Shape shape = operand.value.shape();
  shape.push_back(1);
  const std::array parts = {Reshape(operand.value, shape), Reshape(operand.imaginary, shape)};
  return ir::Concat(parts, operand.value.rank());
}

Operand ConstantOperand(ir::Function& function, const Tensor& tensor) {
  if (!IsPlain(tensor.dtype())) {
    return {.value = BroadcastTo(ir::Scalar(function, DType::kInt64, 0), tensor.shape()),
            .strings = &tensor};
  }
  return FromBoundary(ir::Constant(function, AsIrTensor(tensor)), tensor.dtype());
}

}  // namespace ops
}  // namespace frit
