#pragma once

#include <cstdint>

#include "absl/functional/function_ref.h"
#include "codegen/ir/dims.h"
#include "codegen/ir/ir.h"

namespace frit {
class ThreadPool;
}

// What the evaluator's kernels share.
namespace frit::ir::eval {

// Thrown when memory runs out. The evaluator's entry points turn it back into a status.
struct AllocationFailure {
  absl::Status status;
};

// As the IR's, in plain integers for inner loops.
struct AxisSplit {
  AxisSplit(const ir::AxisSplit& split)
      : outer(split.outer), extent(split.extent), inner(split.inner) {}

  int64_t outer;
  int64_t extent;
  int64_t inner;
};

// Uninitialised.
Tensor Allocate(const Type& type);

inline const char* Bytes(const Tensor& tensor) { return static_cast<const char*>(tensor.data()); }
inline char* MutableBytes(Tensor& tensor) { return static_cast<char*>(tensor.mutable_data()); }

// Calls `work(begin, end)` on pieces of [0, count), in parallel if there are several. An item
// costs about as much as touching `item_cost` elements. The pieces do not depend on the pool.
void ForEachRange(ThreadPool* pool, int64_t count, int64_t item_cost,
                  absl::FunctionRef<void(int64_t begin, int64_t end)> work);

}  // namespace frit::ir::eval
