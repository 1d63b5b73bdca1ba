#include <algorithm>
#include <array>

#include "codegen/cpu/emitters.h"
#include "codegen/cpu/tuning.h"
#include "codegen/kernel/product.h"
#include "codegen/kernel/stages.h"

namespace frit::cpu {
namespace {

// The first tiles of a block each fetch a share of the next panel, so that weights arrive from
// memory while the arithmetic runs.
constexpr int64_t kPrefetchingTiles = 4;
constexpr int kIntoL1 = 3;
constexpr int kIntoL2 = 2;
constexpr size_t kMaxPrefetchedStreams = 6;

// The epilogue's plain accesses that move on with both the row and the column.
std::vector<NodeId> FindStreams(const Kernel& kernel, const ProductLoops& loops) {
  std::vector<NodeId> streams;
  if (loops.rows.empty()) return streams;
  for (NodeId id = 0; id < kernel.size() && streams.size() < kMaxPrefetchedStreams; ++id) {
    const KernelNode& node = kernel[id];
    if (!node.IsAccess() || node.guard() >= 0 || !kernel.HasUnitStride(node, loops.columns[0]))
      continue;
    const KernelNode& index = kernel[node.operands[0]];
    const auto is_loop = [&](NodeId term) { return kernel[term].kind == KernelNode::Kind::kLoop; };
    if ((index.loops & kernel.RowLoopSet()) == 0 &&
        (index.loops & LoopBit(loops.rows.back())) != 0 &&
        std::ranges::all_of(index.operands, is_loop)) {
      streams.push_back(id);
    }
  }
  return streams;
}

// A tile of sums stays in registers over the whole depth. Each step loads one row of the panel,
// and broadcasts one element from each of the tile's rows. Rows have an address each, so a
// convolution needs no im2col buffer: a padded tap points at zeros.
class ProductEmitter {
 public:
  ProductEmitter(Builder& builder, const Kernel& kernel, NodeEmitter& nodes)
      : builder_(builder),
        kernel_(kernel),
        schedule_(kernel.schedule),
        nodes_(nodes),
        product_(*FindProduct(kernel)),
        dtype_(kernel[product_.sum].dtype),
        element_(nodes.elementwise().RegisterType(dtype_, 1)),
        vector_(nodes.elementwise().RegisterType(dtype_, schedule_.lanes)),
        vectors_(schedule_.tile_columns / schedule_.lanes),
        loops_(kernel),
        streams_(FindStreams(kernel, loops_)),
        column_loop_(kernel.outer_loops.back()),
        row_extents_(nodes.Extents(loops_.rows)),
        tile_(EmitStackArray(builder, element_, schedule_.tile_rows * schedule_.tile_columns)) {
    nodes.set_zero_bytes(kZeroBytes);
  }

  void Emit(const LoopRange& items) {
    llvm::Value* rows = EmitProductOf(builder_, row_extents_);
    llvm::Value* block = nodes_.NumberValue(schedule_.blocks[0]);
    llvm::Value* width = builder_.getInt64(schedule_.tile_columns);
    Values extents = nodes_.Extents(loops_.batches);
    extents.push_back(EmitCeilDiv(builder_, rows, block));
    extents.push_back(EmitCeilDiv(builder_, nodes_.Extent(column_loop_), width));

    Values position = EmitCoordinates(builder_, items.begin, extents);
    EmitLoop(builder_, items, position, [&](llvm::Value*) {
      const NodeEmitter::Scope scope(nodes_);
      nodes_.BindAll(loops_.batches, position);
      llvm::Value* first = builder_.CreateNSWMul(position[loops_.batches.size()], block);
      llvm::Value* end = EmitMin(builder_, rows, builder_.CreateNSWAdd(first, block));
      EmitBlock(first, end, builder_.CreateNSWMul(position.back(), width));
      EmitIncrement(builder_, position, extents);
    });
  }

 private:
  struct Tile {
    std::vector<Values> rows;  // The coordinates of each.
    llvm::Value* column;
    llvm::Value* prefetch_share;
  };

