#pragma once

#include <optional>
#include <span>

#include "codegen/kernel/kernel.h"

namespace frit {

// A kernel's one reduction, when that sums products of two loads and only one of them varies
// along the last outer loop: a matrix product or a convolution, with whatever follows it.
struct Product {
  NodeId sum;
  NodeId lhs;  // The same for every column.
  NodeId rhs;
};

std::optional<Product> FindProduct(const Kernel& kernel);
// The same, however the two loads vary. They are in the order of the product's operands.
std::optional<Product> FindSumOfProducts(const Kernel& kernel);

// The narrow value that the node widens to 32 bits, or else the node itself.
NodeId BeforeWidening(const Kernel& kernel, NodeId id);

// Whether a load is widened to be multiplied.
inline bool HasNarrowFactors(const Kernel& kernel, const Product& product) {
  const DType wide = kernel[product.sum].dtype;
  return kernel[product.lhs].dtype != wide || kernel[product.rhs].dtype != wide;
}

struct ProductShape {
  int64_t batches = 1;
  int64_t rows = 1;
  int64_t columns = 1;
  int64_t depth = 1;
};

// Gives the kernel the product style: puts first the outer loops, the last apart, that `rhs` varies
// along. The rest are rows.
ProductShape ArrangeProduct(Kernel& kernel, const Product& product);
ProductShape ArrangeProduct(Kernel& kernel, LoopSet rhs_loops);

// The outer loops of an arranged product. The kernel's row loops are its depth.
struct ProductLoops {
  explicit ProductLoops(const Kernel& kernel)
      : batches(std::span(kernel.outer_loops).first(kernel.schedule.batch_loops)),
        rows(kernel.outer_loops.begin() + kernel.schedule.batch_loops,
             kernel.outer_loops.end() - 1),
        columns(std::span(kernel.outer_loops).last(1)) {}

  std::span<const NodeId> batches;
  std::span<const NodeId> rows;
  std::span<const NodeId> columns;  // Just one.
};

}  // namespace frit
