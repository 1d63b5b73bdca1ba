#include "codegen/kernel/kernel.h"

#include <algorithm>

#include "absl/hash/hash.h"

namespace frit {

using Kind = KernelNode::Kind;

LoopSet Kernel::RowLoopSet() const {
  LoopSet set = 0;
  for (const NodeId loop : row_loops) set |= LoopBit(loop);
  return set;
}

NodeId Kernel::VectorLoop() const {
  const auto& loops = schedule.style == Schedule::Style::kRows ? row_loops : outer_loops;
  return loops.empty() ? -1 : loops.back();
}

NodeId Kernel::Find(Kind kind) const {
  const auto node = std::ranges::find(nodes, kind, &KernelNode::kind);
  return node == nodes.end() ? -1 : static_cast<NodeId>(node - nodes.begin());
}

std::vector<NodeId> Kernel::Sinks() const {
  std::vector<NodeId> sinks;
  for (NodeId id = 0; id < size(); ++id) {
    if (nodes[id].IsSink()) sinks.push_back(id);
  }
  return sinks;
}

bool Kernel::HasOrderedRows() const {
  return std::ranges::any_of(nodes, [](const KernelNode& node) {
    return node.kind == Kind::kScan || (node.kind == Kind::kStore && node.guard() >= 0);
  });
}

void Kernel::VectorizeAlong(NodeId loop) {
  const bool along_row = (RowLoopSet() & LoopBit(loop)) != 0;
  schedule.style = along_row ? Schedule::Style::kRows : Schedule::Style::kMap;
  std::vector<NodeId>& nest = along_row ? row_loops : outer_loops;
  std::erase(nest, loop);
  nest.push_back(loop);
}

bool Kernel::IsCounter(NodeId id, NodeId loop) const {
  const KernelNode& node = nodes[id];
  return node.kind == Kind::kIndex && node.number.Is(0) && node.operands.size() == 1 &&
         node.operands[0] == loop && node.factors[0].Is(1);
}

bool Kernel::IsAffine(const KernelNode& access) const {
  return std::ranges::all_of(nodes[access.operands[0]].operands,
                             [&](NodeId term) { return nodes[term].kind == Kind::kLoop; });
}

int Kernel::ShortStride(const KernelNode& access, NodeId loop) const {
  constexpr int kLongest = 4;
  const Number* stride = StrideAlong(access.operands[0], loop);
  if (stride == nullptr || !stride->IsFixed() || stride->value == 1 ||
      Magnitude(stride->value) > kLongest) {
    return 0;
  }
  return static_cast<int>(stride->value);
}

const Number* Kernel::StrideAlong(NodeId index, NodeId loop) const {
  static constexpr Number kZero;
  const KernelNode& sum = nodes[index];
  const Number* stride = &kZero;
  for (size_t i = 0; i < sum.operands.size(); ++i) {
    if (sum.operands[i] == loop) {
      stride = &sum.factors[i];
    } else if ((nodes[sum.operands[i]].loops & LoopBit(loop)) != 0) {
      return nullptr;
    }
  }
  return stride;
}

Extent Kernel::Points(const std::vector<NodeId>& loops) const {
  Extent points = 1;
  for (const NodeId loop : loops) points *= Turns(loop);
  return points;
}

bool SameCode::operator()(const Kernel& a, const Kernel& b) const {
  const auto role = [](const KernelBuffer& buffer) {
    return std::pair(buffer.dtype, buffer.written);
  };
  return a.nodes == b.nodes && a.outer_loops == b.outer_loops && a.row_loops == b.row_loops &&
         a.schedule == b.schedule && std::ranges::equal(a.buffers, b.buffers, {}, role, role) &&
         std::ranges::equal(a.members, b.members, *this);
}

size_t SameCode::operator()(const Kernel& kernel) const {
  size_t hash = absl::HashOf(kernel.schedule.style, kernel.schedule.lanes);
  for (const KernelNode& node : kernel.nodes) {
    hash = absl::HashOf(hash, node.kind, node.opcode, node.number.value, node.operands);
  }
  for (const Kernel& member : kernel.members) hash = absl::HashOf(hash, (*this)(member));
  return hash;
}

int OperationCost(ir::Opcode opcode) {
  using enum ir::Opcode;
  switch (opcode) {
    case kDiv:
    case kSqrt: return 5;
    case kRsqrt: return 8;
    case kExp:
    case kExpm1:
    case kLog:
    case kLog1p:
    case kTanh:
    case kLogistic:
    case kErf:
    case kRem: return 16;
    case kErfc:
    case kSin:
    case kCos:
    case kTan:
    case kAtan2: return 28;
    case kPow: return 60;
    default: return 1;
  }
}

int NodeCost(const KernelNode& node) {
  switch (node.kind) {
    case Kind::kLoop:
    case Kind::kConstant:
    case Kind::kIndex: return 0;
    case Kind::kElementwise: return OperationCost(node.opcode);
    default: return 1;
  }
}

}  // namespace frit
