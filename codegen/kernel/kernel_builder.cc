#include "codegen/kernel/kernel_builder.h"

#include <algorithm>
#include <array>
#include <tuple>

#include "absl/container/flat_hash_set.h"
#include "codegen/ir/builder.h"
#include "codegen/kernel/access.h"
#include "codegen/kernel/domain.h"
#include "codegen/kernel/node_builder.h"
#include "codegen/kernel/window_winner.h"

namespace frit {
namespace {

using ir::Instruction;
using ir::Opcode;
using Kind = KernelNode::Kind;

// A scalar operation takes as long as one on a vector.
constexpr int64_t kElementsPerScalarOperation = 8;

// Drops the nodes that no sink needs.
void RemoveUnusedNodes(Kernel& kernel) {
  std::vector<bool> used(kernel.size());
  for (NodeId id = kernel.size() - 1; id >= 0; --id) {
    if (kernel[id].IsSink() || kernel[id].kind == Kind::kLoop) used[id] = true;
    if (!used[id]) continue;
    for (const NodeId operand : kernel[id].operands) used[operand] = true;
  }
  std::vector<NodeId> new_id(kernel.size());
  NodeId next = 0;
  for (NodeId id = 0; id < kernel.size(); ++id) {
    if (!used[id]) continue;
    for (NodeId& operand : kernel.nodes[id].operands) operand = new_id[operand];
    if (next != id) kernel.nodes[next] = std::move(kernel.nodes[id]);
    new_id[id] = next++;
  }
  kernel.nodes.resize(next);
}

// One attempt at a kernel, over one domain.
class KernelBuilder {
 public:
  KernelBuilder(const Domain& domain, std::span<const Unit> members,
                const std::vector<bool>& recomputed)
      : recomputed_(recomputed) {
    Kernel& kernel = built_.kernel;
    built_.is_contraction = domain.is_contraction;
    const Affine before =
        AddLoops(domain.before, domain.transform_loops.empty(), kernel.outer_loops);
    row_ = AddLoops(domain.row, true, kernel.row_loops);
    const Affine after = AddLoops(domain.after, !domain.is_contraction, kernel.outer_loops);
    AddLoops(domain.transform_loops, false, transform_loops_);
    row_loops_ = kernel.RowLoopSet();
    row_length_ = NumElements(domain.row);
    after_ = NumElements(domain.after);
    outer_points_ = NumElements(domain.before) * after_;
    const Affine column = domain.inner_depth > 0 && after_ == 1 ? Affine(0) : after;
    outer_ = before * after_ + column;
    full_ = (before * row_length_ + row_) * after_ + column;
    if (domain.inner_depth > 0) inner_loop_ = nodes_.AddLoop(domain.inner_depth, false);
    for (const Unit& member : members) {
      if (!member.IsWhole()) continue;
      evaluations_[member.instruction] = 0;
      whole_members_.push_back(member.instruction);
    }
  }

  void AddSink(const Unit& sink) {
    const Extent size = sink.value().type.size();
    if (sink.instruction->opcode == Opcode::kScatter && sink.part == 1) {
      AddScatter(*sink.instruction);
      return;
    }
    if (const std::optional<Affine> place = PlaceOfTransformed(sink))
      return AddSinkAt(sink, *place);
    if (const auto found = reduced_at_.find(&sink.value()); found != reduced_at_.end())
      return AddSinkAt(sink, found->second);
    const bool is_row_kernel = row_length_ > 1 && !built_.is_contraction;
    const bool spans_rows = is_row_kernel && size >= outer_points_ * row_length_;
    const Extent points = spans_rows ? outer_points_ * row_length_ : outer_points_;
    const Extent components = size / points;
    if (size < points || components > (is_row_kernel && after_ == 1 ? kMaxComponents : 1) ||
        size % points != 0) {
      fits_ = false;
      return;
    }
    for (int64_t component = 0; component < components; ++component) {
      AddSinkAt(sink, (spans_rows ? full_ : outer_) * components + component);
    }
  }

  const std::optional<NodeBuilder::Split>& wanted_split() const { return nodes_.wanted_split(); }

