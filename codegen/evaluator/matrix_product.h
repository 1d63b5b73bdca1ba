#pragma once

#include <cstdint>
#include <type_traits>

#include "runtime/tensor/dtype.h"

namespace frit::ir::eval {

// A row-major matrix whose rows are `stride` elements apart.
template <typename T>
struct MatrixView {
  T* data;
  int64_t stride;
};

// out[m,n] = lhs[m,k] * rhs[k,n], on the calling thread.
struct MatrixProduct {
  int64_t m;
  int64_t n;
  int64_t k;
  bool transpose_rhs = false;  // It is stored as [n,k].
  bool accumulate = false;     // Adds to `out`.

  // Defined for float, double and uint64_t.
  template <typename T>
  void Run(MatrixView<const T> lhs, MatrixView<const T> rhs, MatrixView<T> out) const;
};

// Calls `visit(std::type_identity<T>())` with one of those three types.
template <typename Visitor>
void VisitProductType(DType dtype, const Visitor& visit) {
  if (dtype == DType::kFloat32) return visit(std::type_identity<float>());
  if (dtype == DType::kFloat64) return visit(std::type_identity<double>());
  visit(std::type_identity<uint64_t>());
}

}  // namespace frit::ir::eval
