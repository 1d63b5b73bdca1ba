#include "codegen/ir/attributes.h"
#include "absl/hash/hash.h"

namespace frit::ir {

Attributes DefaultAttributes(Opcode opcode) {
  switch (opcode) {
    case Opcode::kParameter: return ParameterAttrs();
    case Opcode::kConstant: return ConstantAttrs();
    case Opcode::kIota:
    case Opcode::kConcat:
    case Opcode::kArgSort: return AxisAttrs();
    case Opcode::kBroadcast:
    case Opcode::kTranspose: return AxesAttrs();
    case Opcode::kRestride: return RestrideAttrs();
    case Opcode::kSlice: return SliceAttrs();
    case Opcode::kPad: return PadAttrs();
    case Opcode::kGather: return GatherAttrs();
    case Opcode::kScatter: return ScatterAttrs();
    case Opcode::kReduce:
    case Opcode::kScan: return ReduceAttrs();
    case Opcode::kReduceWindow:
    case Opcode::kWindowWinner: return ReduceWindowAttrs();
    case Opcode::kDot: return DotAttrs();
    case Opcode::kConv:
    case Opcode::kConvInputGrad:
    case Opcode::kConvFilterGrad:
    case Opcode::kTileTransform:
    case Opcode::kWinogradConv: return ConvAttrs();
    case Opcode::kCheck: return CheckAttrs();
    case Opcode::kWhile:
    case Opcode::kBranch: return RegionAttrs();
    default: return IsStatement(opcode) ? Attributes(ListRules()) : Attributes();
  }
}

size_t HashFields(const Attributes& attributes) {
  size_t hash = 0;
  ForEachField(attributes, [&]<typename T>(const char* /*name*/, const T& field) {
    if constexpr (!std::is_same_v<T, RowType>) hash = absl::HashOf(hash, field);
  });
  return hash;
}

void CompleteWindow(Window& window, const Shape& filter) {
  if (window.sizes.empty() && filter.size() >= 2)
    window.sizes.assign(filter.begin(), filter.end() - 2);
  const size_t rank = window.sizes.size();
  if (window.strides.empty()) window.strides.assign(rank, 1);
  if (window.dilations.empty()) window.dilations.assign(rank, 1);
  if (window.low.empty()) window.low.assign(rank, 0);
  if (window.high.empty()) window.high.assign(rank, 0);
}

}  // namespace frit::ir
