#include "codegen/backends/gpu/library_products.h"

#include <algorithm>
#include <utility>

#include "codegen/backends/gpu/launch_block.h"
#include "codegen/backends/gpu/schedule.h"
#include "codegen/kernel/product.h"

namespace frit::gpu {
namespace {

// Below these, the call costs more than a node of a graph does, and better tiles gain little.
constexpr int64_t kLeastLibrarySide = 128;
constexpr double kLeastLibraryTerms = 1 << 28;

class ProductReader {
 public:
  ProductReader(const Kernel& kernel, const PlanStep& step)
      : kernel_(kernel), step_(step), loops_(kernel) {}

  std::optional<LibraryProduct> Read(const Product& product, const KernelNode& store) {
    const KernelNode& lhs = kernel_[product.lhs];
    const KernelNode& rhs = kernel_[product.rhs];
    const KernelNode& stored = kernel_[store.operands[1]];
    const bool only_rounds = stored.kind == KernelNode::Kind::kElementwise &&
                             stored.opcode == ir::Opcode::kConvert &&
                             stored.operands[0] == product.sum && store.dtype == lhs.dtype;
    if ((store.operands[1] != product.sum && !only_rounds) || lhs.dtype != rhs.dtype)
      return std::nullopt;
    const MatrixProduct described{
        .factor_type = lhs.dtype,
        .result_type = store.dtype,
        .rounds_to_tf32 = lhs.dtype == DType::kFloat32 && kernel_.schedule.gpu().tensor_cores,
        .batches = Points(loops_.batches),
        .rows = Points(loops_.rows),
        .columns = Points(loops_.columns),
        .depth = Points(kernel_.row_loops),
        .lhs = FactorOf(lhs, loops_.rows, kernel_.row_loops),
        .rhs = FactorOf(rhs, kernel_.row_loops, loops_.columns)};
    const auto& [is_transposed, pitch, batch_stride] = FactorOf(store, loops_.rows, loops_.columns);
    const int64_t plane = described.rows * described.columns;
    const bool is_dense = !is_transposed && pitch == described.columns &&
                          (described.batches == 1 || batch_stride == plane);
    const bool is_large =
        std::min({described.rows, described.columns, described.depth}) >= kLeastLibrarySide &&
        static_cast<double>(described.batches * plane) * static_cast<double>(described.depth) >=
            kLeastLibraryTerms;
    const LibraryProduct found{described, StartOf(lhs), StartOf(rhs), StartOf(store)};
    return is_plain_ && is_dense && is_large ? std::optional(found) : std::nullopt;
  }

 private:
  int64_t ValueOf(const Number& number) const {
    return number.IsFixed() ? number.value.value() : step_.parameters[number.parameter];
  }

  int64_t Points(std::span<const NodeId> loops) const {
    int64_t points = 1;
    for (const NodeId loop : loops) points *= ValueOf(kernel_[loop].number);
    return points;
  }

  // Along the loops as if they were one, which they must be.
  int64_t StrideOf(const KernelNode& access, std::span<const NodeId> loops) {
    int64_t stride = 0;
    for (const NodeId loop : loops) {
      const Number* own = kernel_.StrideAlong(access.operands[0], loop);
      const int64_t outer = std::exchange(stride, own == nullptr ? -1 : ValueOf(*own));
      is_plain_ = is_plain_ && stride >= 0 &&
                  (loop == loops[0] || outer == stride * ValueOf(kernel_[loop].number));
    }
    return stride;
  }

  MatrixProduct::Factor FactorOf(const KernelNode& access, std::span<const NodeId> down,
                                 std::span<const NodeId> across) {
    const bool is_transposed = StrideOf(access, across) != 1;
    if (is_transposed) std::swap(down, across);
    const MatrixProduct::Factor factor{is_transposed, StrideOf(access, down),
                                       StrideOf(access, loops_.batches)};
    is_plain_ = is_plain_ && access.guard() < 0 && StrideOf(access, across) == 1 &&
                factor.pitch >= Points(across) &&
                (factor.pitch | factor.batch_stride) * ByteWidth(access.dtype) % kChunkBytes == 0;
    return factor;
  }

  BufferRef StartOf(const KernelNode& access) {
    BufferRef start = step_.buffers[access.buffer];
    start.offset += ValueOf(kernel_[access.operands[0]].number) * ByteWidth(access.dtype);
    is_plain_ = is_plain_ && start.offset % kChunkBytes == 0;
    return start;
  }

  const Kernel& kernel_;
  const PlanStep& step_;
  const ProductLoops loops_;
  bool is_plain_ = true;
};

}  // namespace

std::optional<LibraryProduct> FindLibraryProduct(const Kernel& kernel, const PlanStep& step) {
  const Kernel& member = Members(kernel)[step.member];
  if (member.schedule.style != Schedule::Style::kProduct) return std::nullopt;
  const std::optional<Product> product = FindProduct(member);
  const std::vector<NodeId> sinks = member.Sinks();
  if (!product || sinks.size() != 1 || !member[sinks[0]].IsAccess()) return std::nullopt;
  return ProductReader(member, step).Read(*product, member[sinks[0]]);
}

}  // namespace frit::gpu
