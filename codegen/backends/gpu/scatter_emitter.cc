#include <array>
#include <bit>
#include <utility>
#include <vector>

#include "codegen/backends/gpu/branches.h"
#include "codegen/backends/gpu/emitters.h"
#include "codegen/backends/gpu/scatters.h"

namespace frit::gpu {
namespace {

// The updates whose rows a warp looks at in one turn.
constexpr int kUpdatesPerTurn = 2 * kWarpSize;

// The destination's rows are dealt out into hands by a hash. A warp has one hand, and 32 columns.
// Its lanes look through all the indices together, and then apply the updates of their own rows, in
// order. So no two threads meet at an element, and each sees its updates as a sequential scatter
// would give them, with no atomic operation and no sort.
class DealtEmitter {
 public:
  DealtEmitter(Builder& builder, const Kernel& kernel, NodeEmitter& nodes, ThreadBlock& block)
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
          exists, builder_.CreateICmpEQ(HandOf(nodes_.Get(FindScatter(kernel_)->row)), hand)));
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

// A thread for each vector of each update.
class UpdateEmitter {
 public:
  UpdateEmitter(Builder& builder, const Kernel& kernel, NodeEmitter& nodes)
      : builder_(builder),
        kernel_(kernel),
        nodes_(nodes),
        scatter_(*FindScatter(kernel)),
        store_(kernel[scatter_.store]),
        updates_(EmitProductOf(builder, nodes.Extents(kernel.row_loops))) {}

  void Emit(ThreadBlock& block) {
    const Schedule& schedule = kernel_.schedule;
    llvm::Value* threads = builder_.getInt64(schedule.gpu().block_threads);
    llvm::Value* thread =
        builder_.CreateNSWAdd(builder_.CreateNSWMul(block.number(), threads), block.thread());
    Values extents = {updates_};
    extents.append(nodes_.Extents(kernel_.outer_loops));
    const int lane_bits = std::countr_zero<unsigned>(schedule.lanes);
    extents.back() = builder_.CreateLShr(extents.back(), lane_bits);
    const Values place = EmitCoordinates(builder_, thread, extents);
    EmitIf(builder_, builder_.CreateICmpSLT(place[0], updates_), [&] {
      nodes_.BindAll(kernel_.outer_loops, std::span(place).subspan(1));
      if (schedule.lanes > 1) {
        nodes_.BindVector(kernel_.outer_loops.back(), builder_.CreateShl(place.back(), lane_bits),
                          schedule.lanes);
      }
      schedule.gpu().scatter == GpuSchedule::Scatter::kAtomic ? ApplyAtomically(place[0])
                                                              : ApplyGroup(place[0]);
    });
  }

 private:
  void BindUpdate(llvm::Value* update) {
    nodes_.BindAll(kernel_.row_loops,
                   EmitCoordinates(builder_, update, nodes_.Extents(kernel_.row_loops)));
  }

  static llvm::AtomicRMWInst::BinOp AtomicOf(const KernelNode& combination) {
    using enum llvm::AtomicRMWInst::BinOp;
    const bool is_signed = IsSignedInteger(combination.dtype);
    switch (combination.opcode) {
      case ir::Opcode::kAdd: return Add;
      case ir::Opcode::kSub: return Sub;
      case ir::Opcode::kMin: return is_signed ? Min : UMin;
      case ir::Opcode::kMax: return is_signed ? Max : UMax;
      case ir::Opcode::kAnd: return And;
      case ir::Opcode::kOr: return Or;
      default: return Xor;
    }
  }

  void ApplyAtomically(llvm::Value* update) {
    BindUpdate(update);
    const KernelNode& combination = kernel_[store_.operands[1]];
    llvm::Value* value = nodes_.Get(combination.operands[1]);
    llvm::Value* address = nodes_.UnguardedAddress(store_);
    EmitIf(builder_, nodes_.Get(store_.guard()), [&] {
      builder_.CreateAtomicRMW(
          AtomicOf(combination), address, value, llvm::Align(ByteWidth(store_.dtype)),
          llvm::AtomicOrdering::Monotonic, builder_.getContext().getOrInsertSyncScopeID("device"));
    });
    std::vector<NodeId> others = kernel_.Sinks();
    std::erase(others, scatter_.store);
    nodes_.EmitSinks(others);
  }

  // The row of an update, as an i64. One that is skipped or does not exist has a row of its own.
  llvm::Value* GroupOf(llvm::Value* update) {
    const NodeEmitter::Scope scope(nodes_);
    llvm::Value* exists = builder_.CreateICmpULT(update, updates_);
    BindUpdate(builder_.CreateSelect(exists, update, builder_.getInt64(0)));
    return builder_.CreateSelect(
        builder_.CreateAnd(exists, nodes_.Get(store_.guard())),
        builder_.CreateZExt(nodes_.Get(scatter_.row), builder_.getInt64Ty()),
        builder_.CreateSub(builder_.getInt64(-2), update));
  }

  // The running result stays in registers, so no turn waits for the store before it.
  void ApplyGroup(llvm::Value* first) {
    llvm::Value* one = builder_.getInt64(1);
    llvm::Value* group = GroupOf(first);
    EmitIf(builder_, builder_.CreateICmpNE(GroupOf(builder_.CreateSub(first, one)), group), [&] {
      Values state = {first};
      if (scatter_.old >= 0) {
        const NodeEmitter::Scope scope(nodes_);
        BindUpdate(first);
        state.push_back(nodes_.GetWide(scatter_.old));
      }
      EmitDoWhile(builder_, state, [&] {
        llvm::Value* next = builder_.CreateNSWAdd(state[0], one);
        llvm::Value* goes_on = builder_.CreateICmpEQ(GroupOf(next), group);
        const NodeEmitter::Scope scope(nodes_);
        BindUpdate(std::exchange(state[0], next));
        if (scatter_.old >= 0) {
          nodes_.Bind(scatter_.old, state[1]);
          state[1] = nodes_.GetWide(store_.operands[1]);
        }
        nodes_.EmitSinks(kernel_.Sinks());
        return goes_on;
      });
    });
  }

  Builder& builder_;
  const Kernel& kernel_;
  NodeEmitter& nodes_;
  ScatterNodes scatter_;
  const KernelNode& store_;
  llvm::Value* updates_;
};

}  // namespace

void EmitScatter(Builder& builder, const Kernel& kernel, NodeEmitter& nodes, ThreadBlock& block) {
  if (kernel.schedule.gpu().scatter == GpuSchedule::Scatter::kDealt) {
    return DealtEmitter(builder, kernel, nodes, block).Emit();
  }
  UpdateEmitter(builder, kernel, nodes).Emit(block);
}

}  // namespace frit::gpu
