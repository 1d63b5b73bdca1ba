#include "tests/support/codegen/function_sampler.h"

#include <algorithm>

#include "tests/support/codegen/tensor_checks.h"

namespace frit::ir {
namespace {

bool IsCorrectlyRounded(const Instruction& op) {
  if (!IsFloat(op.type.dtype)) return true;
  const auto picks = [](Opcode combine) {
    return combine == Opcode::kMin || combine == Opcode::kMax;
  };
  switch (op.opcode) {
    case Opcode::kReduce:
    case Opcode::kScan: return picks(op.attrs<ReduceAttrs>().combine);
    case Opcode::kReduceWindow: return picks(op.attrs<ReduceWindowAttrs>().combine);
    case Opcode::kPow:
    case Opcode::kAtan2:
    case Opcode::kFma: return false;
    default:
      return op.opcode < Opcode::kRsqrt || (op.opcode > Opcode::kTan && op.opcode < Opcode::kDot);
  }
}

}  // namespace

FunctionSampler::FunctionSampler(uint64_t seed)
    : Random(seed),
      budget_(OneIn(40) ? 150000 : Among({60, 600, 600, 4000})),
      usual_float_(OneIn(4) ? Among({DType::kFloat64, DType::kFloat16, DType::kBFloat16})
                            : DType::kFloat32) {}

Value FunctionSampler::Recent() {
  if (kept_.empty())
    Keep(Parameter(function_, {AnyDType(), AnyShape(static_cast<int>(Between(1, 4)))}));
  return OneIn(3) ? kept_[Between(0, std::ssize(kept_) - 1)] : kept_.back();
}

DType FunctionSampler::AnyDType() {
  if (!OneIn(3)) return usual_float_;
  return static_cast<DType>(
      Between(static_cast<int>(DType::kBool), static_cast<int>(DType::kFloat64)));
}

DType FunctionSampler::FloatDType() { return usual_float_; }

DType FunctionSampler::IndexDType() {
  if (!OneIn(6)) return Among({DType::kInt32, DType::kInt64});
  return static_cast<DType>(
      Between(static_cast<int>(DType::kInt8), static_cast<int>(DType::kUInt64)));
}

int64_t FunctionSampler::AnyExtent(int64_t most) {
  if (OneIn(150)) return 0;
  most = std::max<int64_t>(most, 1);
  if (most > 300 && OneIn(3)) return Between(most / 4, most);
  const int64_t extent =
      Among({1, 2, 2, 3, 3, 4, 5, 6, 7, 8, 9, 12, 15, 16, 17, 24, 31, 32, 33, 64, 67});
  return extent <= most ? extent : Between(1, most);
}

Shape FunctionSampler::AnyShape(int rank) {
  Shape shape;
  int64_t room = budget_;
  for (int axis = 0; axis < rank; ++axis) {
    shape.push_back(AnyExtent(room >> (rank - 1 - axis)));
    room /= std::max<int64_t>(shape.back(), 1);
  }
  Shuffle(shape);
  return shape;
}

Dims FunctionSampler::SomeAxes(int rank) {
  Dims axes;
  for (int axis = 0; axis < rank; ++axis) {
    if (OneIn(2)) axes.push_back(axis);
  }
  return axes;
}

Value FunctionSampler::Fresh(const Type& type) {
  if (OneIn(4) && type.size() < 3000) return Constant(function_, RandomTensor(type, *this));
  return Parameter(function_, type, /*stable=*/OneIn(3));
}

Value FunctionSampler::SplatConstant(const Type& type) {
  const double number =
      Among({0.0, 0.0, 1.0, 1.0, -1.0, 2.0, 3.0, 0.5, -0.5, -0.0, 0.1, -2.0, 7.0});
  return Broadcast(Scalar(function_, type.dtype, number), type.shape, {});
}

Value FunctionSampler::Any(const Type& type) {
  std::vector<Value> fitting;
  std::ranges::copy_if(kept_, std::back_inserter(fitting),
                       [&](Value value) { return value.type() == type; });
  if (!fitting.empty() && OneIn(2)) return fitting[Between(0, std::ssize(fitting) - 1)];
  if (OneIn(3)) return SplatConstant(type);
  if (OneIn(2)) return Fresh(type);
  const Dims axes = SomeAxes(type.rank());
  Type part{type.dtype};
  for (const int64_t axis : axes) part.shape.push_back(type.shape[axis]);
  return Broadcast(axes.size() == type.shape.size() ? Fresh(part) : Any(part), type.shape, axes);
}

Value FunctionSampler::Exact(const Type& type) {
  const Value value = Any(type);
  return IsExact(value) ? value : Fresh(type);
}

bool FunctionSampler::IsExact(Value value) {
  while (std::ssize(exact_) <= value->id) {
    const Instruction& op = function_.at(static_cast<int>(exact_.size()));
    const auto is_exact = [&](const Instruction* operand) -> bool { return exact_[operand->id]; };
    exact_.push_back(IsCorrectlyRounded(op) && std::ranges::all_of(op.operands, is_exact));
  }
  return exact_[value->id];
}

Value FunctionSampler::Indices(const Shape& shape, int64_t limit) {
  const Type type{IndexDType(), shape};
  if (!shape.empty() && OneIn(5)) return Iota(function_, type, type.rank() - 1);
  if (OneIn(2)) return Any(type);
  std::vector<int64_t> indices(type.size());
  for (int64_t& index : indices) index = Between(-1, limit);
  const Value spread = Constant(function_, Tensor::FromIntegers(type.dtype, shape, indices));
  return OneIn(2) ? spread : spread + Fresh(type);
}

}  // namespace frit::ir
