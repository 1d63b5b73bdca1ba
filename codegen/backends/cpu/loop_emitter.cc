#include <algorithm>
#include <map>

#include "codegen/backends/cpu/emitters.h"
#include "codegen/backends/cpu/tuning.h"
#include "codegen/backends/cpu/turned_tiles.h"
#include "codegen/kernel/stages.h"

namespace frit::cpu {
namespace {

using Kind = KernelNode::Kind;

constexpr int kMinGuardsToSplit = 3;
// For a map whose whole vector loop is one vector.
constexpr int kPrefetchTurns = 16;

class LoopEmitter {
 public:
  LoopEmitter(Builder& builder, const Kernel& kernel, NodeEmitter& nodes)
      : builder_(builder),
        kernel_(kernel),
        schedule_(kernel.schedule),
        nodes_(nodes),
        along_rows_(schedule_.style == Schedule::Style::kRows),
        stages_(kernel, kSaveAboveCost,
                along_rows_ && schedule_.saved_turns > 0 ? kMaxSavedValues : 0),
        in_strips_(!along_rows_ && schedule_.saved_turns > 0) {
    if (along_rows_ && stages_.sweeps.size() > 1 && !kernel.outer_loops.empty()) {
      busiest_stage_ = &*std::ranges::max_element(stages_.sweeps, {}, &Stage::cost);
    }
    std::vector<NodeId> kept = stages_.saved;
    for (NodeId id = 0; in_strips_ && id < kernel.size(); ++id) {
      if (kernel[id].kind == Kind::kReduce || kernel[id].kind == Kind::kScan) kept.push_back(id);
    }
    for (const NodeId id : kept) {
      // A tail stores whole vectors, hence the extra turn.
      saved_[id] = EmitStackArray(builder, SavedType(id, 1),
                                  int64_t{schedule_.saved_turns + 1} * schedule_.lanes);
    }
  }

  void Emit(const LoopRange& items) {
    const NodeId vector_loop = along_rows_ ? -1 : kernel_.VectorLoop();
    const auto scalar_loops = std::span(kernel_.outer_loops)
                                  .first(kernel_.outer_loops.size() - (vector_loop < 0 ? 0 : 1));
    Values extents = nodes_.Extents(scalar_loops);
    llvm::Value* block =
        schedule_.blocks.empty() ? nullptr : nodes_.NumberValue(schedule_.blocks[0]);
    const bool turns_tiles = schedule_.cpu().turns_tiles;
    if (turns_tiles) extents.back() = EmitCeilDiv(builder_, extents.back(), Int(schedule_.lanes));
    const size_t block_digit = extents.size() - (schedule_.transposed ? 1 : 0);
    if (block != nullptr) {
      extents.insert(extents.begin() + block_digit,
                     EmitCeilDiv(builder_, nodes_.Turns(vector_loop), block));
    }

    nodes_.Hoist();
    Values position = EmitCoordinates(builder_, items.begin, extents);
    EmitLoop(builder_, items, position, [&](llvm::Value*) {
      const NodeEmitter::Scope scope(nodes_);
      nodes_.BindAll(scalar_loops, position);
      if (schedule_.transposed)
        nodes_.Bind(scalar_loops.back(), turns_tiles ? nullptr : position.back());
      if (schedule_.cpu().has_long_rows) {
        nodes_.PrefetchAlong(kernel_.row_loops.front(), kPrefetchTurns);
      } else if (block == nullptr && vector_loop >= 0 && !scalar_loops.empty()) {
        nodes_.PrefetchAlong(scalar_loops.back(), kPrefetchTurns);
      }
      nodes_.Hoist();
      if (vector_loop < 0) {
        EmitPoint(1);
      } else {
        llvm::Value* begin = Int(0);
        llvm::Value* end = nodes_.Turns(vector_loop);
        if (block != nullptr) {
          begin = builder_.CreateNSWMul(position[block_digit], block);
          end = EmitMin(builder_, end, builder_.CreateNSWAdd(begin, block));
        }
        if (in_strips_) {
          EmitStrip(begin, end);
        } else if (turns_tiles) {
          EmitTurnedTiles(scalar_loops.back(), position.back(), begin, end);
        } else {
          EmitRun(begin, end);
        }
      }
      EmitIncrement(builder_, position, extents);
    });
  }

