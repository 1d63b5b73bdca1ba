#include "codegen/backends/cpu/turned_tiles.h"

#include <bit>

#include "llvm/Analysis/VectorUtils.h"

namespace frit::cpu {

std::vector<NodeId> TurnedLoads(const Kernel& kernel, NodeId across) {
  const NodeId lanes = kernel.VectorLoop();
  std::vector<NodeId> loads;
  for (NodeId id = 0; id < kernel.size(); ++id) {
    const KernelNode& node = kernel[id];
    if (node.kind == KernelNode::Kind::kLoad &&
        (node.guard() < 0 || (kernel[node.guard()].loops & LoopBit(across)) == 0) &&
        (node.loops & LoopBit(lanes)) != 0 && !kernel.HasUnitStride(node, lanes) &&
        kernel.HasUnitStride(node, across) && kernel.IsAffine(node)) {
      loads.push_back(id);
    }
  }
  return loads;
}

NodeId FindTurnedLoop(const Kernel& kernel) {
  // More would cost the compiler more than they gain.
  constexpr size_t kMostLoads = 2;
  const int lanes = kernel.schedule.lanes;
  if (!kernel.row_loops.empty() || lanes < 4 || !std::has_single_bit(static_cast<unsigned>(lanes)))
    return -1;
  for (const NodeId across : kernel.outer_loops) {
    const size_t loads = TurnedLoads(kernel, across).size();
    if (loads > 0 && loads <= kMostLoads && kernel.Turns(across) >= lanes) return across;
  }
  return -1;
}

Values TurnTile(Builder& builder, Values rows) {
  const size_t side = rows.size();
  const auto zipped = llvm::createInterleaveMask(side, 2);
  const llvm::ArrayRef<int> zip = zipped;
  for (size_t round = 1; round < side; round *= 2) {
    Values next;
    for (size_t i = 0; i < side / 2; ++i) {
      for (const llvm::ArrayRef<int> half : {zip.take_front(side), zip.take_back(side)}) {
        next.push_back(builder.CreateShuffleVector(rows[i], rows[i + (side / 2)], half));
      }
    }
    rows = std::move(next);
  }
  return rows;
}

}  // namespace frit::cpu