  std::optional<BuiltKernel> Finish() && {
    if (!fits_) return std::nullopt;
    // In doubles, since a hopeless fusion's count may not fit an integer.
    Estimate largest = 1;
    for (const Instruction* instruction : whole_members_) {
      const Estimate size = instruction->type.size();
      // Each further operand is likely another load.
      const Extent cost =
          Greatest(TermCount(*instruction) * 2,
                   OperationCost(instruction->opcode) + std::ssize(instruction->operands) - 1);
      const int64_t width = hoisted_.contains(instruction) ? kElementsPerScalarOperation : 1;
      built_.waste += Larger(0, evaluations_[instruction] - size) * (cost * width);
      largest = Larger(largest, size);
    }
    built_.waste = built_.waste / largest;
    built_.kernel.nodes = nodes_.TakeNodes();
    RemoveUnusedNodes(built_.kernel);
    return std::move(built_);
  }

 private:
  // Returns the linear index over the new loops.
  Affine AddLoops(const Extents& extents, bool may_split, std::vector<NodeId>& loops) {
    Affine index;
    for (const Extent extent : extents) {
      loops.push_back(nodes_.AddLoop(extent, may_split));
      index = index * extent + Affine::Of(loops.back());
    }
    return index;
  }

  LoopSet OuterLoops() const { return nodes_.LoopsOf(outer_); }

  // Whether a node runs before each run of the last outer loop, and so as a scalar.
  bool IsHoisted(LoopSet loops) const {
    return loops != 0 && (loops & row_loops_) == 0 &&
           (loops & LoopBit(built_.kernel.outer_loops.back())) == 0;
  }

  // How often a node runs, once it is hoisted as far as the emitters take it.
  Extent Trips(LoopSet loops) const {
    if ((loops & row_loops_) != 0) return outer_points_ * row_length_;
    if (loops == 0) return 1;
    return IsHoisted(loops) ? outer_points_ / nodes_[built_.kernel.outer_loops.back()].number.value
                            : outer_points_;
  }

  int BufferOf(const Instruction& value) {
    const auto found = std::ranges::find(built_.buffers, &value);
    if (found != built_.buffers.end()) return static_cast<int>(found - built_.buffers.begin());
    built_.buffers.push_back(&value);
    built_.kernel.buffers.push_back({value.type.dtype, false, value.type.size()});
    return static_cast<int>(built_.buffers.size()) - 1;
  }

  NodeId Load(const Instruction& value, const Affine& index, NodeId guard) {
    KernelNode load{.kind = Kind::kLoad,
                    .dtype = value.type.dtype,
                    .buffer = BufferOf(value),
                    .operands = {nodes_.Index(index)}};
    if (guard != kAlways) load.operands.push_back(guard);
    return nodes_.Add(std::move(load));
  }

  // `loops` overrides the ones that the operands vary along.
  void Store(const Instruction& destination, const Affine& index, NodeId value,
             NodeId guard = kAlways, LoopSet loops = 0, bool is_grouped = false) {
    KernelNode store{.kind = Kind::kStore,
                     .dtype = destination.type.dtype,
                     .buffer = BufferOf(destination),
                     .number = {is_grouped ? 1 : 0},
                     .operands = {nodes_.Index(index), value},
                     .loops = loops};
    if (guard != kAlways) store.operands.push_back(guard);
    built_.kernel.buffers[store.buffer].written = true;
    nodes_.Add(std::move(store));
  }

  // A transform makes its points in one order only. A copy that transposes them stores each where
  // it belongs, and this gives that place.
  std::optional<Affine> PlaceOfTransformed(const Unit& sink) {
    if (transform_loops_.empty() || sink.instruction->opcode != Opcode::kCopy) return std::nullopt;
    const Instruction& view = sink.value();
    const std::optional<Extents> from = ViewStrides(view);
    if (!from || ViewSource(view).opcode != Opcode::kTileTransform ||
        view.type.size() != outer_points_)
      return std::nullopt;
    const Extents to = RowMajorStrides(view.type.shape);
    Dims order = ir::AxisRange(0, view.type.rank());
    std::ranges::sort(order, std::greater(), [&](int64_t axis) { return (*from)[axis]; });
    std::vector<NodeBuilder::Axis> axes;
    for (const int64_t axis : order) axes.push_back({view.type.shape[axis], to[axis]});
    return nodes_.Remap(outer_, axes);
  }