 private:
  using VectorBody = llvm::function_ref<void(llvm::Value* first, int lanes, bool is_tail)>;

  // A run along the vector loop of a map. Most runs of a stencil touch no padding, and get a copy
  // of the loop that does not test for it.
  void EmitRun(llvm::Value* begin, llvm::Value* end) {
    const auto emit = [&] {
      Values no_state;
      EmitVectors(begin, end, no_state, [&](llvm::Value*, int lanes, bool) { EmitPoint(lanes); });
    };
    std::vector<NodeId> guards;
    for (const KernelNode& node : kernel_.nodes) {
      const NodeId guard = node.kind == Kind::kLoad ? node.guard() : -1;
      if (guard >= 0 && nodes_.IsKnown(guard)) guards.push_back(guard);
    }
    if (std::ssize(guards) < kMinGuardsToSplit) {
      emit();
      return;
    }
    llvm::Value* is_inside = builder_.getTrue();
    for (const NodeId guard : guards) is_inside = builder_.CreateAnd(nodes_.Get(guard), is_inside);
    const auto emit_inside = [&] {
      const NodeEmitter::Scope scope(nodes_);
      for (const NodeId guard : guards) nodes_.Bind(guard, builder_.getTrue());
      emit();
    };
    EmitIf(builder_, is_inside, emit_inside, emit);
  }

  // The same run, row by row, with its sums on the stack, so that memory is read in order.
  void EmitStrip(llvm::Value* begin, llvm::Value* end) {
    std::vector<NodeId> finished;
    const auto across = [&](llvm::function_ref<void(llvm::Value * place, int lanes)> body) {
      Values no_state;
      EmitVectors(begin, end, no_state, [&](llvm::Value* first, int lanes, bool) {
        llvm::Value* place = builder_.CreateNSWSub(first, begin);
        for (const NodeId id : finished) nodes_.Bind(id, Restore(id, place, lanes));
        body(place, lanes);
      });
    };
    for (const Stage& stage : stages_.sweeps) {
      std::vector<NodeId> running = stage.reductions;
      running.insert(running.end(), stage.scans.begin(), stage.scans.end());
      across([&](llvm::Value* place, int lanes) {
        for (const NodeId id : running) Save(id, place, nodes_.Identity(id, lanes));
      });
      Values no_state;
      nodes_.EmitNest(kernel_.row_loops, no_state, [&] {
        nodes_.Hoist();
        across([&](llvm::Value* place, int lanes) {
          Values state;
          for (const NodeId id : running) state.push_back(Restore(id, place, lanes));
          EmitRowPoint(stage, state, 0);
          for (size_t i = 0; i < running.size(); ++i) Save(running[i], place, state[i]);
        });
      });
      finished.insert(finished.end(), stage.reductions.begin(), stage.reductions.end());
    }
    across([&](llvm::Value*, int) { nodes_.EmitSinks(stages_.final_sinks); });
  }

