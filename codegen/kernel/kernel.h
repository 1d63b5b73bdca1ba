#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "codegen/backends/schedules/schedules.h"
#include "codegen/ir/extent.h"
#include "codegen/ir/opcode.h"
#include "runtime/tensor/dtype.h"

// A kernel is a loop nest around a graph of scalar operations:
//
//   for each point of the outer loops, in parallel:
//     for each stage (see stages.h):
//       for each point of the row loops, in order: feed reductions, store rows
//     store what the reductions gave
//
// One form serves elementwise chains, softmax, pooling, convolution and matrix products, on CPUs
// and GPUs. A schedule then says how the loops map to lanes and threads.
namespace frit {

// An integer that is either part of the machine code or passed to it at run time.
struct Number {
  static constexpr int kFixed = -1;

  Extent value;  // Meaningless to an emitter unless it is fixed.
  int parameter = kFixed;

  bool IsFixed() const { return parameter == kFixed; }
  bool Is(int64_t fixed_value) const { return IsFixed() && value == fixed_value; }
  bool operator==(const Number&) const = default;
};

using NodeId = int;
// One bit for each loop, numbered as its node is. Loops are a kernel's first nodes.
using LoopSet = uint64_t;
constexpr LoopSet LoopBit(NodeId loop) { return LoopSet{1} << loop; }

struct KernelNode {
  enum class Kind : uint8_t {
    kLoop,         // Counts from 0 to `number` - 1.
    kConstant,     // `number` holds the bits.
    kIndex,        // `number`, plus each integer operand times its factor.
    kElementwise,  // `opcode` of the operands.
    kLoad,         // index, [guard]. Where the guard is false, it gives zero and reads nothing.
    kReduce,       // The operand, combined by `opcode` over the row loops.
    kScan,         // The same, up to and including the current point.
    // Of the current point, once the row is stably ordered by the operand. If `number` is set, only
    // the points of so many first places are stored.
    kPlace,
    // A matrix applied along both axes of a tile; see tile_transform.h for its operands.
    kTransform,
    kStore,  // index, value, [guard]. `number` is 1 for a grouped scatter; see ir::ScatterAttrs.
    kCheck,  // If the operand is false, reports check `number`.
  };

  Kind kind = Kind::kConstant;
  DType dtype = DType::kInvalid;
  ir::Opcode opcode = ir::Opcode::kCopy;
  int buffer = -1;
  Number number;
  absl::InlinedVector<NodeId, 3> operands;
  absl::InlinedVector<Number, 3> factors;
  LoopSet loops = 0;  // The loops along which it varies.
  // For a load or store: each vector of the schedule starts at a multiple of its size.
  bool aligned = false;

  bool IsSink() const { return kind == Kind::kStore || kind == Kind::kCheck; }
  bool IsAccess() const { return kind == Kind::kLoad || kind == Kind::kStore; }
  // Of a load or store; -1 if it has none.
  NodeId guard() const {
    const size_t position = kind == Kind::kLoad ? 1 : 2;
    return operands.size() > position ? operands[position] : -1;
  }
  bool operator==(const KernelNode&) const = default;
};

struct KernelBuffer {
  DType dtype = DType::kInvalid;
  bool written = false;
  Extent elements;  // For planning only; the code does not depend on it.
};

struct Schedule {
  enum class Style : uint8_t {
    kMap,   // Lanes run along the last outer loop.
    kRows,  // Lanes run along the last row loop, and are combined at its end.
    // One sum of products of two loads, in tiles. The outer loops are `batch_loops` that both
    // factors share, then the tile's rows, and last its columns.
    kProduct,
    kTransform,  // The kernel's one transform, a tile at a time. Lanes run as in a map.
    kWindow,     // A depthwise convolution, several pixels at a time. Likewise.
    kSlide,      // The same for a window that registers hold, a row at a time.
    kBuckets,    // A count of each byte in the row, and then the stores at their places.
    kAttention,  // Two products with a softmax between them; see gpu/attention.h.
    kSort,       // A GPU's network, or a CPU's insertions, and then the stores at their places.
  };