  void AddSinkAt(const Unit& sink, const Affine& index) {
    const Instruction& instruction = *sink.instruction;
    const NodeId value = Evaluate(sink.value(), index, kAlways);
    if (instruction.opcode == Opcode::kCheck) {
      nodes_.Add({.kind = Kind::kCheck,
                  .number = {instruction.id},
                  .operands = {value},
                  .loops = nodes_.LoopsOf(index)});
    } else if (instruction.opcode == Opcode::kConcat && !sink.IsWhole()) {
      Store(instruction, ConcatDestination(nodes_, instruction, sink.part, index), value);
    } else if (instruction.opcode == Opcode::kDynamicUpdateSlice && sink.part == 1) {
      Store(instruction, DynamicBlock(instruction, sink.value().type.shape, index), value);
    } else if (instruction.opcode == Opcode::kSortByByte) {
      const NodeId place = nodes_.Add({.kind = Kind::kPlace,
                                       .dtype = DType::kUInt64,
                                       .operands = {nodes_.Convert(value, DType::kUInt8)},
                                       .loops = nodes_.LoopsOf(full_)});
      Store(instruction, outer_ * row_length_ + Affine::Of(place), value);
    } else if (instruction.opcode == Opcode::kSortRows) {
      const Extent kept = instruction.type.shape[1];
      const NodeId place = nodes_.Add({.kind = Kind::kPlace,
                                       .dtype = DType::kUInt64,
                                       .number = {kept},
                                       .operands = {value},
                                       .loops = nodes_.LoopsOf(full_)});
      Store(instruction, outer_ * kept + Affine::Of(place), value);
    } else {
      Store(instruction, index, value);
    }
  }

  // Updates are the row loop, so they take effect in order, and lanes never meet.
  void AddScatter(const Instruction& scatter) {
    const Extent rows = scatter.type.shape[0];
    const NodeId wanted =
        nodes_.Convert(Evaluate(scatter.operand(1), row_, kAlways), DType::kUInt64);
    const NodeId in_range =
        nodes_.Binary(Opcode::kLt, wanted, nodes_.Integer(DType::kUInt64, rows));
    const Affine index = nodes_.Clamp(wanted, rows - 1) * after_ + outer_;
    NodeId value = Evaluate(scatter.operand(2), full_, kAlways);
    const auto [combine, is_grouped] = scatter.attrs<ir::ScatterAttrs>();
    const LoopSet every_loop = nodes_.LoopsOf(full_);
    if (combine != Opcode::kCopy) {
      const NodeId old = nodes_.Add({.kind = Kind::kLoad,
                                     .dtype = scatter.type.dtype,
                                     .buffer = BufferOf(scatter),
                                     .operands = {nodes_.Index(index)},
                                     .loops = every_loop});
      value = nodes_.Binary(combine, old, value);
    }
    Store(scatter, index, value, in_range, every_loop, is_grouped);
  }

  // The element of `value` at `index`. Where `guard` is false the index may be anything, and the
  // result is unused.
  NodeId Evaluate(const Instruction& value, const Affine& index, NodeId guard) {
    if (guard == kNever || !fits_ || wanted_split()) return nodes_.Integer(value.type.dtype, 0);
    const bool is_member = evaluations_.contains(&value);
    if (!is_member && !recomputed_[value.id]) return Load(value, index, guard);
    const auto key = std::make_tuple(&value, index, guard);
    if (const auto found = known_.find(key); found != known_.end()) return found->second;
    const NodeId node = Compute(value, index, guard);
    if (is_member) {
      const LoopSet loops = nodes_[node].loops;
      evaluations_[&value] += Trips(loops);
      if (IsHoisted(loops)) hoisted_.insert(&value);
    }
    return known_[key] = node;
  }

  NodeId EvaluateOr(const Instruction& value, const Access& access, NodeId guard, NodeId fill) {
    const NodeId element = Evaluate(value, access.index, nodes_.Both(guard, access.guard));
    return nodes_.Select(access.guard, element, fill);
  }

