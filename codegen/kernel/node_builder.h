#pragma once

#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "codegen/ir/ir.h"
#include "codegen/kernel/kernel.h"

namespace frit {

// An offset plus multiples of integer nodes.
struct Affine {
  struct Term {
    NodeId node;
    Extent factor;
    bool operator==(const Term&) const = default;
  };

  Affine(Extent constant = 0) : offset(constant) {}
  Affine(std::integral auto constant) : offset(constant) {}
  static Affine Of(NodeId node) {
    Affine affine;
    affine.terms.push_back({node, 1});
    return affine;
  }

  friend Affine operator+(Affine a, const Affine& b);
  friend Affine operator*(Affine a, Extent factor);
  bool operator==(const Affine&) const = default;
  template <typename H>
  friend H AbslHashValue(H state, const Affine& affine) {
    for (const Term& term : affine.terms) {
      state = H::combine(std::move(state), term.node, term.factor);
    }
    return H::combine(std::move(state), affine.offset);
  }

  Extent offset;
  absl::InlinedVector<Term, 4> terms;  // By ascending node; no factor is zero.
};

// A guard is a bool node, or one of these.
inline constexpr NodeId kAlways = -1;
inline constexpr NodeId kNever = -2;

// Makes a kernel's nodes, each distinct one once, and does the arithmetic of indices.
//
// An element's position is one linear index. A loop nest starts with as few loops as possible,
// and a view that needs a coordinate divides the index. Where splitting a loop would make that
// division exact, the builder asks for the split, and its user starts again. So a kernel has just
// the loops that its accesses tell apart, whatever the ranks of its tensors.
class NodeBuilder {
 public:
  struct Split {
    NodeId loop;
    Extent inner_extent;
  };
  struct Axis {
    Extent extent;
    Extent stride;
  };
  struct Range {
    Extent min;
    Extent max;

    // One guard for both ends, since padding moves from one to the other with the parity of a size.
    bool IsWithin(Extent extent) const { return Greatest(-min, max + 1 - extent) <= 0; }
  };

  // Loops come before all other nodes.
  NodeId AddLoop(Extent extent, bool may_split);
  const std::optional<Split>& wanted_split() const { return wanted_split_; }

  // Floor division by a positive number: the quotient and the remainder.
  std::pair<Affine, Affine> DivMod(const Affine& index, Extent divisor);
  // The coordinate along one axis of the row-major `index`.
  Affine Coordinate(const Affine& index, std::span<const Extent> shape, int axis);
  // The sum of each coordinate of the row-major `index` times its axis's stride.
  Affine Remap(const Affine& index, std::span<const Axis> axes);
  Range RangeOf(const Affine& index) const;
  LoopSet LoopsOf(const Affine& index) const;

  // The guard of 0 <= index < extent.
  NodeId InRange(const Affine& index, Extent extent);
  // `index`, for use only under that guard. Knowing its range keeps later divisions exact.
  Affine AssumeInRange(const Affine& index, Extent extent);
  NodeId Both(NodeId guard, NodeId other);
  NodeId Select(NodeId guard, NodeId if_true, NodeId if_false);
  // An integer node brought into [0, max], as an index.
  Affine Clamp(NodeId value, Extent max);

  NodeId Constant(const ir::ConstantAttrs& scalar);
  NodeId Integer(DType dtype, Extent value);
  NodeId Index(const Affine& assumed, DType dtype = DType::kInt64);
  NodeId Elementwise(ir::Opcode opcode, DType dtype, std::span<const NodeId> operands);
  NodeId Binary(ir::Opcode opcode, NodeId a, NodeId b);
  NodeId Convert(NodeId value, DType dtype);
  // Fills in `loops` from the operands, unless it is set.
  NodeId Add(KernelNode node);

  const KernelNode& operator[](NodeId id) const { return nodes_[id]; }
  std::vector<KernelNode> TakeNodes() { return std::move(nodes_); }

 private:
  struct NodeHash {
    size_t operator()(const KernelNode& node) const;
  };

  // `index` as `first * divisor + second`, where the least value of `second` is below the divisor.
  std::pair<Affine, Affine> TakeMultiples(const Affine& index, Extent divisor) const;
  bool AskForSplit(const Affine& index, Extent divisor);
  // The narrowest unsigned type that tells apart all values from -limit to limit.
  static DType UnsignedTypeFor(Extent limit);
  Affine Bounded(NodeId node, Range range);
  Affine WithoutAssumptions(const Affine& index) const;

  std::vector<KernelNode> nodes_;
  absl::flat_hash_map<KernelNode, NodeId, NodeHash> ids_;
  absl::flat_hash_map<NodeId, Range> ranges_;  // Of each node that is a term of some index.
  // The stand-in nodes of AssumeInRange, which no other node refers to.
  absl::flat_hash_map<std::pair<Affine, Extent>, NodeId> stand_ins_;
  absl::flat_hash_map<NodeId, Affine> stands_for_;
  LoopSet splittable_ = 0;
  std::optional<Split> wanted_split_;
};

}  // namespace frit