  void EmitBlock(llvm::Value* first, llvm::Value* end, llvm::Value* column) {
    // The next row's coordinates, and last the tile's number.
    Values state = EmitCoordinates(builder_, first, row_extents_);
    state.push_back(builder_.getInt64(0));
    EmitLoop(builder_, {first, end, schedule_.tile_rows}, state, [&](llvm::Value* row) {
      llvm::Value* number = state.pop_back_val();
      llvm::Value* count =
          EmitMin(builder_, builder_.CreateSub(end, row), builder_.getInt64(schedule_.tile_rows));
      Tile tile{
          {state}, column, EmitMin(builder_, number, builder_.getInt64(kPrefetchingTiles - 1))};
      for (int i = 1; i < schedule_.tile_rows; ++i) {
        // Rows past the end repeat the first, and are not stored.
        EmitIncrement(builder_, state, row_extents_);
        llvm::Value* exists = builder_.CreateICmpSLT(builder_.getInt64(i), count);
        Values coordinates = state;
        for (size_t j = 0; j < state.size(); ++j) {
          coordinates[j] = builder_.CreateSelect(exists, state[j], tile.rows[0][j]);
        }
        tile.rows.push_back(coordinates);
      }
      EmitIncrement(builder_, state, row_extents_);
      state.push_back(builder_.CreateNSWAdd(number, builder_.getInt64(1)));

      Values sums(schedule_.tile_rows * vectors_, llvm::Constant::getNullValue(vector_));
      PrefetchEpilogue(tile);
      EmitDepthLoops(tile, 0, sums);
      for (size_t i = 0; i < sums.size(); ++i) {
        builder_.CreateAlignedStore(sums[i], VectorAt(tile_, i), ElementAlignment());
      }
      for (int v = 0; v < vectors_; ++v) EmitEpilogue(tile, count, v);
    });
  }

  // A tile's rows lie too far apart in memory for the hardware to foresee.
  void PrefetchEpilogue(const Tile& tile) {
    for (const Values& row : tile.rows) {
      const NodeEmitter::Scope scope(nodes_);
      nodes_.BindAll(loops_.rows, row);
      nodes_.Bind(column_loop_, tile.column);
      for (const NodeId id : streams_) Prefetch(nodes_.Address(id), kIntoL1);
    }
  }

  llvm::Value* PanelAddress(llvm::Value* column) {
    const NodeEmitter::Scope scope(nodes_);
    nodes_.Bind(column_loop_, column);
    return nodes_.Address(product_.rhs);
  }

  void EmitDepthLoops(const Tile& tile, size_t depth, Values& sums) {
    const NodeId loop = kernel_.row_loops[depth];
    const LoopRange range{builder_.getInt64(0), nodes_.Extent(loop)};
    if (depth + 1 < kernel_.row_loops.size()) {
      EmitLoop(builder_, range, sums, [&](llvm::Value* i) {
        const NodeEmitter::Scope scope(nodes_);
        nodes_.Bind(loop, i);
        EmitDepthLoops(tile, depth + 1, sums);
      });
      return;
    }
    const NodeEmitter::Scope scope(nodes_);
    nodes_.Bind(loop, range.begin);
    Values lhs;
    for (const Values& row : tile.rows) {
      const NodeEmitter::Scope row_scope(nodes_);
      nodes_.BindAll(loops_.rows, row);
      lhs.push_back(nodes_.Address(product_.lhs));
    }
    llvm::Value* rhs = PanelAddress(tile.column);
    const Number& lhs_stride = *kernel_.StrideAlong(kernel_[product_.lhs].operands[0], loop);
    const Number& rhs_stride = *kernel_.StrideAlong(kernel_[product_.rhs].operands[0], loop);
    const Number share_stride{schedule_.tile_columns / kPrefetchingTiles};
    llvm::Value* next_panel = nullptr;
    if (rhs_stride.Is(schedule_.tile_columns) && schedule_.tile_rows > 1) {
      next_panel = Step(
          PanelAddress(builder_.CreateAdd(tile.column, builder_.getInt64(schedule_.tile_columns))),
          builder_.CreateMul(tile.prefetch_share, range.end), share_stride);
    }

    EmitLoop(builder_, range, sums, [&](llvm::Value* k) {
      Values weights;
      for (int v = 0; v < vectors_; ++v) weights.push_back(LoadVector(Step(rhs, k, rhs_stride), v));
      if (next_panel != nullptr) Prefetch(Step(next_panel, k, share_stride), kIntoL2);
      // Frozen, or LLVM would step each row's pointer instead of sharing one offset.
      llvm::Value* offset =
          builder_.CreateFreeze(builder_.CreateMul(k, nodes_.NumberValue(lhs_stride)));
      for (size_t i = 0; i < lhs.size(); ++i) {
        llvm::Value* input = builder_.CreateVectorSplat(
            schedule_.lanes,
            builder_.CreateLoad(element_, builder_.CreateGEP(element_, lhs[i], offset)));
        for (int v = 0; v < vectors_; ++v) {
          llvm::Value*& sum = sums[(i * vectors_) + v];
          sum = nodes_.elementwise().Emit(ir::Opcode::kFma, dtype_, dtype_,
                                          std::array{input, weights[v], sum});
        }
      }
    });
  }