  NodeId Compute(const Instruction& value, const Affine& index, NodeId guard) {
    if (IsStridedView(value)) {
      return Evaluate(value.operand(0), ViewAccess(nodes_, value, index), guard);
    }
    if (IsElementwise(value.opcode)) {
      absl::InlinedVector<NodeId, 3> operands;
      for (const Instruction* operand : value.operands) {
        operands.push_back(Evaluate(*operand, index, guard));
      }
      return nodes_.Elementwise(value.opcode, value.type.dtype, operands);
    }
    switch (value.opcode) {
      case Opcode::kConstant: return nodes_.Constant(value.attrs<ir::ConstantAttrs>());
      case Opcode::kIota: return ComputeIota(value, index);
      case Opcode::kPad:
        return EvaluateOr(value.operand(0), PadAccess(nodes_, value, index), guard,
                          Evaluate(value.operand(1), 0, kAlways));
      case Opcode::kConcat: return ComputeConcat(value, index, guard);
      case Opcode::kDynamicSlice:
        return Evaluate(value.operand(0), DynamicBlock(value, value.type.shape, index), guard);
      case Opcode::kGather: return ComputeGather(value, index, guard);
      case Opcode::kScan: return ComputeScan(value, index, guard);
      case Opcode::kWindowWinner: return ComputeWinner(value, index, guard);
      case Opcode::kTileTransform:
      case Opcode::kWinogradConv: return ComputeTransform(value, index, guard);
      default: return ComputeReduction(value, index, guard);
    }
  }

  NodeId ComputeIota(const Instruction& iota, const Affine& index) {
    const int axis = iota.attrs<ir::AxisAttrs>().axis;
    const DType counter = iota.type.shape[axis] <= INT32_MAX ? DType::kInt32 : DType::kInt64;
    return nodes_.Convert(nodes_.Index(nodes_.Coordinate(index, iota.type.shape, axis), counter),
                          iota.type.dtype);
  }

  NodeId ComputeConcat(const Instruction& concat, const Affine& index, NodeId guard) {
    NodeId result = nodes_.Integer(concat.type.dtype, 0);
    for (int piece = 0; piece < std::ssize(concat.operands); ++piece) {
      result = EvaluateOr(concat.operand(piece), ConcatAccess(nodes_, concat, piece, index), guard,
                          result);
    }
    return result;
  }

  // The starts are the instruction's last operands.
  Affine DynamicBlock(const Instruction& instruction, const ir::Shape& block, const Affine& index) {
    const ir::Shape& whole = instruction.operand(0).type.shape;
    const Extents strides = RowMajorStrides(whole);
    const auto starts = std::span(instruction.operands).last(whole.size());
    Affine position = BlockAccess(nodes_, block, whole, index);
    for (size_t axis = 0; axis < whole.size(); ++axis) {
      const NodeId start = Evaluate(*starts[axis], 0, kAlways);
      position = position + nodes_.Clamp(start, whole[axis] - block[axis]) * strides[axis];
    }
    return position;
  }

  NodeId ComputeGather(const Instruction& gather, const Affine& index, NodeId guard) {
    const auto& attrs = gather.attrs<ir::GatherAttrs>();
    const ir::Shape& table = gather.operand(0).type.shape;
    const auto [outer, rows, inner] = ir::SplitAround(table, attrs.axis);
    const Extent batches = NumElements(std::span(table).first(attrs.batch_axes));
    const Extent picks = gather.operand(1).type.size() / batches;
    using Axes = std::initializer_list<NodeBuilder::Axis>;
    const Affine pick =
        nodes_.Remap(index, Axes{{batches, picks}, {outer / batches, 0}, {picks, 1}, {inner, 0}});
    const Affine row = nodes_.Clamp(Evaluate(gather.operand(1), pick, guard), rows - 1);
    const Affine rest = nodes_.Remap(index, Axes{{outer, rows * inner}, {picks, 0}, {inner, 1}});
    return Evaluate(gather.operand(0), rest + row * inner, guard);
  }

