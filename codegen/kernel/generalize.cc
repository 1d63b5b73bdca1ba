#include <algorithm>
#include <map>
#include <utility>

#include "codegen/kernel/kernel.h"

namespace frit {
namespace {

using Kind = KernelNode::Kind;

// Strides and offsets this small are structure, such as a stencil's or a pixel's, and not size.
bool IsSmall(int64_t value) { return value >= -4 && value <= 4; }

// Constants that are worth knowing: a divisor, a shift count, a transform's matrix, a hash's wide
// multiplier, whose upper half is often zero, and a bound
// that cannot be NaN. The rest cost nothing to pass, since a constant in the code is loaded from
// memory too.
std::vector<bool> FindFixedConstants(const Kernel& kernel) {
  std::vector<bool> fixed(kernel.size());
  for (const KernelNode& node : kernel.nodes) {
    if (node.kind == Kind::kTransform) {
      for (const NodeId operand : node.operands) fixed[operand] = true;
    }
    if (node.kind != Kind::kElementwise) continue;
    using enum ir::Opcode;
    if (IsFloat(node.dtype) && (node.opcode == kMin || node.opcode == kMax)) {
      fixed[node.operands[0]] = fixed[node.operands[1]] = true;
    }
    if (!IsInteger(node.dtype)) continue;
    if (node.dtype == DType::kUInt64 && node.opcode == kMul) {
      fixed[node.operands[0]] = fixed[node.operands[1]] = true;
    }
    const bool shifts = node.opcode == kShiftLeft || node.opcode == kShiftRight;
    const bool divides = node.opcode == kDiv || node.opcode == kRem;
    if (!shifts && !divides) continue;
    const KernelNode& by = kernel[node.operands[1]];
    const bool is_extent = kernel[node.operands[0]].kind == Kind::kIndex;
    const bool is_power_of_two = (by.number.value & (by.number.value - 1)) == 0;
    const bool is_panel = by.number.value == kernel.schedule.tile_columns;
    if (shifts || !is_extent || is_power_of_two || is_panel) fixed[node.operands[1]] = true;
  }
  return fixed;
}

// Whether another index differs from this one only by a small offset.
bool HasNeighbour(const std::vector<KernelNode>& nodes, const KernelNode& index) {
  return std::ranges::any_of(nodes, [&](const KernelNode& other) {
    return other.kind == Kind::kIndex && other.number != index.number &&
           IsSmall(other.number.value) && other.operands == index.operands &&
           other.factors == index.factors;
  });
}

}  // namespace

std::vector<int64_t> Generalize(Kernel& kernel) {
  std::vector<int64_t> values;
  values.reserve(kernel.nodes.size() + kernel.schedule.blocks.size());
  const auto pass_at_run_time = [&](Number& number) {
    number.parameter = static_cast<int>(values.size());
    values.push_back(std::exchange(number.value, 0));
  };
  const Schedule& schedule = kernel.schedule;
  const bool is_product = schedule.style == Schedule::Style::kProduct;
  const std::vector<bool> fixed_constants = FindFixedConstants(kernel);
  std::vector<bool> is_stencil_offset(kernel.size());
  for (NodeId id = 0; id < kernel.size(); ++id) {
    const KernelNode& node = kernel[id];
    is_stencil_offset[id] =
        node.kind == Kind::kIndex && IsSmall(node.number.value) && HasNeighbour(kernel.nodes, node);
  }
  // Accesses that step alike along a loop share the parameter, and so the multiplication.
  std::map<std::pair<NodeId, int64_t>, Number> strides;

  for (NodeId id = 0; id < kernel.size(); ++id) {
    KernelNode& node = kernel.nodes[id];
    const int64_t value = node.number.value;
    bool fixed = value == 0;
    switch (node.kind) {
      case Kind::kLoop:
        fixed = id == kernel.VectorLoop() && value == schedule.lanes && !schedule.IsTiled();
        break;
      case Kind::kConstant:
        fixed = fixed || fixed_constants[id] || node.dtype == DType::kBool;
        break;
      case Kind::kIndex: fixed = fixed || is_stencil_offset[id]; break;
      case Kind::kTransform: fixed = true; break;
      case Kind::kCheck: fixed = false; break;
      default: break;
    }
    if (!fixed) pass_at_run_time(node.number);
    for (size_t i = 0; i < node.factors.size(); ++i) {
      const int64_t factor = node.factors[i].value;
      const bool steps_through_panel = is_product && factor > 0 &&
                                       factor <= schedule.tile_columns && factor % 8 == 0 &&
                                       node.operands[i] == kernel.row_loops.back();
      if (IsSmall(factor) || steps_through_panel) continue;
      const auto [stride, is_new] =
          strides.try_emplace({node.operands[i], factor}, node.factors[i]);
      if (is_new) pass_at_run_time(stride->second);
      node.factors[i] = stride->second;
    }
  }
  for (Number& block : kernel.schedule.blocks) pass_at_run_time(block);
  kernel.parameter_count = static_cast<int>(values.size());
  return values;
}

}  // namespace frit
