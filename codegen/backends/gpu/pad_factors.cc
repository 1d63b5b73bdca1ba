#include "codegen/backends/gpu/pad_factors.h"

#include <algorithm>
#include <array>
#include <set>

#include "codegen/analysis/patterns.h"
#include "codegen/backends/gpu/schedule.h"
#include "codegen/composites/arrays.h"
#include "codegen/ir/rewrite.h"
#include "codegen/kernel/access.h"

namespace frit::gpu {
namespace {

constexpr int64_t kLeastPaddedWidth = 64;
// More than the width of any head that attention is fused for.
constexpr int64_t kLeastUsesOfACopy = 129;

int64_t VectorOf(const ir::Instruction& dot) {
  return std::max(kChunkBytes / ByteWidth(dot.operand(0).type.dtype), kFmaLoadLanes);
}

// The labels of the last axes that are worth padding.
std::set<int64_t> OddLabels(const ir::Instruction& dot, const std::vector<bool>& stable) {
  if (dot.opcode != ir::Opcode::kDot || !IsFloat(dot.type.dtype) || dot.type.size() == 0) return {};
  struct Array {
    const ir::Instruction& value;
    Dims labels;
  };
  const auto& [lhs, rhs] = dot.attrs<ir::DotAttrs>();
  const std::array arrays = {Array{dot.operand(0), lhs}, Array{dot.operand(1), rhs},
                             Array{dot, ir::AxisRange(0, dot.type.rank())}};
  const Estimate work = Estimate(dot.type.size()) * Estimate(TermCount(dot));
  std::set<int64_t> labels;
  for (const Array& odd : arrays) {
    if (odd.labels.empty()) continue;
    const auto is_cheap = [&](const Array& array) {
      return std::ranges::count(array.labels, odd.labels.back()) == 0 || stable[array.value.id] ||
             Estimate(array.value.type.size()) * static_cast<double>(kLeastUsesOfACopy) <= work;
    };
    const Extent width = odd.value.type.shape.back();
    if (width >= kLeastPaddedWidth && std::ranges::all_of(arrays, is_cheap) &&
        width % VectorOf(dot) != 0)
      labels.insert(odd.labels.back());
  }
  return labels;
}

}  // namespace

bool PadFactors(ir::Function& function) {
  const std::vector<bool> stable = FindStableValues(function);
  return RewriteWhere(
      function, [&](const ir::Instruction& op) { return !OddLabels(op, stable).empty(); },
      [&](ir::Function&, const ir::Instruction& old, std::span<const ir::Value> operands) {
        const std::set<int64_t> odd = OddLabels(old, stable);
        const auto padded = [&](ir::Value factor, const Dims& labels) {
          Extents high(labels.size());
          for (int axis = 0; axis < factor.rank(); ++axis) {
            if (odd.contains(labels[axis]))
              high[axis] = RoundUp(factor.dim(axis), VectorOf(old)) - factor.dim(axis);
          }
          return Pad(factor, 0.0, Extents(labels.size()), high);
        };
        const auto& [lhs, rhs] = old.attrs<ir::DotAttrs>();
        const ir::Value product =
            Dot(padded(operands[0], lhs), padded(operands[1], rhs), lhs, rhs, old.type.rank());
        return Slice(product, Extents(old.type.rank()), old.type.shape);
      });
}

}  // namespace frit::gpu
