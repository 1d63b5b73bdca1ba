#include <algorithm>
#include <map>
#include <vector>

#include "codegen/backends/gpu/coordinates.h"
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
                    : kMaxSavedRegisters / (schedule_.saved_turns * row_lanes_)),
        reciprocals_(builder, kernel, nodes, kernel.RowLoopSet()) {}

  void Emit() {
    if (along_rows_) {
      std::tie(point_in_block_, row_thread_) = block_.DivideThread(schedule_.gpu().row_threads);
    } else {
      std::tie(row_thread_, point_in_block_) = block_.DivideThread(block_points_);
    }
    if (kernel_.row_loops.empty() && schedule_.gpu().in_flight > 1) return EmitSeveralPoints();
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
    BindCoordinates(loops, EmitCoordinates(builder_, position, Extents(loops)));
  }

  void BindCoordinates(std::span<const NodeId> loops, std::span<llvm::Value* const> coordinates) {
    for (size_t i = 0; i < loops.size(); ++i) {
      if (loops[i] == kernel_.VectorLoop()) {
        llvm::Value* first =
            builder_.CreateNSWMul(coordinates[i], builder_.getInt64(schedule_.lanes));
        nodes_.BindVector(loops[i], first, schedule_.lanes);
      } else {
        nodes_.Bind(loops[i], coordinates[i]);
      }
    }
    reciprocals_.Bind();
  }

  // The loads that `roots` need and that this scope lacks.
  std::vector<NodeId> LoadsBehind(std::span<const NodeId> roots) const {
    std::vector<bool> is_needed(kernel_.size());
    for (const NodeId root : roots) is_needed[root] = true;
    std::vector<NodeId> loads;
    for (NodeId id = kernel_.size() - 1; id >= 0; --id) {
      if (!is_needed[id] || nodes_.IsKnown(id)) continue;
      for (const NodeId operand : kernel_[id].operands) is_needed[operand] = true;
      if (kernel_[id].kind == KernelNode::Kind::kLoad) loads.push_back(id);
    }
    return loads;
  }

  // Runs `body` at each of the next `in_flight` positions, and tells it whether that exists. The
  // loads of them all start before the first waits. One past the end repeats the first.
  void EmitInFlight(std::span<const NodeId> loops, const Odometer& odometer, Values& coordinates,
                    std::span<const NodeId> roots, llvm::function_ref<void(llvm::Value*)> body) {
    const int count = schedule_.gpu().in_flight;
    const std::vector<NodeId> loads = count > 1 ? LoadsBehind(roots) : std::vector<NodeId>();
    struct Turn {
      llvm::Value* exists;
      Values coordinates;
      Values loaded;
    };
    std::vector<Turn> turns;
    for (int i = 0; i < count; ++i) {
      const NodeEmitter::Scope scope(nodes_);
      Turn turn{
          i == 0 ? builder_.getTrue() : builder_.CreateICmpSLT(coordinates[0], Extents(loops)[0]),
          coordinates};
      if (i > 0)
        turn.coordinates[0] =
            builder_.CreateSelect(turn.exists, coordinates[0], turns[0].coordinates[0]);
      BindCoordinates(loops, turn.coordinates);
      for (const NodeId load : loads) turn.loaded.push_back(nodes_.Get(load));
      turns.push_back(std::move(turn));
      odometer.Advance(coordinates);
    }
    for (const Turn& turn : turns) {
      const NodeEmitter::Scope scope(nodes_);
      BindCoordinates(loops, turn.coordinates);
      nodes_.BindAll(loads, turn.loaded);
      body(turn.exists);
    }
  }

  void EmitSeveralPoints() {
    const std::vector<NodeId>& loops = kernel_.outer_loops;
    llvm::Value* block_size = builder_.getInt64(int64_t{block_points_} * schedule_.gpu().in_flight);
    llvm::Value* first =
        builder_.CreateNSWAdd(builder_.CreateNSWMul(block_.number(), block_size), point_in_block_);
    EmitIf(builder_, builder_.CreateICmpSLT(first, Count(loops)), [&] {
      const Odometer odometer(builder_, Extents(loops), block_points_);
      Values coordinates = odometer.Start(first);
      EmitInFlight(loops, odometer, coordinates, stages_.final_sinks,
                   [&](llvm::Value* exists) { EmitSinksIf(exists, stages_.final_sinks); });
    });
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
    const std::vector<NodeId>& loops = kernel_.row_loops;
    const int threads = schedule_.gpu().row_threads;
    const Odometer odometer(builder_, Extents(loops), threads);
    std::vector<NodeId> roots = stage.sinks;
    roots.insert(roots.end(), stage.reductions.begin(), stage.reductions.end());
    const size_t accumulators = state.size();
    state.append(odometer.Start(row_thread_));
    const LoopRange range{row_thread_, Count(loops), int64_t{threads} * schedule_.gpu().in_flight,
                          true};
    EmitLoop(builder_, range, state, [&](llvm::Value* /*position*/) {
      Values coordinates(state.begin() + accumulators, state.end());
      state.truncate(accumulators);
      EmitInFlight(loops, odometer, coordinates, roots, [&](llvm::Value* in_row) {
        Values next = state;
        nodes_.AccumulateAll(stage.reductions, stage.scans, next);
        for (size_t i = 0; i < accumulators; ++i)
          state[i] = builder_.CreateSelect(in_row, next[i], state[i]);
        EmitSinksIf(builder_.CreateAnd(exists, in_row), stage.sinks);
      });
      state.append(coordinates);
    });
    state.truncate(accumulators);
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
  Reciprocals reciprocals_;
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
