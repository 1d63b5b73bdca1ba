#include <algorithm>
#include <array>
#include <bit>
#include <vector>

#include "codegen/backends/gpu/emitters.h"
#include "codegen/kernel/stages.h"

namespace frit::gpu {
namespace {

// A block orders `tile_rows` rows of up to `tile_columns` keys in shared memory, by a bitonic
// network. Only the first `tile_depth` places matter, so once the runs are that long, each merge
// drops its larger half, and the work halves too.
class SortEmitter {
 public:
  SortEmitter(Builder& builder, const Kernel& kernel, NodeEmitter& nodes, ThreadBlock& block)
      : builder_(builder),
        kernel_(kernel),
        nodes_(nodes),
        block_(block),
        place_(kernel.Find(KernelNode::Kind::kPlace)),
        key_(kernel[place_].operands[0]),
        threads_(kernel.schedule.gpu().block_threads),
        row_bits_(std::countr_zero<unsigned>(kernel.schedule.tile_columns)),
        kept_bits_(std::countr_zero<unsigned>(kernel.schedule.tile_depth)),
        size_(kernel.schedule.tile_rows << row_bits_),
        keys_(block.SharedArray(builder.getInt64Ty(), size_)),
        sinks_(kernel) {}

  void Emit() {
    Load();
    block_.Barrier();
    EmitLoop(builder_, {Word(0), Word(row_bits_)}, [&](llvm::Value* bits) { Merge(bits); });
    Store();
  }

 private:
  llvm::Value* Word(int value) { return builder_.getInt32(value); }
  llvm::Value* Key(llvm::Value* position) {
    return builder_.CreateGEP(builder_.getInt64Ty(), keys_, position);
  }

  // Binds the loops to `position`, or if there is no such point to the first. Returns which.
  llvm::Value* BindLoops(std::span<const NodeId> loops, llvm::Value* position) {
    const Values extents = nodes_.Extents(loops);
    llvm::Value* exists = builder_.CreateICmpSLT(position, EmitProductOf(builder_, extents));
    position = builder_.CreateSelect(exists, position, builder_.getInt64(0));
    nodes_.BindAll(loops, EmitCoordinates(builder_, position, extents));
    return exists;
  }

  llvm::Value* BindRow(llvm::Value* row_in_tile) {
    llvm::Value* first =
        builder_.CreateNSWMul(block_.number(), builder_.getInt64(kernel_.schedule.tile_rows));
    return BindLoops(kernel_.outer_loops, builder_.CreateNSWAdd(first, row_in_tile));
  }

  // Written out, so that a thread's loads are in flight together.
  void Load() {
    for (int first = 0; first < size_; first += threads_) {
      const NodeEmitter::Scope scope(nodes_);
      llvm::Value* position = builder_.CreateNSWAdd(block_.thread(), builder_.getInt64(first));
      llvm::Value* has_row = BindRow(builder_.CreateLShr(position, row_bits_));
      llvm::Value* exists = builder_.CreateAnd(
          has_row,
          BindLoops(kernel_.row_loops, builder_.CreateAnd(position, (1 << row_bits_) - 1)));
      builder_.CreateStore(
          builder_.CreateSelect(exists, nodes_.Get(key_), builder_.getInt64(UINT64_MAX)),
          Key(position));
      if (!sinks_.for_each_key.empty())
        EmitIf(builder_, exists, [&] { nodes_.EmitSinks(sinks_.for_each_key); });
    }
  }

  // Makes one ordered run of each two that stand for 2^bits keys each.
  void Merge(llvm::Value* bits) {
    llvm::Value* top = EmitMin(builder_, bits, Word(kept_bits_));
    EmitLoop(builder_, {Word(0), builder_.CreateAdd(top, Word(1))}, [&](llvm::Value* step) {
      llvm::Value* is_first = builder_.CreateIsNull(step);
      llvm::Value* merged = builder_.CreateAdd(
          bits, builder_.CreateZExt(builder_.CreateNot(is_first), bits->getType()));
      llvm::Value* halvings =
          EmitMax(builder_, builder_.CreateSub(merged, Word(kept_bits_)), Word(0));
      Exchange(builder_.CreateShl(Word(1), builder_.CreateSub(top, step)), is_first, halvings);
      block_.Barrier();
    });
  }