  // The same run for one tile's rows. A tile that would pass an edge repeats what lies before it.
  void EmitTurnedTiles(NodeId across, llvm::Value* tile, llvm::Value* begin, llvm::Value* end) {
    const int side = schedule_.lanes;
    const std::vector<NodeId> loads = TurnedLoads(kernel_, across);
    for (const NodeId id : loads) saved_[id] = EmitStackArray(builder_, SavedType(id, side), side);
    llvm::Value* first_row = builder_.CreateNSWMul(tile, Int(side));
    llvm::Value* top =
        EmitMin(builder_, first_row, builder_.CreateNSWSub(nodes_.Turns(across), Int(side)));
    llvm::Value* last = builder_.CreateNSWSub(end, Int(1));
    Values no_state;
    EmitVectors(begin, end, no_state, [&](llvm::Value* first, int, bool is_tail) {
      for (const NodeId id : loads) {
        Values columns;
        for (int lane = 0; lane < side; ++lane) {
          const NodeEmitter::Scope scope(nodes_);
          llvm::Value* column = builder_.CreateNSWAdd(first, Int(lane));
          nodes_.BindVector(kernel_.VectorLoop(),
                            is_tail ? EmitMin(builder_, column, last) : column, 1);
          nodes_.Bind(across, top);
          columns.push_back(
              builder_.CreateAlignedLoad(SavedType(id, side), nodes_.Address(id), llvm::Align(1)));
        }
        int64_t place = 0;
        for (llvm::Value* row : TurnTile(builder_, columns)) {
          builder_.CreateAlignedStore(row, SavedAddress(id, Int(place)), llvm::Align(1));
          place += side;
        }
      }
      EmitLoop(builder_, {builder_.CreateNSWSub(first_row, top), Int(side)}, [&](llvm::Value* row) {
        const NodeEmitter::Scope scope(nodes_);
        nodes_.Bind(across, builder_.CreateNSWAdd(top, row));
        llvm::Value* place = builder_.CreateNSWMul(row, Int(side));
        for (const NodeId id : loads) nodes_.Bind(id, Restore(id, place, side));
        EmitPoint(side);
      });
    });
  }

  // Whole vectors, and then masked ones.
  void EmitVectors(llvm::Value* begin, llvm::Value* end, Values& state, VectorBody body) {
    const NodeId loop = kernel_.VectorLoop();
    const auto emit_turn = [&](llvm::Value* first, int lanes, bool is_tail) {
      const NodeEmitter::Scope scope(nodes_);
      nodes_.BindVector(loop, first, lanes,
                        is_tail ? nodes_.MaskBelow(first, end, lanes) : nullptr);
      body(first, lanes, is_tail);
    };
    if (kernel_[loop].number.IsFixed()) {
      emit_turn(begin, schedule_.lanes, false);
      return;
    }
    const bool has_tail = schedule_.cpu().tail_lanes > 0;
    llvm::Value* whole_end = has_tail ? builder_.CreateAnd(end, -int64_t{schedule_.lanes}) : end;
    EmitLoop(builder_, {begin, whole_end, schedule_.lanes, has_tail}, state,
             [&](llvm::Value* first) { emit_turn(first, schedule_.lanes, false); });
    if (!has_tail) return;
    EmitLoop(builder_, {whole_end, end, schedule_.cpu().tail_lanes, true}, state,
             [&](llvm::Value* first) { emit_turn(first, schedule_.cpu().tail_lanes, true); });
  }

  // One point of the outer loops, or one vector of them.
  void EmitPoint(int lanes) {
    for (const Stage& stage : stages_.sweeps) {
      nodes_.Hoist();
      // The reductions' accumulators, then either the scans' or, along rows, those of the tail.
      Values state;
      for (const NodeId id : stage.reductions) {
        state.push_back(nodes_.Identity(id, along_rows_ ? schedule_.lanes : lanes));
      }
      for (const NodeId id : stage.scans) state.push_back(nodes_.Identity(id, lanes));
      const bool has_tail = along_rows_ && schedule_.cpu().tail_lanes > 0;
      if (has_tail) {
        for (const NodeId id : stage.reductions)
          state.push_back(nodes_.Identity(id, schedule_.cpu().tail_lanes));
      }
      EmitRowLoops(stage, 0, Int(0), state);

      for (size_t i = 0; i < stage.reductions.size(); ++i) {
        const NodeId id = stage.reductions[i];
        llvm::Value* result = along_rows_ ? nodes_.CombineLanes(id, state[i]) : state[i];
        if (has_tail) {
          result = nodes_.Combine(id, result,
                                  nodes_.CombineLanes(id, state[stage.reductions.size() + i]));
        }
        nodes_.Bind(id, result);
      }
    }
    nodes_.EmitSinks(stages_.final_sinks);
  }

