#include "codegen/backends/gpu/attention.h"

#include <algorithm>
#include <span>
#include <utility>

namespace frit::gpu {
namespace {

using ir::Opcode;
using Kind = KernelNode::Kind;

// A warp's rows, and what the depth and the columns are padded to.
constexpr int kFragmentEdge = 16;

bool Is(const KernelNode& node, Opcode opcode) {
  return node.kind == Kind::kElementwise && node.opcode == opcode;
}

// The two factors of a sum's term, as they were before any widening.
std::optional<std::pair<NodeId, NodeId>> Factors(const Kernel& kernel, NodeId sum) {
  const KernelNode& term = kernel[kernel[sum].operands[0]];
  if (kernel[sum].opcode != Opcode::kAdd || kernel[sum].dtype != DType::kFloat32 ||
      !Is(term, Opcode::kMul)) {
    return std::nullopt;
  }
  return std::pair(BeforeWidening(kernel, term.operands[0]),
                   BeforeWidening(kernel, term.operands[1]));
}

// The powers of the exponential and of the total to which a node is proportional.
using Degree = std::optional<std::pair<int, int>>;
constexpr Degree kIndependent = std::pair(0, 0);

Degree DegreeOf(const Kernel& kernel, const KernelNode& node, const std::vector<Degree>& known) {
  const auto of = [&](int operand) { return known[node.operands[operand]]; };
  if (std::ranges::all_of(node.operands, [&](NodeId id) { return known[id] == kIndependent; }))
    return kIndependent;
  if (Is(node, Opcode::kConvert) && IsFloat(node.dtype)) return of(0);
  if ((Is(node, Opcode::kMul) || Is(node, Opcode::kDiv)) && of(0) && of(1)) {
    const int sign = node.opcode == Opcode::kMul ? 1 : -1;
    return std::pair(of(0)->first + (sign * of(1)->first), of(0)->second + (sign * of(1)->second));
  }
  if (!Is(node, Opcode::kSelect) || of(0) != kIndependent) return std::nullopt;
  for (const int side : {1, 2}) {
    const KernelNode& other = kernel[node.operands[3 - side]];
    if (other.kind == Kind::kConstant && other.number.Is(0)) return of(side);
  }
  return std::nullopt;
}

// A running maximum is only right if rescaling the sums makes up for its changes.
bool IsRescalable(const Kernel& kernel, NodeId weight, Attention::Softmax& softmax) {
  std::vector<Degree> degrees(kernel.size());
  for (NodeId id = 0; id <= weight; ++id) {
    // Nor may the weights differ from column to column.
    if (id != softmax.largest && id != kernel.outer_loops.back())
      degrees[id] = DegreeOf(kernel, kernel[id], degrees);
    if (id == softmax.exponential) degrees[id] = std::pair(1, 0);
    if (id == softmax.total) degrees[id] = std::pair(0, 1);
  }
  softmax.is_normalized = degrees[weight] == std::pair(1, -1);
  return degrees[softmax.logit] == kIndependent &&
         (softmax.is_normalized || degrees[weight] == std::pair(1, 0));
}

bool FindSoftmax(const Kernel& kernel, NodeId largest, NodeId total, Attention& found) {
  Attention::Softmax& softmax =
      found.softmax.emplace(kernel[largest].operands[0], largest, kernel[total].operands[0], total);
  const KernelNode& exponential = kernel[softmax.exponential];
  if (kernel[largest].opcode != Opcode::kMax || kernel[total].opcode != Opcode::kAdd ||
      !Is(exponential, Opcode::kExp) || exponential.dtype != DType::kFloat32) {
    return false;
  }
  const KernelNode& shifted = kernel[exponential.operands[0]];
  return Is(shifted, Opcode::kSub) && shifted.operands[0] == softmax.logit &&
         shifted.operands[1] == largest && IsRescalable(kernel, found.weight, softmax);
}

bool VariesByColumn(const Kernel& kernel, NodeId id) {
  return (kernel[id].loops & LoopBit(kernel.outer_loops.back())) != 0;
}

void FindWeight(const Kernel& kernel, Attention& found) {
  found.weight = kernel[found.sum].operands[0];
  if (const auto factors = Factors(kernel, found.sum)) {
    auto [weight, value] = *factors;
    if (kernel[weight].kind == Kind::kLoad) std::swap(weight, value);
    if (!VariesByColumn(kernel, value)) return;
    found.weight = weight;
    found.value = value;
  }
}

bool AddScore(const Kernel& kernel, NodeId sum, Attention& found) {
  const auto factors = Factors(kernel, sum);
  if (!factors) return false;
  auto [query, key] = *factors;
  if ((kernel[query].loops & kernel.RowLoopSet()) != 0) std::swap(query, key);
  found.scores.push_back({sum, query, key});
  return (kernel[query].loops & kernel.RowLoopSet()) == 0;
}

bool HasLoadsOfOneType(const Kernel& kernel, const Attention& found) {
  const DType dtype = kernel[found.scores[0].query].dtype;
  const auto fits = [&](NodeId id) {
    return kernel[id].kind == Kind::kLoad && kernel[id].dtype == dtype;
  };
  const auto both_fit = [&](const Attention::Score& score) {
    return fits(score.query) && fits(score.key);
  };
  return std::ranges::all_of(found.scores, both_fit) &&
         (!found.HasValues() || (fits(found.value) && kernel[found.weight].dtype == dtype));
}

// By node, whether it depends on a score, where the mask hides its key if there is one.
std::vector<bool> FindScored(const Kernel& kernel, const Attention& attention,
                             std::optional<AttentionMask> mask = std::nullopt) {
  std::vector<bool> scored(kernel.size());
  for (const Attention::Score& score : attention.scores) scored[score.sum] = true;
  for (NodeId id = 0; id < kernel.size(); ++id) {
    std::span<const NodeId> read = kernel[id].operands;
    if (mask && Is(kernel[id], Opcode::kSelect) && read[0] == mask->condition)
      read = read.subspan(mask->hides ? 1 : 2, 1);
    for (const NodeId operand : read) scored[id] = scored[id] || scored[operand];
  }
  return scored;
}

std::optional<AttentionMask> FindMaskOfLogits(const Kernel& kernel, const Attention& attention,
                                              const Attention::Softmax& softmax) {
  const std::vector<bool> scored = FindScored(kernel, attention);
  const auto is_keyed = [&](NodeId id) { return (kernel[id].loops & kernel.RowLoopSet()) != 0; };
  for (NodeId id = softmax.exponential + 1; id <= attention.weight; ++id) {
    // A factor of each key's own could be infinite just where the weight is zero.
    const KernelNode& node = kernel[id];
    const bool scales_weight = scored[id] && (Is(node, Opcode::kMul) || Is(node, Opcode::kDiv));
    const auto is_own = [&](NodeId factor) { return !scored[factor] && is_keyed(factor); };
    if (scales_weight && std::ranges::any_of(node.operands, is_own)) return std::nullopt;
  }
  NodeId choice = softmax.logit;
  while (Is(kernel[choice], Opcode::kConvert)) choice = kernel[choice].operands[0];
  const KernelNode& select = kernel[choice];
  if (!Is(select, Opcode::kSelect) || scored[select.operands[0]]) return std::nullopt;
  for (const int side : {1, 2}) {
    const NodeId fill = select.operands[side];
    if (!scored[fill] && !is_keyed(fill)) return AttentionMask{select.operands[0], side == 1};
  }
  return std::nullopt;
}

}  // namespace

std::optional<Attention> FindAttention(const Kernel& kernel) {
  const auto depth = static_cast<NodeId>(kernel.outer_loops.size() + kernel.row_loops.size());
  if (kernel.outer_loops.empty() || depth >= kernel.size() || kernel[depth].kind != Kind::kLoop) {
    return std::nullopt;
  }
  Attention found{.depth = depth};
  std::vector<NodeId> over_keys;
  for (NodeId id = 0; id < kernel.size(); ++id) {
    if (kernel[id].kind != Kind::kReduce) continue;
    const KernelNode& term = kernel[kernel[id].operands[0]];
    if ((term.loops & LoopBit(depth)) == 0) {
      over_keys.push_back(id);
    } else if (!AddScore(kernel, id, found)) {
      return std::nullopt;
    }
  }
  const bool has_softmax = over_keys.size() == 3;
  if (found.scores.empty() || found.scores.size() > 2 || (over_keys.size() != 1 && !has_softmax))
    return std::nullopt;
  // Unless the weights are normalised, the last two may come in either order.
  if (has_softmax && !Is(kernel[kernel[over_keys[1]].operands[0]], Opcode::kExp))
    std::swap(over_keys[1], over_keys[2]);
  found.sum = over_keys.back();
  if (kernel[found.sum].opcode != Opcode::kAdd || kernel[found.sum].dtype != DType::kFloat32)
    return std::nullopt;
  FindWeight(kernel, found);
  const bool weights_fit =
      has_softmax ? found.HasValues() && FindSoftmax(kernel, over_keys[0], over_keys[1], found)
                  : !VariesByColumn(kernel, found.weight);
  return weights_fit && HasLoadsOfOneType(kernel, found) ? std::optional(found) : std::nullopt;
}

std::optional<AttentionMask> FindMask(const Kernel& kernel, const Attention& attention) {
  if (attention.softmax) return FindMaskOfLogits(kernel, attention, *attention.softmax);
  const std::vector<bool> scored = FindScored(kernel, attention);
  // The first is the logits' own, and a later one dropout's, which hides no whole tile.
  for (NodeId id = 0; id <= attention.weight; ++id) {
    if (!Is(kernel[id], Opcode::kSelect) || !scored[id] || scored[kernel[id].operands[0]]) continue;
    for (const bool hides : {false, true}) {
      const AttentionMask mask{kernel[id].operands[0], hides};
      if (!FindScored(kernel, attention, mask)[attention.weight]) return mask;
    }
    break;
  }
  return std::nullopt;
}

ProductShape ArrangeAttention(Kernel& kernel, const Attention& attention) {
  LoopSet of_keys = attention.HasValues() ? kernel[attention.value].loops : 0;
  for (const Attention::Score& score : attention.scores) of_keys |= kernel[score.key].loops;
  const ProductShape shape = ArrangeProduct(kernel, of_keys);
  Schedule& schedule = kernel.schedule;
  schedule.style = Schedule::Style::kAttention;
  schedule.device = GpuSchedule();
  schedule.lanes = 2;
  schedule.tile_depth = static_cast<int>(RoundUp(kernel.Turns(attention.depth), kFragmentEdge));
  schedule.tile_columns =
      attention.HasValues() ? static_cast<int>(RoundUp(shape.columns, kFragmentEdge)) : 0;
  // Of all of a query's factors. The smallest cards have room for 64 such lines, and the keys.
  constexpr int64_t kMostLineBytes = 512;
  const int64_t line_bytes = std::ssize(attention.scores) * schedule.tile_depth *
                             ByteWidth(kernel[attention.scores[0].query].dtype);
  const bool is_tall = shape.rows > 2 * kFragmentEdge && line_bytes <= kMostLineBytes;
  schedule.tile_rows = (is_tall ? 4 : 2) * kFragmentEdge;
  schedule.gpu().block_threads = 2 * schedule.tile_rows;
  return shape;
}

int KeysPerTile(const Kernel& kernel, const Attention& attention) {
  const bool is_narrow = attention.scores.size() == 1 &&
                         kernel.schedule.tile_depth + kernel.schedule.tile_columns <= 128;
  return (is_narrow ? 128 : 64) / ByteWidth(kernel[attention.scores[0].query].dtype);
}

}  // namespace frit::gpu
