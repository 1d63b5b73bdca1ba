#include <llvm/Analysis/VectorUtils.h>

#include <array>

#include "codegen/backends/cpu/emitters.h"
#include "codegen/backends/cpu/passes/select_by_insertion.h"
#include "codegen/backends/cpu/tuning.h"
#include "codegen/kernel/stages.h"

namespace frit::cpu {
namespace {

// Keeps a row's smallest keys in order on the stack. Whole vectors are compared with the last of
// those, and the few keys that pass are inserted without a branch. Keys are held with their highest
// bit flipped, since AVX2 compares only signed numbers.
class InsertionEmitter {
 public:
  InsertionEmitter(Builder& builder, const Kernel& kernel, NodeEmitter& nodes)
      : builder_(builder),
        kernel_(kernel),
        nodes_(nodes),
        place_(kernel.Find(KernelNode::Kind::kPlace)),
        key_(kernel[place_].operands[0]),
        lanes_(kernel.schedule.lanes),
        held_lanes_(NativeLanes(nodes.target(), sizeof(int64_t))),
        integer_(builder.getInt64Ty()),
        arrived_(EmitStackArray(builder, Vector(lanes_), 1)),
        held_(EmitStackArray(builder, Vector(held_lanes_), ir::kMostInserted / held_lanes_)),
        kept_(nodes.NumberValue(kernel[place_].number)),
        sinks_(kernel) {}

  void Emit(const LoopRange& items) {
    const Values extents = nodes_.Extents(kernel_.outer_loops);
    Values row = EmitCoordinates(builder_, items.begin, extents);
    EmitLoop(builder_, items, row, [&](llvm::Value*) {
      const NodeEmitter::Scope scope(nodes_);
      nodes_.BindAll(kernel_.outer_loops, row);
      nodes_.Hoist();
      nodes_.EmitSinks(sinks_.for_each_row);
      EmitLoop(builder_, {Int(0), kept_, held_lanes_},
               [&](llvm::Value* i) { builder_.CreateStore(Largest(held_lanes_), At(held_, i)); });
      Values no_state;
      nodes_.EmitNest(std::span(kernel_.row_loops).first(kernel_.row_loops.size() - 1), no_state,
                      [&] { EmitSweep(); });
      EmitLoop(builder_, {Int(0), kept_}, [&](llvm::Value* i) {
        nodes_.Bind(place_, i);
        nodes_.Bind(key_, Flip(builder_.CreateLoad(integer_, At(held_, i))));
        nodes_.EmitSinks(std::array{sinks_.sorted_store});
      });
      EmitIncrement(builder_, row, extents);
    });
  }

 private:
  void EmitSweep() {
    const NodeId loop = kernel_.row_loops.back();
    llvm::Value* end = nodes_.Turns(loop);
    EmitLoop(builder_, {Int(0), end, lanes_}, [&](llvm::Value* first) {
      const auto fetch = [&](llvm::Value* mask) {
        const NodeEmitter::Scope scope(nodes_);
        nodes_.BindVector(loop, first, lanes_, mask);
        llvm::Value* keys = Flip(nodes_.GetWide(key_));
        builder_.CreateStore(
            mask == nullptr ? keys : builder_.CreateSelect(mask, keys, Largest(lanes_)), arrived_);
        nodes_.EmitSinks(sinks_.for_each_key);
      };
      EmitIf(
          builder_, builder_.CreateICmpSLE(builder_.CreateAdd(first, Int(lanes_)), end),
          [&] { fetch(nullptr); }, [&] { fetch(nodes_.MaskBelow(first, end, lanes_)); });
      InsertThoseThatPass();
    });
  }

  void InsertThoseThatPass() {
    llvm::Value* last = builder_.CreateLoad(integer_, At(held_, builder_.CreateSub(kept_, Int(1))));
    llvm::Value* passes = builder_.CreateICmpSLT(builder_.CreateLoad(Vector(lanes_), arrived_),
                                                 builder_.CreateVectorSplat(lanes_, last));
    Values waiting = {
        builder_.CreateZExt(builder_.CreateBitCast(passes, builder_.getIntNTy(lanes_)), integer_)};
    llvm::Value* count = builder_.CreateUnaryIntrinsic(llvm::Intrinsic::ctpop, waiting[0]);
    EmitLoop(builder_, {Int(0), count, 1, true}, waiting, [&](llvm::Value*) {
      llvm::Value* lane =
          builder_.CreateBinaryIntrinsic(llvm::Intrinsic::cttz, waiting[0], builder_.getTrue());
      waiting[0] = builder_.CreateAnd(waiting[0], builder_.CreateSub(waiting[0], Int(1)));
      Insert(builder_.CreateLoad(integer_, At(arrived_, lane)));
    });
  }

  // Each place takes the middle one of its own key, its predecessor's and the new one.
  void Insert(llvm::Value* key) {
    llvm::Value* keys = builder_.CreateVectorSplat(held_lanes_, key);
    Values before = {llvm::ConstantInt::getSigned(Vector(held_lanes_), INT64_MIN)};
    EmitLoop(builder_, {Int(0), kept_, held_lanes_}, before, [&](llvm::Value* i) {
      llvm::Value* own = builder_.CreateLoad(Vector(held_lanes_), At(held_, i));
      llvm::Value* predecessors = builder_.CreateShuffleVector(
          before[0], own, llvm::createSequentialMask(held_lanes_ - 1, held_lanes_, 0));
      builder_.CreateStore(EmitMax(builder_, predecessors, EmitMin(builder_, own, keys)),
                           At(held_, i));
      before[0] = own;
    });
  }

  llvm::Type* Vector(int lanes) { return llvm::FixedVectorType::get(integer_, lanes); }
  llvm::Value* Largest(int lanes) { return llvm::ConstantInt::getSigned(Vector(lanes), INT64_MAX); }
  llvm::Value* Flip(llvm::Value* keys) { return builder_.CreateXor(keys, uint64_t{1} << 63); }
  llvm::Value* At(llvm::Value* array, llvm::Value* i) {
    return builder_.CreateGEP(integer_, array, i);
  }
  llvm::Value* Int(int64_t value) { return builder_.getInt64(value); }

  Builder& builder_;
  const Kernel& kernel_;
  NodeEmitter& nodes_;
  NodeId place_;
  NodeId key_;
  int lanes_;
  int held_lanes_;
  llvm::Type* integer_;
  llvm::Value* arrived_;  // On the stack, as are those that are held.
  llvm::Value* held_;
  llvm::Value* kept_;
  SortSinks sinks_;
};

}  // namespace

void EmitInsertions(Builder& builder, const Kernel& kernel, NodeEmitter& nodes,
                    const LoopRange& items) {
  InsertionEmitter(builder, kernel, nodes).Emit(items);
}

}  // namespace frit::cpu
