#include <algorithm>
#include <map>

#include "codegen/backends/gpu/emitters.h"
#include "codegen/kernel/stages.h"

namespace frit::gpu {
namespace {

// More would spill.
constexpr int kMaxSavedRegisters = 96;

// A block takes several points of the outer loops, and `row_threads` threads share each one's row.
// Along rows, those threads are neighbours and combine their sums by shuffles. In a map,
// neighbours take neighbouring points, and sums meet in shared memory.
class LoopEmitter {
 public:
  LoopEmitter(Builder& builder, const Kernel& kernel, NodeEmitter& nodes, ThreadBlock& block)
      : builder_(builder),
        kernel_(kernel),
        schedule_(kernel.schedule),
        nodes_(nodes),
        block_(block),
        along_rows_(schedule_.style == Schedule::Style::kRows),
        block_points_(schedule_.gpu().block_threads / schedule_.gpu().row_threads),
        row_lanes_(along_rows_ ? schedule_.lanes : 1),
        stages_(kernel, /*save_above=*/0,
                schedule_.saved_turns == 0
                    ? 0
                    : kMaxSavedRegisters / (schedule_.saved_turns * row_lanes_)) {}

  void Emit() {
    if (along_rows_) {
      std::tie(point_in_block_, row_thread_) = block_.DivideThread(schedule_.gpu().row_threads);
    } else {
      std::tie(row_thread_, point_in_block_) = block_.DivideThread(block_points_);
    }
    llvm::Value* point = builder_.CreateNSWAdd(
        builder_.CreateNSWMul(block_.number(), builder_.getInt64(block_points_)), point_in_block_);
    const std::vector<NodeId>& loops = kernel_.outer_loops;
    llvm::Value* points = Count(loops);
    llvm::Value* exists = builder_.CreateICmpSLT(point, points);
    if (schedule_.gpu().row_threads == 1) {
      EmitIf(builder_, exists, [&] { EmitPoint(loops, point, builder_.getTrue()); });
    } else {
      // Threads past the end must still meet the others, so they repeat a point and store nothing.
      EmitPoint(loops, builder_.CreateSelect(exists, point, builder_.getInt64(0)), exists);
    }
  }

 private:
  // The extents of the loops, with the vector loop's in vectors.
  Values Extents(std::span<const NodeId> loops) {
    Values extents = nodes_.Extents(loops);
    for (size_t i = 0; i < loops.size(); ++i) {
      if (loops[i] != kernel_.VectorLoop()) continue;
      extents[i] = builder_.CreateLShr(extents[i], llvm::Log2_32(schedule_.lanes));
    }
    return extents;
  }

  llvm::Value* Count(std::span<const NodeId> loops) {
    return EmitProductOf(builder_, Extents(loops));
  }

  void BindLoops(std::span<const NodeId> loops, llvm::Value* position) {
    const Values coordinates = EmitCoordinates(builder_, position, Extents(loops));
    for (size_t i = 0; i < loops.size(); ++i) {
      if (loops[i] == kernel_.VectorLoop()) {
        llvm::Value* first =
            builder_.CreateNSWMul(coordinates[i], builder_.getInt64(schedule_.lanes));
        nodes_.BindVector(loops[i], first, schedule_.lanes);
      } else {
        nodes_.Bind(loops[i], coordinates[i]);
      }
    }
  }

  void EmitPoint(std::span<const NodeId> loops, llvm::Value* point, llvm::Value* exists) {
    BindLoops(loops, point);
    for (const Stage& stage : stages_.sweeps) {
      nodes_.Hoist();
      Values state;
      for (const NodeId id : stage.reductions)
        state.push_back(nodes_.Identity(id, schedule_.lanes));
      for (const NodeId id : stage.scans) state.push_back(nodes_.Identity(id, schedule_.lanes));
      if (schedule_.saved_turns > 0) {
        EmitUnrolledSweep(stage, state, exists);
      } else {
        EmitSweep(stage, state, exists);
      }
      for (size_t i = 0; i < stage.reductions.size(); ++i) {
        const NodeId id = stage.reductions[i];
        nodes_.Bind(id,
                    along_rows_ ? CombineAlongRow(id, state[i]) : CombineAcrossBlock(id, state[i]));
      }
    }
    if (stages_.final_sinks.empty()) return;
    if (schedule_.gpu().row_threads > 1) {
      // The row's other threads may still be reading what this overwrites.
      if (stages_.sweeps.back().reductions.empty()) block_.Barrier();
      exists = builder_.CreateAnd(exists, builder_.CreateIsNull(row_thread_));
    }
    EmitSinksIf(exists, stages_.final_sinks);
  }

  void EmitSinksIf(llvm::Value* condition, std::span<const NodeId> sinks) {
    if (sinks.empty()) return;
    EmitIf(builder_, condition, [&] {
      const NodeEmitter::Scope scope(nodes_);
      nodes_.EmitSinks(sinks);
    });
  }

