#include <algorithm>

#include "absl/algorithm/container.h"
#include "codegen/evaluator/kernels.h"
#include "codegen/evaluator/matrix_product.h"
#include "codegen/ir/dims.h"

namespace frit::ir::eval {
namespace {

// A dot's labels, by their part in a batch of matrix products.
struct Roles {
  Dims batch;
  Dims rows;
  Dims columns;
  Dims summed;
};

Roles AssignRoles(const DotAttrs& dot, int rank) {
  Roles roles;
  for (const int64_t label : dot.lhs) {
    if (label >= rank) {
      roles.summed.push_back(label);
    } else {
      (absl::c_linear_search(dot.rhs, label) ? roles.batch : roles.rows).push_back(label);
    }
  }
  for (const int64_t label : dot.rhs) {
    if (!absl::c_linear_search(dot.lhs, label)) roles.columns.push_back(label);
  }
  return roles;
}

// `x`, whose axes carry `labels`, with its axes in the order of `wanted`.
Tensor Arranged(const Tensor& x, const Dims& labels, const Dims& wanted, ThreadPool* pool) {
  Dims axes;
  for (const int64_t label : wanted) axes.push_back(absl::c_find(labels, label) - labels.begin());
  return Transposed(x, axes, pool);
}

frit::Shape ExtentsOf(const Dims& labels, const frit::Shape& result) {
  frit::Shape extents;
  for (const int64_t label : labels) extents.push_back(result[label]);
  return extents;
}

template <typename T>
void MultiplyBatches(const MatrixProduct& whole, const Tensor& lhs, const Tensor& rhs, Tensor& out,
                     ThreadPool* pool) {
  // Large enough to repay packing the operands for each tile.
  constexpr int64_t kTile = 256;
  const int64_t m = whole.m;
  const int64_t n = whole.n;
  const int64_t k = whole.k;
  const int64_t row_tiles = CeilDiv(m, kTile);
  const int64_t column_tiles = CeilDiv(n, kTile);
  const int64_t tiles = out.size() / (m * n) * row_tiles * column_tiles;
  const int64_t cost = std::min(m, kTile) * std::min(n, kTile) * k / 4;
  ForEachRange(pool, tiles, cost, [&](int64_t begin, int64_t end) {
    for (int64_t tile = begin; tile < end; ++tile) {
      const int64_t batch = tile / column_tiles / row_tiles;
      const int64_t row = tile / column_tiles % row_tiles * kTile;
      const int64_t column = tile % column_tiles * kTile;
      MatrixProduct part = whole;
      part.m = std::min(kTile, m - row);
      part.n = std::min(kTile, n - column);
      const T* b =
          rhs.elements<T>().data() + batch * k * n + column * (whole.transpose_rhs ? k : 1);
      part.Run<T>({lhs.elements<T>().data() + (batch * m + row) * k, k},
                  {b, whole.transpose_rhs ? k : n},
                  {out.mutable_elements<T>().data() + (batch * m + row) * n + column, n});
    }
  });
}

}  // namespace

Tensor EvaluateDot(const Instruction& op, const Tensor& lhs, const Tensor& rhs, ThreadPool* pool) {
  const auto& dot = op.attrs<DotAttrs>();
  const Roles roles = AssignRoles(dot, op.type.rank());
  MatrixProduct product{.m = NumElements(ExtentsOf(roles.rows, op.type.shape)),
                        .n = NumElements(ExtentsOf(roles.columns, op.type.shape))};
  product.k = lhs.size() / (op.type.size() / product.n);
  product.transpose_rhs = dot.rhs == JoinDims({roles.batch, roles.columns, roles.summed});

  const Tensor a = Arranged(lhs, dot.lhs, JoinDims({roles.batch, roles.rows, roles.summed}), pool);
  const Tensor b =
      product.transpose_rhs
          ? rhs
          : Arranged(rhs, dot.rhs, JoinDims({roles.batch, roles.summed, roles.columns}), pool);
  const Dims labels = JoinDims({roles.batch, roles.rows, roles.columns});
  Tensor out = Allocate({lhs.dtype(), ExtentsOf(labels, op.type.shape)});
  VisitProductType(out.dtype(), [&]<typename T>(std::type_identity<T>) {
    MultiplyBatches<T>(product, a, b, out, pool);
  });
  Dims result_labels = labels;
  absl::c_sort(result_labels);
  return Arranged(out, labels, result_labels, pool);
}

}  // namespace frit::ir::eval