  Style style = Style::kMap;
  int lanes = 1;
  int batch_loops = 0;
  int tile_rows = 0;
  int tile_columns = 0;
  int tile_depth = 0;

  // How many turns of the vector loop keep their values. Along rows, later stages then need not
  // recompute them. In a map, that loop then runs inside the row loops, over a strip of sums.
  int saved_turns = 0;
  // The extents of a work item, whose meaning is the emitter's.
  std::vector<Number> blocks;
  // Consecutive items, or threads, differ in the last outer loop but one. A transpose then reads
  // along those and writes along its lanes. A GPU turns its tiles in shared memory.
  bool transposed = false;

  DeviceSchedule device;

  CpuSchedule& cpu() { return std::get<CpuSchedule>(device); }
  const CpuSchedule& cpu() const { return std::get<CpuSchedule>(device); }
  GpuSchedule& gpu() { return std::get<GpuSchedule>(device); }
  const GpuSchedule& gpu() const { return std::get<GpuSchedule>(device); }

  bool IsTiled() const { return style != Style::kMap && style != Style::kRows; }
  bool operator==(const Schedule&) const = default;
};

struct Kernel {
  std::vector<KernelNode> nodes;  // Operands first.
  std::vector<NodeId> outer_loops;
  std::vector<NodeId> row_loops;
  std::vector<KernelBuffer> buffers;
  Schedule schedule;
  int parameter_count = 0;
  // If there are any, the kernel has no nodes, and each step runs one of these instead.
  std::vector<Kernel> members;

  int size() const { return static_cast<int>(nodes.size()); }
  const KernelNode& operator[](NodeId id) const { return nodes[id]; }
  LoopSet RowLoopSet() const;
  // The loop that lanes run along; -1 if the schedule's kind of loop is absent.
  NodeId VectorLoop() const;
  // The first node of that kind, or -1.
  NodeId Find(KernelNode::Kind kind) const;
  bool Has(KernelNode::Kind kind) const { return Find(kind) >= 0; }
  std::vector<NodeId> Sinks() const;
  // Whether the row's points must follow one another, as a scan's and a scatter's do.
  bool HasOrderedRows() const;
  // Makes `loop` the vector loop: the last of its nest, with the style to match.
  void VectorizeAlong(NodeId loop);
  // The factor of `loop` in an index node; null if the index varies along it in any other way.
  const Number* StrideAlong(NodeId index, NodeId loop) const;

  bool HasUnitStride(const KernelNode& access, NodeId loop) const {
    const Number* stride = StrideAlong(access.operands[0], loop);
    return stride != nullptr && stride->Is(1);
  }

  // Whether the node is an index that just counts that loop.
  bool IsCounter(NodeId id, NodeId loop) const;
  // Whether its index sums only multiples of loops, and so can be had for any point at all.
  bool IsAffine(const KernelNode& access) const;

  // The stride of an access that does not leap far enough to skip a vector, such as one that
  // reverses or that takes a colour of each pixel; 0 for any other, and for the stride 1.
  int ShortStride(const KernelNode& access, NodeId loop) const;
  // These two are for kernels whose numbers are still all known.
  Extent Turns(NodeId loop) const { return nodes[loop].number.value; }
  Extent Points(const std::vector<NodeId>& loops) const;
};

// Compares and hashes kernels by all that their code depends on.
struct SameCode {
  bool operator()(const Kernel& a, const Kernel& b) const;
  size_t operator()(const Kernel& kernel) const;
};

// The canonical text of a kernel: equal for kernels that can share code.
std::string KernelText(const Kernel& kernel);
// Its style and a hash of that text, for dumps and profiles: "rows_1f0c52e9".
std::string KernelName(const Kernel& kernel);

// Roughly the instructions that one elementwise operation takes.
int OperationCost(ir::Opcode opcode);
int NodeCost(const KernelNode& node);

// Replaces the numbers that code need not be specialised on by parameters, and returns their
// values. Kernels that differ only in those then have the same text, and share machine code.
std::vector<int64_t> Generalize(Kernel& kernel);

}  // namespace frit
