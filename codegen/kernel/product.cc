#include "codegen/kernel/product.h"

#include <algorithm>

namespace frit {

using Kind = KernelNode::Kind;

NodeId BeforeWidening(const Kernel& kernel, NodeId id) {
  const KernelNode& node = kernel[id];
  if (node.kind != Kind::kElementwise || node.opcode != ir::Opcode::kConvert) return id;
  return ByteWidth(kernel[node.operands[0]].dtype) <= 2 && ByteWidth(node.dtype) == 4
             ? node.operands[0]
             : id;
}

std::optional<Product> FindSumOfProducts(const Kernel& kernel) {
  if (kernel.outer_loops.empty()) return std::nullopt;
  const LoopSet row_loops = kernel.RowLoopSet();
  NodeId sum = -1;
  for (NodeId id = 0; id < kernel.size(); ++id) {
    if (kernel[id].IsSink() && (kernel[id].loops & row_loops) != 0) return std::nullopt;
    if (kernel[id].kind != Kind::kReduce) continue;
    if (sum >= 0) return std::nullopt;
    sum = id;
  }
  if (sum < 0 || kernel[sum].opcode != ir::Opcode::kAdd) return std::nullopt;
  const DType dtype = kernel[sum].dtype;
  if (dtype != DType::kFloat32 && dtype != DType::kFloat64 && dtype != DType::kInt32)
    return std::nullopt;
  const KernelNode& term = kernel[kernel[sum].operands[0]];
  if (term.kind != Kind::kElementwise || term.opcode != ir::Opcode::kMul) return std::nullopt;

  const Product product{sum, BeforeWidening(kernel, term.operands[0]),
                        BeforeWidening(kernel, term.operands[1])};
  if (kernel[product.lhs].kind != Kind::kLoad || kernel[product.rhs].kind != Kind::kLoad)
    return std::nullopt;
  return product;
}

std::optional<Product> FindProduct(const Kernel& kernel) {
  std::optional<Product> product = FindSumOfProducts(kernel);
  if (!product) return std::nullopt;
  const auto has_columns = [&](NodeId load) {
    return (kernel[load].loops & LoopBit(kernel.outer_loops.back())) != 0;
  };
  if (has_columns(product->lhs) == has_columns(product->rhs)) return std::nullopt;
  if (has_columns(product->lhs)) std::swap(product->lhs, product->rhs);
  return product;
}

ProductShape ArrangeProduct(Kernel& kernel, const Product& product) {
  return ArrangeProduct(kernel, kernel[product.rhs].loops);
}

ProductShape ArrangeProduct(Kernel& kernel, LoopSet rhs_loops) {
  std::vector<NodeId>& loops = kernel.outer_loops;
  const auto is_batch = [&](NodeId loop) { return (rhs_loops & LoopBit(loop)) != 0; };
  std::ranges::sort(loops.begin(), loops.end() - 1, {},
                    [&](NodeId loop) { return std::pair(!is_batch(loop), loop); });
  const auto first_row = std::partition_point(loops.begin(), loops.end() - 1, is_batch);
  kernel.schedule.style = Schedule::Style::kProduct;
  kernel.schedule.batch_loops = static_cast<int>(first_row - loops.begin());
  return {.batches = kernel.Points({loops.begin(), first_row}),
          .rows = kernel.Points({first_row, loops.end() - 1}),
          .columns = kernel.Turns(loops.back()),
          .depth = kernel.Points(kernel.row_loops)};
}

}  // namespace frit
