#include "codegen/passes/alignment.h"

#include <algorithm>

#include "absl/algorithm/container.h"
#include "codegen/ir/dims.h"

namespace frit::ir {
namespace {

Dims ReducedAlignment(const Instruction& op) {
  const Dims& reduced = op.attrs<ReduceAttrs>().axes;
  Dims aligned;
  int64_t next = 0;
  for (int64_t axis = 0; axis < op.operand(0).type.rank(); ++axis) {
    aligned.push_back(absl::c_linear_search(reduced, axis) ? kUnaligned : next++);
  }
  return aligned;
}

Dims GatherAlignment(const Instruction& op, int operand) {
  const auto& gather = op.attrs<GatherAttrs>();
  Dims aligned = AxisRange(0, op.operand(operand).type.rank());
  for (int64_t& axis : aligned) {
    if (operand == 1) {
      if (axis >= gather.batch_axes) axis += gather.axis - gather.batch_axes;
    } else if (axis >= gather.axis) {
      axis = axis == gather.axis ? kUnaligned : axis + op.type.rank() - op.operand(0).type.rank();
    }
  }
  return aligned;
}

}  // namespace

Dims Alignment(const Instruction& op, int operand) {
  const int rank = op.operand(operand).type.rank();
  Dims aligned = AxisRange(0, rank);
  switch (op.opcode) {
    case Opcode::kSlice:
    case Opcode::kReduceWindow: return aligned;
    case Opcode::kBroadcast: return op.attrs<AxesAttrs>().axes;
    case Opcode::kReduce: return ReducedAlignment(op);
    case Opcode::kGather: return GatherAlignment(op, operand);
    case Opcode::kTranspose:
      for (int axis = 0; axis < rank; ++axis) aligned[op.attrs<AxesAttrs>().axes[axis]] = axis;
      return aligned;
    case Opcode::kPad:
      for (int axis = 0; axis < rank; ++axis) {
        if (op.attrs<PadAttrs>().interior[axis] != 0) aligned[axis] = kUnaligned;
      }
      return aligned;
    case Opcode::kConcat:
    case Opcode::kArgSort: aligned[op.attrs<AxisAttrs>().axis] = kUnaligned; return aligned;
    case Opcode::kScan: aligned[op.attrs<ReduceAttrs>().axes[0]] = kUnaligned; return aligned;
    case Opcode::kDot:
      aligned = operand == 0 ? op.attrs<DotAttrs>().lhs : op.attrs<DotAttrs>().rhs;
      absl::c_replace_if(
          aligned, [&](int64_t label) { return label >= op.type.rank(); }, kUnaligned);
      return aligned;
    case Opcode::kConv:
      if (operand == 1) std::fill(aligned.begin(), aligned.end() - 1, kUnaligned);
      if (operand == 0 || op.attrs<ConvAttrs>().groups != 1) aligned.back() = kUnaligned;
      return aligned;
    default: return IsElementwise(op.opcode) ? aligned : Dims(rank, kUnaligned);
  }
}

}  // namespace frit::ir
