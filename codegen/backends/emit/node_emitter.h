#pragma once

#include <span>
#include <vector>

#include "codegen/backends/emit/control_flow.h"
#include "codegen/backends/llvm/elementwise.h"
#include "codegen/kernel/kernel.h"

namespace frit {

struct KernelArguments {
  Values buffers;
  Values parameters;  // Each an i64.
  llvm::Value* error_word = nullptr;
};

// Emits a kernel's nodes on demand, each once per scope. A back end writes the loops, binds their
// counters and the reductions' results here, and asks for values and sinks.
//
// Within a vector scope, a node that varies along the vector loop is a vector, and every other
// node stays a scalar.
class NodeEmitter {
  struct State {
    std::vector<llvm::Value*> values;
    NodeId vector_loop = -1;
    int lanes = 1;
    llvm::Value* mask = nullptr;
    NodeId prefetch_loop = -1;
    int prefetch_turns = 0;
  };

 public:
  NodeEmitter(Builder& builder, const Kernel& kernel, const Target& target,
              KernelArguments arguments);

  // Forgets, at its end, what was emitted and bound within it: a loop's body, or a branch.
  class Scope {
   public:
    explicit Scope(NodeEmitter& nodes) : nodes_(nodes), state_(nodes.state_) {}
    ~Scope() { nodes_.state_ = std::move(state_); }
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;

   private:
    NodeEmitter& nodes_;
    State state_;
  };

  void Bind(NodeId id, llvm::Value* value) { state_.values[id] = value; }
  void BindAll(std::span<const NodeId> ids, std::span<llvm::Value* const> values) {
    for (size_t i = 0; i < ids.size(); ++i) Bind(ids[i], values[i]);
  }
  // The loop takes `lanes` values from `first` on. If `mask` is given, only its lanes exist.
  void BindVector(NodeId loop, llvm::Value* first, int lanes, llvm::Value* mask = nullptr);
  // From here to the scope's end, a vector access that leaps along `loop` also fetches what it will
  // touch so many turns later. The hardware foresees only a few streams, and only short steps.
  void PrefetchAlong(NodeId loop, int turns) {
    state_.prefetch_loop = loop;
    state_.prefetch_turns = turns;
  }
  // That fetch alone.
  void PrefetchAhead(const KernelNode& access);
  // The lanes from `first` on that lie below `end`.
  llvm::Value* MaskBelow(llvm::Value* first, llvm::Value* end, int lanes);

  // Runs `body` at each point of `loops`, with their counters bound. See EmitLoop for `state`.
  void EmitNest(std::span<const NodeId> loops, Values& state, llvm::function_ref<void()> body);

  // Emits every value that what is bound allows, so that inner loops do not repeat it.
  void Hoist();
  bool IsKnown(NodeId id) const { return state_.values[id] != nullptr; }
  llvm::Value* Get(NodeId id);
  // With the scope's lanes, even if it does not vary.
  llvm::Value* GetWide(NodeId id);
  // Of a load or store, at the first lane. Where its guard is false, the address of zeros.
  llvm::Value* Address(NodeId access);
  llvm::Value* UnguardedAddress(const KernelNode& access);
  llvm::Value* OrZeros(llvm::Value* guard, llvm::Value* address);
  // All loads come before all stores.
  void EmitSinks(std::span<const NodeId> sinks);

  // For a reduction or scan.
  llvm::Value* Identity(NodeId reduction, int lanes);
  llvm::Value* Combine(NodeId reduction, llvm::Value* a, llvm::Value* b);
  // Takes in the operand's value in this scope.
  llvm::Value* Accumulate(NodeId reduction, llvm::Value* accumulator);
  // `accumulators` are the reductions' and then the scans', whose new values are bound.
  void AccumulateAll(std::span<const NodeId> reductions, std::span<const NodeId> scans,
                     std::span<llvm::Value*> accumulators);
  llvm::Value* CombineLanes(NodeId reduction, llvm::Value* vector);

  llvm::Value* NumberValue(const Number& number) const;
  llvm::Value* Turns(NodeId loop) const { return NumberValue(kernel_[loop].number); }
  Values Extents(std::span<const NodeId> loops) const;
  const Target& target() const { return target_; }
  ElementwiseEmitter& elementwise() { return elementwise_; }
  // How much may be read at an Address whose guard is false.
  void set_zero_bytes(int64_t bytes) { zero_bytes_ = bytes; }

 private:
  bool Varies(NodeId id) const;
  llvm::Value* Emit(const KernelNode& node, bool varies);
  llvm::Value* FromBits(llvm::Value* bits, DType dtype);
  llvm::Value* Term(const KernelNode& index, size_t i, llvm::Type* type);
  llvm::Value* EmitIndex(const KernelNode& index, bool varies);

  // The tail's mask, and the guard if it varies; null if all lanes take part.
  llvm::Value* LaneMask(const KernelNode& access);
  bool IsContiguous(const KernelNode& access) const;
  llvm::Align Alignment(const KernelNode& access) const;
  Values LaneAddresses(const KernelNode& access);
  llvm::Value* UnlessAllMasked(const KernelNode& load, llvm::Value* address);
  llvm::Value* EmitMaskedLoad(NodeId id, llvm::Value* mask);
  llvm::Value* EmitLoad(NodeId id);
  void EmitStore(const KernelNode& store);
  void EmitInterleavedStores(std::span<const NodeId> stores);
  void EmitCheck(const KernelNode& check);

  Builder& builder_;
  const Kernel& kernel_;
  const Target& target_;
  ElementwiseEmitter elementwise_;
  KernelArguments arguments_;
  std::vector<int> depth_;  // Of the innermost loop that each node varies along.
  int64_t zero_bytes_ = 1024;
  llvm::Value* zeros_ = nullptr;
  State state_;
};

}  // namespace frit
