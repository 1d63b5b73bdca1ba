#include "codegen/backends/cpu/widen_copies.h"

#include <algorithm>

namespace frit::cpu {
namespace {

using Kind = KernelNode::Kind;

bool OnlyCopies(const Kernel& kernel) {
  const auto are = [&](Kind kind) {
    return [&, kind](NodeId id) { return kernel[id].kind == kind; };
  };
  return kernel.row_loops.empty() && std::ranges::all_of(kernel.nodes, [&](const KernelNode& node) {
           if (node.kind == Kind::kIndex)
             return std::ranges::all_of(node.operands, are(Kind::kLoop));
           if (!node.IsAccess()) return node.kind == Kind::kLoop;
           return node.guard() < 0 && node.dtype == kernel.buffers[0].dtype &&
                  are(Kind::kIndex)(node.operands[0]) &&
                  (node.kind == Kind::kLoad || are(Kind::kLoad)(node.operands[1]));
         });
}

// Whether each index counts along `loop` from a multiple of its extent.
bool RunsOverWholeGroups(const Kernel& kernel, NodeId loop) {
  const int64_t group = kernel.Turns(loop);
  for (NodeId id = 0; id < kernel.size(); ++id) {
    const KernelNode& index = kernel[id];
    if (index.kind != Kind::kIndex) continue;
    const Number* stride = kernel.StrideAlong(id, loop);
    if (stride == nullptr || !stride->Is(1) || index.number.value % group != 0) return false;
    for (size_t i = 0; i < index.operands.size(); ++i) {
      if (index.operands[i] != loop && index.factors[i].value % group != 0) return false;
    }
  }
  return true;
}

DType IntegerOf(int64_t bytes) {
  switch (bytes) {
    case 2: return DType::kUInt16;
    case 4: return DType::kUInt32;
    case 8: return DType::kUInt64;
    default: return DType::kInvalid;
  }
}

void Widen(Kernel& kernel, NodeId loop, DType wide) {
  const int64_t group = kernel.Turns(loop);
  kernel.nodes[loop].number.value = 1;
  std::erase(kernel.outer_loops, loop);
  kernel.outer_loops.insert(kernel.outer_loops.begin(), loop);
  for (KernelNode& node : kernel.nodes) {
    if (node.kind != Kind::kLoop) node.loops &= ~LoopBit(loop);
    if (node.IsAccess()) node.dtype = wide;
    if (node.kind != Kind::kIndex) continue;
    const auto term = std::ranges::find(node.operands, loop) - node.operands.begin();
    node.operands.erase(node.operands.begin() + term);
    node.factors.erase(node.factors.begin() + term);
    node.number.value = node.number.value / group;
    for (Number& factor : node.factors) factor.value = factor.value / group;
  }
  for (KernelBuffer& buffer : kernel.buffers) {
    buffer.dtype = wide;
    buffer.elements = buffer.elements / group;
  }
}

}  // namespace

void WidenCopies(Kernel& kernel) {
  if (kernel.outer_loops.size() < 2 || !OnlyCopies(kernel)) return;
  const NodeId loop = kernel.outer_loops.back();
  const DType wide = IntegerOf(kernel.Turns(loop) * ByteWidth(kernel.buffers[0].dtype));
  if (wide != DType::kInvalid && RunsOverWholeGroups(kernel, loop)) Widen(kernel, loop, wide);
}

}  // namespace frit::cpu
