#include "codegen/backends/gpu/attention.h"

#include <algorithm>
#include <array>
#include <tuple>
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
bool FindWeight(const Kernel& kernel, Attention& found) {
  std::vector<Degree> degrees(kernel.size());
  for (NodeId id = 0; id <= found.weight; ++id) {
    // Nor may the weights differ from column to column.
    if (id != found.largest && id != kernel.outer_loops.back())
      degrees[id] = DegreeOf(kernel, kernel[id], degrees);
    if (id == found.exponential) degrees[id] = std::pair(1, 0);
    if (id == found.total) degrees[id] = std::pair(0, 1);
  }
  found.is_normalized = degrees[found.weight] == std::pair(1, -1);
  return degrees[found.logit] == kIndependent &&
         (found.is_normalized || degrees[found.weight] == std::pair(1, 0));
}

bool FindSoftmax(const Kernel& kernel, Attention& found) {
  found.logit = kernel[found.largest].operands[0];
  found.exponential = kernel[found.total].operands[0];
  const KernelNode& exponential = kernel[found.exponential];
  if (kernel[found.largest].opcode != Opcode::kMax || kernel[found.total].opcode != Opcode::kAdd ||
      !Is(exponential, Opcode::kExp) || exponential.dtype != DType::kFloat32) {
    return false;
  }
  const KernelNode& shifted = kernel[exponential.operands[0]];
  return Is(shifted, Opcode::kSub) && shifted.operands[0] == found.logit &&
         shifted.operands[1] == found.largest;
}

bool FindFactors(const Kernel& kernel, Attention& found) {
  const auto first = Factors(kernel, found.score);
  const auto second = Factors(kernel, found.sum);
  if (!first || !second) return false;
  const LoopSet keys = kernel.RowLoopSet();
  std::tie(found.query, found.key) = *first;
  if ((kernel[found.query].loops & keys) != 0) std::swap(found.query, found.key);
  std::tie(found.weight, found.value) = *second;
  if (kernel[found.weight].kind == Kind::kLoad) std::swap(found.weight, found.value);
  const auto is_like_weight = [&](NodeId id) {
    return kernel[id].kind == Kind::kLoad && kernel[id].dtype == kernel[found.weight].dtype;
  };
  return std::ranges::all_of(std::array{found.query, found.key, found.value}, is_like_weight) &&
         (kernel[found.query].loops & keys) == 0;
}

}  // namespace

std::optional<Attention> FindAttention(const Kernel& kernel) {
  const auto depth = static_cast<NodeId>(kernel.outer_loops.size() + kernel.row_loops.size());
  if (kernel.outer_loops.empty() || depth >= kernel.size() || kernel[depth].kind != Kind::kLoop) {
    return std::nullopt;
  }
  std::vector<NodeId> reductions;
  for (NodeId id = 0; id < kernel.size(); ++id) {
    if (kernel[id].kind == Kind::kReduce) reductions.push_back(id);
  }
  if (reductions.size() != 4 ||
      (kernel[kernel[reductions[0]].operands[0]].loops & LoopBit(depth)) == 0) {
    return std::nullopt;
  }
  // Unless the weights are normalised, the last two may come in either order.
  if (!Is(kernel[kernel[reductions[2]].operands[0]], Opcode::kExp))
    std::swap(reductions[2], reductions[3]);
  Attention found{.depth = depth,
                  .score = reductions[0],
                  .largest = reductions[1],
                  .total = reductions[2],
                  .sum = reductions[3]};
  if (FindSoftmax(kernel, found) && FindFactors(kernel, found) && FindWeight(kernel, found))
    return found;
  return std::nullopt;
}

std::optional<AttentionMask> FindMask(const Kernel& kernel, const Attention& attention) {
  const LoopSet keys = kernel.RowLoopSet();
  std::vector<bool> sees_score(kernel.size());
  const auto is_scored = [&](NodeId id) -> bool { return sees_score[id]; };
  for (NodeId id = 0; id <= attention.weight; ++id) {
    const KernelNode& node = kernel[id];
    sees_score[id] = id == attention.score || std::ranges::any_of(node.operands, is_scored);
    // A factor of each key's own could be infinite just where the weight is zero.
    const bool scales_weight = id > attention.exponential && is_scored(id) &&
                               (Is(node, Opcode::kMul) || Is(node, Opcode::kDiv));
    const auto is_keyed = [&](NodeId factor) {
      return !is_scored(factor) && (kernel[factor].loops & keys) != 0;
    };
    if (scales_weight && std::ranges::any_of(node.operands, is_keyed)) return std::nullopt;
  }
  NodeId choice = attention.logit;
  while (Is(kernel[choice], Opcode::kConvert)) choice = kernel[choice].operands[0];
  const KernelNode& select = kernel[choice];
  if (!Is(select, Opcode::kSelect) || is_scored(select.operands[0])) return std::nullopt;
  for (const int side : {1, 2}) {
    const NodeId fill = select.operands[side];
    if (!is_scored(fill) && (kernel[fill].loops & keys) == 0)
      return AttentionMask{select.operands[0], side == 1};
  }
  return std::nullopt;
}

ProductShape ArrangeAttention(Kernel& kernel, const Attention& attention) {
  const ProductShape shape =
      ArrangeProduct(kernel, kernel[attention.key].loops | kernel[attention.value].loops);
  Schedule& schedule = kernel.schedule;
  schedule.style = Schedule::Style::kAttention;
  schedule.device = GpuSchedule();
  schedule.gpu().tensor_cores = kernel[attention.value].dtype != DType::kFloat32;
  schedule.lanes = 2;
  schedule.tile_depth = static_cast<int>(RoundUp(kernel.Turns(attention.depth), kFragmentEdge));
  schedule.tile_columns = static_cast<int>(RoundUp(shape.columns, kFragmentEdge));
  schedule.tile_rows = (shape.rows > 2 * kFragmentEdge ? 4 : 2) * kFragmentEdge;
  schedule.gpu().block_threads = 2 * schedule.tile_rows;
  return shape;
}

int KeysPerTile(const Schedule& schedule) {
  return (schedule.gpu().tensor_cores ? 32 : 16) *
         (schedule.tile_depth + schedule.tile_columns <= 128 ? 2 : 1);
}

}  // namespace frit::gpu