  NodeId ComputeScan(const Instruction& scan, const Affine& index, NodeId guard) {
    const auto& attrs = scan.attrs<ir::ReduceAttrs>();
    const ir::AxisSplit split = ir::SplitAround(scan.type.shape, attrs.axes[0]);
    if (index != full_ || guard != kAlways || split.extent != row_length_ ||
        split.inner != after_) {
      fits_ = false;
    }
    const NodeId element = Evaluate(scan.operand(0), index, guard);
    if (split.extent == 1) return element;
    return nodes_.Add({.kind = Kind::kScan,
                       .dtype = scan.type.dtype,
                       .opcode = attrs.combine,
                       .operands = {element},
                       .loops = nodes_.LoopsOf(full_)});
  }

  // See tile_transform.h.
  NodeId ComputeTransform(const Instruction& transform, const Affine& index, NodeId guard) {
    if (index != outer_ || guard != kAlways) fits_ = false;
    const DType dtype = transform.type.dtype;
    const std::vector<NodeId>& outer = built_.kernel.outer_loops;
    const std::vector<NodeId>& own = transform_loops_;
    // The tile, the point and the tap.
    const std::array loops =
        transform.opcode == Opcode::kWinogradConv
            ? std::array{outer[0], own[2], own[3], outer[1], outer[2], own[0], own[1]}
            : std::array{outer[2], outer[3], outer[4], outer[0], outer[1], own[0], own[1]};
    const Access tap = TapAccess(nodes_, transform, std::span(loops).first(3),
                                 std::span(loops).last(2), outer.back());
    const Tensor& matrix = transform.operands.back()->attrs<ir::ConstantAttrs>().value();
    KernelNode node{.kind = Kind::kTransform,
                    .dtype = dtype,
                    .number = {matrix.dim(0)},
                    .operands = {EvaluateOr(*transform.operands.end()[-2], tap, kAlways,
                                            nodes_.Integer(dtype, 0))},
                    .loops = OuterLoops()};
    node.operands.insert(node.operands.end(), loops.begin(), loops.end());
    for (const uint32_t bits :
         std::span(static_cast<const uint32_t*>(matrix.data()), matrix.size())) {
      node.operands.push_back(nodes_.Integer(dtype, bits));
    }
    if (transform.opcode == Opcode::kWinogradConv) {
      node.operands.push_back(ComputeReduction(transform, index, guard));
    }
    return nodes_.Add(std::move(node));
  }

  NodeId ComputeWinner(const Instruction& winner, const Affine& index, NodeId guard) {
    const auto read = [&](const Affine& tap) {
      const Access access = TermAccess(nodes_, winner, 0, index, tap);
      return Tap{Evaluate(winner.operand(0), access.index, nodes_.Both(guard, access.guard)),
                 access.guard};
    };
    if (!NeedsRowLoops(winner)) return WinnerTapByTap(nodes_, winner, read);
    const LoopSet varies = nodes_.LoopsOf(index) | (guard < 0 ? 0 : nodes_[guard].loops);
    if ((varies & row_loops_) != 0) fits_ = false;
    return fits_ ? WinnerOfRow(nodes_, winner, read(row_), row_, OuterLoops())
                 : nodes_.Integer(DType::kInt32, 0);
  }

