#include <algorithm>
#include <optional>

#include "codegen/evaluator/convert.h"
#include "codegen/evaluator/element_kernel.h"
#include "codegen/evaluator/kernels.h"

namespace frit::ir::eval {
namespace {

constexpr int64_t kBlockElements = 512;
// Against copying an element.
constexpr int64_t kLibraryCallCost = 16;

// Reads an operand a block at a time, expanding it on the way if it stands for a broadcast.
class BlockReader {
 public:
  void Open(const Instruction& operand, const Tensor& value) {
    data_ = Bytes(value);
    width_ = ByteWidth(value.dtype());
    const Type& type = operand.type;
    if (value.size() == type.size()) return;
    expand_.emplace(type.dtype, type.shape, BroadcastPlacement(operand), Dense(type.shape));
    is_uniform_ = value.size() == 1;
  }

  const void* Read(int64_t begin, int64_t count) {
    if (!expand_) return data_ + begin * width_;
    if (!is_uniform_ || count > expanded_) expand_->RunRange(data_, block_, begin, begin, count);
    expanded_ = count;
    return block_;
  }

 private:
  const char* data_ = nullptr;
  int width_ = 0;
  std::optional<StridedCopy> expand_;
  bool is_uniform_ = false;
  int64_t expanded_ = 0;
  alignas(kBufferAlignment) char block_[kBlockElements * sizeof(double)];
};

int64_t ElementCost(Opcode opcode) {
  const bool calls_library = (opcode >= Opcode::kFloor && opcode <= Opcode::kTan) ||
                             (opcode >= Opcode::kRem && opcode <= Opcode::kAtan2);
  return calls_library ? kLibraryCallCost : 1;
}

}  // namespace

Tensor Converted(const Tensor& x, DType dtype, ThreadPool* pool) {
  if (x.dtype() == dtype) return x;
  Tensor result = Allocate({dtype, x.shape()});
  ForEachRange(pool, x.size(), 1, [&](int64_t begin, int64_t end) {
    ConvertElements(x.dtype(), Bytes(x) + begin * ByteWidth(x.dtype()), dtype,
                    MutableBytes(result) + begin * ByteWidth(dtype), end - begin);
  });
  return result;
}

Tensor EvaluateElementwise(const Instruction& op, Inputs inputs, ThreadPool* pool) {
  const ElementKernel kernel(op.opcode, inputs.back().dtype());
  Tensor result = Allocate(op.type);
  const int width = ByteWidth(op.type.dtype);
  ForEachRange(pool, result.size(), ElementCost(op.opcode), [&](int64_t begin, int64_t end) {
    BlockReader readers[3];
    for (size_t i = 0; i < inputs.size(); ++i) readers[i].Open(*op.operands[i], inputs[i]);
    for (; begin < end; begin += kBlockElements) {
      const int64_t count = std::min(kBlockElements, end - begin);
      LoopOperands operands{};
      for (size_t i = 0; i < inputs.size(); ++i) operands[i] = readers[i].Read(begin, count);
      kernel.Run(operands, MutableBytes(result) + begin * width, count);
    }
  });
  return result;
}

}  // namespace frit::ir::eval
