#pragma once

#include <optional>

#include "codegen/ir/dims.h"
#include "codegen/ir/ir.h"
#include "codegen/kernel/node_builder.h"

// Which element of an operand each primitive reads for one element of its result.
namespace frit {

// Broadcast, reshape, transpose, restride and slice: each reads its operand at fixed strides.
bool IsStridedView(const ir::Instruction& instruction);

// What a chain of strided views reads from; the instruction itself if it is not one.
const ir::Instruction& ViewSource(const ir::Instruction& instruction);
// Likewise for reshapes, which share their operand's memory.
const ir::Instruction& WithoutReshapes(const ir::Instruction& instruction);

// The stride of each axis within ViewSource, if it has one.
std::optional<Extents> ViewStrides(const ir::Instruction& instruction);

// How many terms each element of a reduce, reduce_window, dot or conv combines; otherwise 0.
Extent TermCount(const ir::Instruction& instruction);
// Whether those terms are too many to write out, and take the kernel's row loops.
bool NeedsRowLoops(const ir::Instruction& instruction);
// A dot or conv that does.
bool IsContraction(const ir::Instruction& instruction);

// A tile_transform or winograd_conv. Its last operand is its matrix.
bool IsTransform(const ir::Instruction& instruction);

struct Access {
  Affine index;
  NodeId guard = kAlways;  // False where the element is padding.
};

Affine ViewAccess(NodeBuilder& nodes, const ir::Instruction& view, const Affine& index);
Access PadAccess(NodeBuilder& nodes, const ir::Instruction& pad, const Affine& index);
Access ConcatAccess(NodeBuilder& nodes, const ir::Instruction& concat, int piece,
                    const Affine& index);
// The other way round: where an element of a piece goes.
Affine ConcatDestination(NodeBuilder& nodes, const ir::Instruction& concat, int piece,
                         const Affine& index);
// Where an element of a `block` lies when the block starts at the origin of `whole`.
Affine BlockAccess(NodeBuilder& nodes, const ir::Shape& block, const ir::Shape& whole,
                   const Affine& index);
// What term `term` of an element of a reduce, reduce_window, dot or conv reads of one operand.
Access TermAccess(NodeBuilder& nodes, const ir::Instruction& instruction, int operand,
                  const Affine& index, const Affine& term);
// What a transform reads. `tile` has the loops over images, and over their rows and columns of
// tiles.
Access TapAccess(NodeBuilder& nodes, const ir::Instruction& transform, std::span<const NodeId> tile,
                 std::span<const NodeId> tap, NodeId channel);

}  // namespace frit
