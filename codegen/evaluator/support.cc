#include "codegen/evaluator/support.h"

#include <algorithm>

#include "runtime/device/thread_pool.h"

namespace frit::ir::eval {

Tensor Allocate(const Type& type) {
  absl::StatusOr<Tensor> tensor = Tensor::Allocate(type.dtype, type.shape);
  if (!tensor.ok()) throw AllocationFailure{tensor.status()};
  return *std::move(tensor);
}

void ForEachRange(ThreadPool* pool, int64_t count, int64_t item_cost,
                  absl::FunctionRef<void(int64_t begin, int64_t end)> work) {
  // Enough work to hide the cost of waking a thread.
  constexpr int64_t kPieceCost = 1 << 16;
  const int64_t step = CeilDiv(kPieceCost, std::max<int64_t>(item_cost, 1));
  const int64_t pieces = CeilDiv(count, step);
  const auto run = [&](int64_t piece) { work(piece * step, std::min(count, (piece + 1) * step)); };
  if (pool != nullptr && pieces > 1) {
    pool->ParallelFor(pieces, run);
  } else {
    for (int64_t piece = 0; piece < pieces; ++piece) run(piece);
  }
}

}  // namespace frit::ir::eval