  // Orders each pair of the remaining keys that are `distance` apart, or else mirror images within
  // twice that.
  void Exchange(llvm::Value* distance, llvm::Value* mirrors, llvm::Value* halvings) {
    llvm::Value* below = builder_.CreateSub(distance, Word(1));
    llvm::Value* partner =
        builder_.CreateOr(distance, builder_.CreateSelect(mirrors, below, Word(0)));
    const auto address = [&](llvm::Value* remaining) {
      llvm::Value* within = builder_.CreateAnd(remaining, (1 << kept_bits_) - 1);
      if (kept_bits_ == row_bits_) return Key(remaining);
      return Key(builder_.CreateOr(
          builder_.CreateShl(builder_.CreateXor(remaining, within), halvings), within));
    };
    const LoopRange pairs{builder_.CreateTrunc(block_.thread(), builder_.getInt32Ty()),
                          builder_.CreateLShr(Word(size_ / 2), halvings), threads_, true};
    EmitLoop(builder_, pairs, [&](llvm::Value* pair) {
      llvm::Value* low =
          builder_.CreateAdd(pair, builder_.CreateAnd(pair, builder_.CreateNot(below)));
      const std::array places = {address(low), address(builder_.CreateXor(low, partner))};
      llvm::Value* a = builder_.CreateLoad(builder_.getInt64Ty(), places[0]);
      llvm::Value* b = builder_.CreateLoad(builder_.getInt64Ty(), places[1]);
      EmitIf(builder_, builder_.CreateICmpUGT(a, b), [&] {
        builder_.CreateStore(b, places[0]);
        builder_.CreateStore(a, places[1]);
      });
    });
  }

  void Store() {
    const LoopRange range{block_.thread(),
                          builder_.getInt64(kernel_.schedule.tile_rows << kept_bits_), threads_,
                          true};
    EmitLoop(builder_, range, [&](llvm::Value* position) {
      const NodeEmitter::Scope scope(nodes_);
      llvm::Value* row = builder_.CreateLShr(position, kept_bits_);
      llvm::Value* place = builder_.CreateAnd(position, (1 << kept_bits_) - 1);
      llvm::Value* is_kept =
          builder_.CreateICmpSLT(place, nodes_.NumberValue(kernel_[place_].number));
      EmitIf(builder_, builder_.CreateAnd(BindRow(row), is_kept), [&] {
        EmitIf(builder_, builder_.CreateIsNull(place), [&] {
          const NodeEmitter::Scope first_place(nodes_);
          nodes_.EmitSinks(sinks_.for_each_row);
        });
        nodes_.Bind(place_, place);
        nodes_.Bind(key_, builder_.CreateLoad(
                              builder_.getInt64Ty(),
                              Key(builder_.CreateOr(builder_.CreateShl(row, row_bits_), place))));
        nodes_.EmitSinks(std::array{sinks_.sorted_store});
      });
    });
  }

  Builder& builder_;
  const Kernel& kernel_;
  NodeEmitter& nodes_;
  ThreadBlock& block_;
  NodeId place_;
  NodeId key_;
  int threads_;
  int row_bits_;
  int kept_bits_;
  int size_;
  llvm::Value* keys_;
  SortSinks sinks_;
};

}  // namespace

void EmitSort(Builder& builder, const Kernel& kernel, NodeEmitter& nodes, ThreadBlock& block) {
  SortEmitter(builder, kernel, nodes, block).Emit();
}

}  // namespace frit::gpu