  // `position` counts the points of the row loops outside `depth`.
  void EmitRowLoops(const Stage& stage, size_t depth, llvm::Value* position, Values& state) {
    if (depth == kernel_.row_loops.size()) {
      EmitRowPoint(stage, state, 0);
      return;
    }
    const NodeId loop = kernel_.row_loops[depth];
    llvm::Value* zero = Int(0);
    llvm::Value* extent = nodes_.Turns(loop);
    llvm::Value* start = builder_.CreateNSWMul(position, extent);
    if (loop == kernel_.VectorLoop()) {
      EmitVectors(zero, extent, state, [&](llvm::Value* first, int lanes, bool is_tail) {
        llvm::Value* place = builder_.CreateNSWAdd(start, first);
        if (&stage == busiest_stage_ && !is_tail) PrefetchNextRow();
        for (const NodeId id : stage.restores) nodes_.Bind(id, Restore(id, place, lanes));
        for (const NodeId id : stage.saves) Save(id, place, nodes_.GetWide(id));
        EmitRowPoint(stage, state, is_tail ? stage.reductions.size() : 0);
      });
      return;
    }
    EmitLoop(builder_, {zero, extent}, state, [&](llvm::Value* i) {
      const NodeEmitter::Scope scope(nodes_);
      nodes_.Bind(loop, i);
      EmitRowLoops(stage, depth + 1, builder_.CreateNSWAdd(start, i), state);
    });
  }

  // A row's sweeps would otherwise wait for memory and compute by turns.
  void PrefetchNextRow() {
    const NodeEmitter::Scope scope(nodes_);
    nodes_.PrefetchAlong(kernel_.outer_loops.back(), 1);
    for (const KernelNode& node : kernel_.nodes) {
      if (!node.IsAccess() || !kernel_.HasUnitStride(node, kernel_.VectorLoop())) continue;
      // Any other term might need a sum that a later sweep makes.
      if (kernel_.IsAffine(node)) nodes_.PrefetchAhead(node);
    }
  }

  void EmitRowPoint(const Stage& stage, Values& state, size_t first_accumulator) {
    nodes_.AccumulateAll(stage.reductions, stage.scans,
                         std::span(state).subspan(first_accumulator));
    nodes_.EmitSinks(stage.sinks);
  }

  llvm::Value* Int(int64_t value) { return builder_.getInt64(value); }

  llvm::Type* SavedType(NodeId id, int lanes) {
    return nodes_.elementwise().MemoryType(kernel_[id].dtype, lanes);
  }

  llvm::Value* SavedAddress(NodeId id, llvm::Value* place) {
    return builder_.CreateGEP(SavedType(id, 1), saved_.at(id), place);
  }

  void Save(NodeId id, llvm::Value* place, llvm::Value* value) {
    builder_.CreateAlignedStore(nodes_.elementwise().ToMemory(value, kernel_[id].dtype),
                                SavedAddress(id, place), llvm::Align(1));
  }

  llvm::Value* Restore(NodeId id, llvm::Value* place, int lanes) {
    // A value that does not vary along the lanes is expected as a scalar.
    const bool varies = (kernel_[id].loops & LoopBit(kernel_.VectorLoop())) != 0;
    llvm::Value* value = builder_.CreateAlignedLoad(SavedType(id, varies ? lanes : 1),
                                                    SavedAddress(id, place), llvm::Align(1));
    return nodes_.elementwise().FromMemory(value, kernel_[id].dtype);
  }

  Builder& builder_;
  const Kernel& kernel_;
  const Schedule& schedule_;
  NodeEmitter& nodes_;
  bool along_rows_;
  Stages stages_;
  bool in_strips_;
  const Stage* busiest_stage_ = nullptr;  // If rows have several.
  std::map<NodeId, llvm::Value*> saved_;  // Arrays on the stack.
};

}  // namespace

void EmitLoopNest(Builder& builder, const Kernel& kernel, NodeEmitter& nodes,
                  const LoopRange& items) {
  LoopEmitter(builder, kernel, nodes).Emit(items);
}

}  // namespace frit::cpu
