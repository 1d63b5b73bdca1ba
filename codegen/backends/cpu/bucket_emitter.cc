#include "codegen/backends/cpu/emitters.h"

namespace frit::cpu {

// A counting sort of each row.
void EmitBuckets(Builder& builder, const Kernel& kernel, NodeEmitter& nodes,
                 const LoopRange& items) {
  constexpr int64_t kBuckets = 256;
  const NodeId place = kernel.Find(KernelNode::Kind::kPlace);
  llvm::Type* integer = builder.getInt64Ty();
  llvm::Value* counters = EmitStackArray(builder, integer, kBuckets);
  // Stores what `next` makes of a bucket's counter, and gives that as it was.
  const auto exchange = [&](llvm::Value* bucket, const auto& next) {
    llvm::Value* address = builder.CreateGEP(integer, counters, bucket);
    llvm::Value* old = builder.CreateLoad(integer, address);
    builder.CreateStore(next(old), address);
    return old;
  };
  const auto count = [&] {
    return exchange(builder.CreateZExt(nodes.Get(kernel[place].operands[0]), integer),
                    [&](llvm::Value* old) { return builder.CreateAdd(old, builder.getInt64(1)); });
  };

  const LoopRange buckets{builder.getInt64(0), builder.getInt64(kBuckets)};
  const Values extents = nodes.Extents(kernel.outer_loops);
  Values row = EmitCoordinates(builder, items.begin, extents);
  EmitLoop(builder, items, row, [&](llvm::Value*) {
    const NodeEmitter::Scope scope(nodes);
    nodes.BindAll(kernel.outer_loops, row);
    EmitLoop(builder, buckets, [&](llvm::Value* bucket) {
      builder.CreateStore(builder.getInt64(0), builder.CreateGEP(integer, counters, bucket));
    });
    Values no_state;
    nodes.EmitNest(kernel.row_loops, no_state, count);
    Values start = {builder.getInt64(0)};
    EmitLoop(builder, buckets, start, [&](llvm::Value* bucket) {
      start[0] =
          builder.CreateAdd(start[0], exchange(bucket, [&](llvm::Value*) { return start[0]; }));
    });
    nodes.EmitNest(kernel.row_loops, no_state, [&] {
      nodes.Bind(place, count());
      nodes.EmitSinks(kernel.Sinks());
    });
    EmitIncrement(builder, row, extents);
  });
}

}  // namespace frit::cpu
