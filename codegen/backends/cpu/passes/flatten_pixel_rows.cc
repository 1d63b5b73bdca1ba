#include "codegen/backends/cpu/passes/flatten_pixel_rows.h"

#include <cstdint>
#include <span>
#include <vector>

#include "absl/algorithm/container.h"
#include "codegen/ir/rewrite.h"

namespace frit::ir {
namespace {

constexpr int64_t kMostChannels = 7;
constexpr int64_t kLeastRowElements = 32;
constexpr int64_t kLeastRows = 8;

bool HasRowsOfPixels(const Type& type) {
  if (type.rank() < 3) return false;
  const Extent channels = type.shape.back();
  const Extent row = channels * type.shape[type.rank() - 2];
  return channels > 1 && channels <= kMostChannels && row >= kLeastRowElements &&
         type.size() >= kLeastRows * row;
}

bool RepeatsOnePixel(const Instruction& op) {
  return op.opcode == Opcode::kBroadcast &&
         op.attrs<AxesAttrs>().axes == Dims{op.type.rank() - 1} && HasRowsOfPixels(op.type);
}

// By id, whether one loop over a row can read or compute the value.
std::vector<bool> FindFlatValues(const Function& function) {
  std::vector<bool> flat(function.size());
  for (const Instruction* op : function.instructions()) {
    if (op->opcode == Opcode::kBroadcast) {
      flat[op->id] = op->operand(0).type.size() == 1 || RepeatsOnePixel(*op);
    } else if (op->opcode <= Opcode::kConstant || op->opcode == Opcode::kReshape ||
               IsElementwise(op->opcode)) {
      flat[op->id] = absl::c_all_of(op->operands,
                                    [&](const Instruction* operand) { return flat[operand->id]; });
    }
  }
  return flat;
}

bool PadsWholePixels(const Instruction& op) {
  if (op.opcode != Opcode::kPad || !HasRowsOfPixels(op.type)) return false;
  return op.type.shape.back() == op.operand(0).type.shape.back() &&
         op.attrs<PadAttrs>().interior[op.type.rank() - 2] == 0;
}

Value PadRows(const Instruction& old, Value x, Value fill) {
  const auto merged = [&](Extents along) {
    along.pop_back();
    along.back() *= x.dim(-1);
    return along;
  };
  const auto& pad = old.attrs<PadAttrs>();
  return Reshape(Pad(Reshape(x, merged(x.shape())), fill, merged(pad.low), merged(pad.high),
                     merged(pad.interior)),
                 old.type.shape);
}

Value RepeatOneRow(Value pixel, const Shape& shape) {
  const int64_t width_axis = std::ssize(shape) - 2;
  const Value row = Copy(Broadcast(pixel, {shape[width_axis], shape.back()}, {1}));
  return Broadcast(row, shape, {width_axis, width_axis + 1});
}

}  // namespace

bool FlattenPixelRows(Function& function) {
  const std::vector<bool> flat = FindFlatValues(function);
  std::vector<bool> has_other_reader(function.size());
  for (const Instruction* op : function.instructions()) {
    if (flat[op->id]) continue;
    for (const Instruction* operand : op->operands) has_other_reader[operand->id] = true;
  }
  const auto applies = [&](const Instruction& op) {
    return PadsWholePixels(op) ? flat[op.operand(0).id]
                               : RepeatsOnePixel(op) && !has_other_reader[op.id];
  };
  return RewriteWhere(
      function, applies, [](Function&, const Instruction& old, std::span<const Value> operands) {
        return old.opcode == Opcode::kPad ? PadRows(old, operands[0], operands[1])
                                          : RepeatOneRow(operands[0], old.type.shape);
      });
}

}  // namespace frit::ir