  NodeId ComputeReduction(const Instruction& value, const Affine& index, NodeId guard) {
    const DType dtype = value.type.dtype;
    const bool multiplies = value.operands.size() >= 2;
    Opcode combine = Opcode::kAdd;
    if (value.opcode == Opcode::kReduce) combine = value.attrs<ir::ReduceAttrs>().combine;
    if (value.opcode == Opcode::kReduceWindow)
      combine = value.attrs<ir::ReduceWindowAttrs>().combine;
    const NodeId padding = multiplies ? nodes_.Integer(value.operand(0).type.dtype, 0)
                                      : nodes_.Constant({ir::IdentityOf(combine, dtype)});
    const auto read = [&](int operand, const Affine& term) {
      const Access access = TermAccess(nodes_, value, operand, index, term);
      return nodes_.Convert(EvaluateOr(value.operand(operand), access, guard, padding), dtype);
    };
    const auto whole_term = [&](const Affine& term) {
      const NodeId first = read(0, term);
      return multiplies ? nodes_.Binary(Opcode::kMul, first, read(1, term)) : first;
    };

    if (!NeedsRowLoops(value)) {
      NodeId result = whole_term(0);
      for (int64_t term = 1; term < TermCount(value); ++term) {
        result = multiplies && IsFloat(dtype)
                     ? nodes_.Elementwise(Opcode::kFma, dtype,
                                          std::array{read(0, term), read(1, term), result})
                     : nodes_.Binary(combine, result, whole_term(term));
      }
      return result;
    }
    const LoopSet varies = nodes_.LoopsOf(index) | (guard < 0 ? 0 : nodes_[guard].loops);
    if (inner_loop_ >= 0 && IsContraction(value) && (varies & row_loops_) != 0) {
      return nodes_.Add({.kind = Kind::kReduce,
                         .dtype = dtype,
                         .opcode = combine,
                         .operands = {whole_term(Affine::Of(inner_loop_))},
                         .loops = varies});
    }
    const bool is_tileable = index == outer_ && guard == kAlways;
    if ((varies & row_loops_) != 0 || (IsContraction(value) && !is_tileable)) fits_ = false;
    if (!fits_) return padding;
    if (inner_loop_ >= 0 && !multiplies) reduced_at_.emplace(&value, index);
    return nodes_.Add({.kind = Kind::kReduce,
                       .dtype = dtype,
                       .opcode = combine,
                       .operands = {whole_term(row_)},
                       .loops = OuterLoops()});
  }

  const std::vector<bool>& recomputed_;
  NodeBuilder nodes_;
  BuiltKernel built_;
  bool fits_ = true;

  // Linear indices over the row loops, the outer loops, and all loops.
  Affine row_;
  Affine outer_;
  Affine full_;
  std::vector<NodeId> transform_loops_;
  LoopSet row_loops_ = 0;
  Extent row_length_ = 1;
  Extent after_ = 1;
  Extent outer_points_ = 1;
  NodeId inner_loop_ = -1;
  // With that loop, the element of each plain reduction that the current row has read.
  absl::flat_hash_map<const Instruction*, Affine> reduced_at_;

  absl::InlinedVector<const Instruction*, 16> whole_members_;
  absl::flat_hash_map<const Instruction*, Estimate> evaluations_;  // Of each of those.
  absl::flat_hash_set<const Instruction*> hoisted_;
  absl::flat_hash_map<std::tuple<const Instruction*, Affine, NodeId>, NodeId> known_;
};

}  // namespace

const Instruction& Unit::value() const {
  if (instruction->opcode == Opcode::kCheck) return instruction->operand(0);
  if (IsWhole()) return *instruction;
  return instruction->operand(instruction->opcode == Opcode::kScatter && part == 1 ? 2 : part);
}

std::span<const Instruction* const> Unit::operands() const {
  const std::span<const Instruction* const> all = instruction->operands;
  if (instruction->opcode == Opcode::kCheck) return all.first(1);
  if (IsWhole()) return all;
  return instruction->opcode == Opcode::kConcat || part == 0 ? all.subspan(part, 1)
                                                             : all.subspan(1);
}

std::optional<BuiltKernel> BuildKernel(std::span<const Unit> members, std::span<const Unit> sinks,
                                       const std::vector<bool>& recomputed) {
  std::optional<Domain> domain = ChooseDomain(members, sinks);
  return domain ? BuildKernel(members, sinks, recomputed, *std::move(domain)) : std::nullopt;
}

std::optional<BuiltKernel> BuildKernel(std::span<const Unit> members, std::span<const Unit> sinks,
                                       const std::vector<bool>& recomputed, Domain domain) {
  while (true) {
    KernelBuilder builder(domain, members, recomputed);
    for (const Unit& sink : sinks) builder.AddSink(sink);
    const std::optional<NodeBuilder::Split> split = builder.wanted_split();
    if (!split) return std::move(builder).Finish();
    domain.Split(split->loop, split->inner_extent);
  }
}

}  // namespace frit