  void EmitSweep(const Stage& stage, Values& state, llvm::Value* exists) {
    const LoopRange range{row_thread_, Count(kernel_.row_loops), schedule_.gpu().row_threads, true};
    EmitLoop(builder_, range, state, [&](llvm::Value* position) {
      const NodeEmitter::Scope scope(nodes_);
      BindLoops(kernel_.row_loops, position);
      nodes_.AccumulateAll(stage.reductions, stage.scans, state);
      EmitSinksIf(exists, stage.sinks);
    });
  }

  // With no branch between the turns, their loads are all in flight at once, and the row stays in
  // registers from one stage to the next.
  void EmitUnrolledSweep(const Stage& stage, Values& state, llvm::Value* exists) {
    llvm::Value* length = Count(kernel_.row_loops);
    for (int turn = 0; turn < schedule_.saved_turns; ++turn) {
      const NodeEmitter::Scope scope(nodes_);
      llvm::Value* position =
          builder_.CreateNSWAdd(row_thread_, builder_.getInt64(turn * schedule_.gpu().row_threads));
      llvm::Value* in_row = builder_.CreateICmpSLT(position, length);
      BindLoops(kernel_.row_loops, builder_.CreateSelect(in_row, position, builder_.getInt64(0)));
      for (const NodeId id : stage.restores) nodes_.Bind(id, saved_.at({turn, id}));
      for (const NodeId id : stage.saves) saved_[{turn, id}] = nodes_.Get(id);
      for (size_t i = 0; i < stage.reductions.size(); ++i) {
        state[i] = builder_.CreateSelect(in_row, nodes_.Accumulate(stage.reductions[i], state[i]),
                                         state[i]);
      }
      EmitSinksIf(builder_.CreateAnd(exists, in_row), stage.sinks);
    }
  }

  // Each of the `count` contributors to a point writes its value if `writes`, and every thread
  // combines them all, in the same order.
  llvm::Value* CombineInSharedMemory(NodeId id, llvm::Value* value, llvm::Value* contributor,
                                     int count, llvm::Value* writes) {
    const DType dtype = kernel_[id].dtype;
    ElementwiseEmitter& elementwise = nodes_.elementwise();
    llvm::Type* type = elementwise.MemoryType(dtype, along_rows_ ? 1 : schedule_.lanes);
    llvm::Value*& array = shared_[type];
    if (array == nullptr) {
      array = block_.SharedArray(type, int64_t{count} * block_points_);
    } else {
      block_.Barrier();  // Its last use is over.
    }
    llvm::Value* column = builder_.CreateGEP(type, array, point_in_block_);
    const auto place = [&](llvm::Value* row) {
      return builder_.CreateGEP(type, column,
                                builder_.CreateNSWMul(row, builder_.getInt64(block_points_)));
    };
    const llvm::Align alignment(std::min<uint64_t>(16, type->getPrimitiveSizeInBits() / 8));
    EmitIf(builder_, writes, [&] {
      builder_.CreateAlignedStore(elementwise.ToMemory(value, dtype), place(contributor),
                                  alignment);
    });
    block_.Barrier();
    llvm::Value* result = nullptr;
    for (int row = 0; row < count; ++row) {
      llvm::Value* part = elementwise.FromMemory(
          builder_.CreateAlignedLoad(type, place(builder_.getInt64(row)), alignment), dtype);
      result = row == 0 ? part : nodes_.Combine(id, result, part);
    }
    return result;
  }

  llvm::Value* CombineAcrossBlock(NodeId id, llvm::Value* value) {
    if (schedule_.gpu().row_threads == 1) return value;
    return CombineInSharedMemory(id, value, row_thread_, schedule_.gpu().row_threads,
                                 builder_.getTrue());
  }

  llvm::Value* CombineAlongRow(NodeId id, llvm::Value* vector) {
    llvm::Value* value = nodes_.CombineLanes(id, vector);
    for (int distance = std::min(schedule_.gpu().row_threads, kWarpSize) / 2; distance > 0;
         distance /= 2) {
      value = nodes_.Combine(id, value, block_.ExchangeInWarp(value, distance));
    }
    if (schedule_.gpu().row_threads <= kWarpSize) return value;
    return CombineInSharedMemory(
        id, value, builder_.CreateLShr(row_thread_, llvm::Log2_32(kWarpSize)),
        schedule_.gpu().row_threads / kWarpSize,
        builder_.CreateIsNull(builder_.CreateAnd(row_thread_, kWarpSize - 1)));
  }

  Builder& builder_;
  const Kernel& kernel_;
  const Schedule& schedule_;
  NodeEmitter& nodes_;
  ThreadBlock& block_;
  bool along_rows_;
  int block_points_;
  int row_lanes_;
  Stages stages_;
  llvm::Value* point_in_block_ = nullptr;
  llvm::Value* row_thread_ = nullptr;
  std::map<std::pair<int, NodeId>, llvm::Value*> saved_;  // By turn and node.
  std::map<llvm::Type*, llvm::Value*> shared_;
};

}  // namespace

void EmitLoopNest(Builder& builder, const Kernel& kernel, NodeEmitter& nodes, ThreadBlock& block) {
  LoopEmitter(builder, kernel, nodes, block).Emit();
}

}  // namespace frit::gpu
