#include <array>

#include "codegen/backends/gpu/emitters.h"
#include "codegen/backends/gpu/schedule.h"

namespace frit::gpu {
namespace {

// The updates whose rows a warp looks at in one turn.
constexpr int kUpdatesPerTurn = 2 * kWarpSize;

// The destination's rows are dealt out into hands by a hash. A warp has one hand, and 32 columns.
// Its lanes look through all the indices together, and then apply the updates of their own rows, in
// order. So no two threads meet at an element, and each sees its updates as a sequential scatter
// would give them, with no atomic operation and no sort.
class ScatterEmitter {
 public:
  ScatterEmitter(Builder& builder, const Kernel& kernel, NodeEmitter& nodes, ThreadBlock& block)
      : builder_(builder),
        kernel_(kernel),
        nodes_(nodes),
        block_(block),
        hands_(nodes.NumberValue(kernel.schedule.blocks[0])),
        updates_(EmitProductOf(builder, nodes.Extents(kernel.row_loops))) {}

  void Emit() {
    const auto [warp_in_block, lane] = block_.DivideThread(kWarpSize);
    llvm::Value* warps = builder_.getInt64(kernel_.schedule.gpu().block_threads / kWarpSize);
    llvm::Value* warp =
        builder_.CreateNSWAdd(builder_.CreateNSWMul(block_.number(), warps), warp_in_block);
    const Values place = EmitCoordinates(builder_, warp, std::array{hands_, hands_});
    llvm::Value* first_column = builder_.CreateNSWMul(place[0], builder_.getInt64(kWarpSize));
    llvm::Value* column = builder_.CreateNSWAdd(first_column, lane);
    llvm::Value* columns = EmitProductOf(builder_, nodes_.Extents(kernel_.outer_loops));
    llvm::Value* has_column = builder_.CreateICmpSLT(column, columns);
    BindLoops(kernel_.outer_loops, column);
    EmitIf(builder_, builder_.CreateICmpSLT(first_column, columns), [&] {
      EmitLoop(builder_, {builder_.getInt64(0), updates_, kUpdatesPerTurn},
               [&](llvm::Value* first) {
                 llvm::Value* own = FindOwnUpdates(builder_.CreateNSWAdd(first, lane), place[1]);
                 EmitIf(builder_, has_column, [&] { ApplyUpdates(first, own); });
               });
    });
  }

 private:
  void BindLoops(std::span<const NodeId> loops, llvm::Value* position) {
    nodes_.BindAll(loops, EmitCoordinates(builder_, position, nodes_.Extents(loops)));
  }

  // Fibonacci hashing, since rows in use are often a power of two apart.
  llvm::Value* HandOf(llvm::Value* row) {
    llvm::Value* mixed = builder_.CreateMul(builder_.CreateZExtOrTrunc(row, builder_.getInt32Ty()),
                                            builder_.getInt32(0x9e3779b1));
    return builder_.CreateLShr(
        builder_.CreateMul(builder_.CreateZExt(mixed, builder_.getInt64Ty()), hands_), 32);
  }

  // An i64 with a bit for each update of the turn.
  llvm::Value* FindOwnUpdates(llvm::Value* lane_update, llvm::Value* hand) {
    Values are_own;
    for (int offset = 0; offset < kUpdatesPerTurn; offset += kWarpSize) {
      const NodeEmitter::Scope scope(nodes_);
      llvm::Value* update = builder_.CreateNSWAdd(lane_update, builder_.getInt64(offset));
      llvm::Value* exists = builder_.CreateICmpSLT(update, updates_);
      BindLoops(kernel_.row_loops, builder_.CreateSelect(exists, update, builder_.getInt64(0)));
      are_own.push_back(builder_.CreateAnd(
          exists, builder_.CreateICmpEQ(HandOf(nodes_.Get(ScatteredRow(kernel_))), hand)));
    }
    llvm::Value* bits = builder_.getInt64(0);
    for (size_t i = 0; i < are_own.size(); ++i) {
      llvm::Value* word = builder_.CreateZExt(block_.Ballot(are_own[i]), builder_.getInt64Ty());
      bits = builder_.CreateOr(builder_.CreateShl(word, i * kWarpSize), bits);
    }
    return bits;
  }

  void ApplyUpdates(llvm::Value* first, llvm::Value* own) {
    llvm::Value* count = builder_.CreateUnaryIntrinsic(llvm::Intrinsic::ctpop, own);
    Values left = {own};
    EmitLoop(builder_, {builder_.getInt64(0), count, 1, true}, left, [&](llvm::Value*) {
      const NodeEmitter::Scope scope(nodes_);
      llvm::Value* next =
          builder_.CreateBinaryIntrinsic(llvm::Intrinsic::cttz, left[0], builder_.getTrue());
      BindLoops(kernel_.row_loops, builder_.CreateNSWAdd(first, next));
      nodes_.EmitSinks(kernel_.Sinks());
      left[0] = builder_.CreateAnd(left[0], builder_.CreateSub(left[0], builder_.getInt64(1)));
    });
  }

  Builder& builder_;
  const Kernel& kernel_;
  NodeEmitter& nodes_;
  ThreadBlock& block_;
  llvm::Value* hands_;
  llvm::Value* updates_;
};

}  // namespace

void EmitScatter(Builder& builder, const Kernel& kernel, NodeEmitter& nodes, ThreadBlock& block) {
  ScatterEmitter(builder, kernel, nodes, block).Emit();
}

}  // namespace frit::gpu