  // Runs over the stored tile, row by row, so its code exists once and has every register.
  void EmitEpilogue(const Tile& tile, llvm::Value* row_count, int vector) {
    llvm::Value* column =
        builder_.CreateNSWAdd(tile.column, builder_.getInt64(vector * schedule_.lanes));
    const std::vector<NodeId> sinks = Stages(kernel_, 0, 0).final_sinks;
    const auto emit_rows = [&](llvm::Value* mask) {
      const NodeEmitter::Scope scope(nodes_);
      nodes_.BindVector(column_loop_, column, schedule_.lanes, mask);
      nodes_.Hoist();
      Values row = tile.rows[0];
      EmitLoop(builder_, {builder_.getInt64(0), row_count}, row, [&](llvm::Value* i) {
        const NodeEmitter::Scope row_scope(nodes_);
        nodes_.BindAll(loops_.rows, row);
        nodes_.Bind(product_.sum, LoadVector(Step(tile_, i, {schedule_.tile_columns}), vector));
        nodes_.EmitSinks(sinks);
        EmitIncrement(builder_, row, row_extents_);
      });
    };
    if (schedule_.tail_lanes == 0) {
      emit_rows(nullptr);
      return;
    }
    llvm::Value* columns = nodes_.Extent(column_loop_);
    llvm::Value* tile_end = builder_.CreateNSWAdd(column, builder_.getInt64(schedule_.lanes));
    EmitIf(
        builder_, builder_.CreateICmpSLE(tile_end, columns), [&] { emit_rows(nullptr); },
        [&] { emit_rows(nodes_.MaskBelow(column, columns, schedule_.lanes)); });
  }

  llvm::Value* Step(llvm::Value* address, llvm::Value* count, const Number& stride) {
    return builder_.CreateGEP(element_, address,
                              builder_.CreateNSWMul(count, nodes_.NumberValue(stride)));
  }

  llvm::Value* VectorAt(llvm::Value* address, size_t vector) {
    return builder_.CreateConstGEP1_64(element_, address, vector * schedule_.lanes);
  }

  llvm::Value* LoadVector(llvm::Value* address, int vector) {
    return builder_.CreateAlignedLoad(vector_, VectorAt(address, vector), ElementAlignment());
  }

  llvm::Align ElementAlignment() const { return llvm::Align(ByteWidth(dtype_)); }

  void Prefetch(llvm::Value* address, int locality) {
    constexpr int kRead = 0;

    constexpr int kData = 1;
    builder_.CreateIntrinsic(
        llvm::Intrinsic::prefetch, {address->getType()},
        {address, builder_.getInt32(kRead), builder_.getInt32(locality), builder_.getInt32(kData)});
  }

  Builder& builder_;
  const Kernel& kernel_;
  const Schedule& schedule_;
  NodeEmitter& nodes_;
  Product product_;
  DType dtype_;
  llvm::Type* element_;
  llvm::Type* vector_;
  int vectors_;  // In each row of the tile.
  ProductLoops loops_;
  std::vector<NodeId> streams_;
  NodeId column_loop_;
  Values row_extents_;
  llvm::Value* tile_;  // On the stack.
};

}  // namespace

void EmitProduct(Builder& builder, const Kernel& kernel, NodeEmitter& nodes,
                 const LoopRange& items) {
  ProductEmitter(builder, kernel, nodes).Emit(items);
}

}  // namespace frit::cpu
