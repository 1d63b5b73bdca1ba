#include "codegen/evaluator/matrix_product.h"

#define EIGEN_DONT_PARALLELIZE
#include <Eigen/Core>
#include <algorithm>

namespace frit::ir::eval {
namespace {

template <typename T, int kOrder>
using Matrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, kOrder>;
template <typename Stored>
using Strided = Eigen::Map<Stored, Eigen::Unaligned, Eigen::OuterStride<>>;

template <int kRhsOrder, typename T>
void AddEigenProduct(const MatrixProduct& size, MatrixView<const T> lhs, MatrixView<const T> rhs,
                     MatrixView<T> out) {
  using Rows = Matrix<T, Eigen::RowMajor>;
  using Stride = Eigen::OuterStride<>;
  Strided<Rows>(out.data, size.m, size.n, Stride(out.stride)).noalias() +=
      Strided<const Rows>(lhs.data, size.m, size.k, Stride(lhs.stride)) *
      Strided<const Matrix<T, kRhsOrder>>(rhs.data, size.k, size.n, Stride(rhs.stride));
}

template <typename T>
void AddPlainProduct(const MatrixProduct& size, MatrixView<const T> lhs, MatrixView<const T> rhs,
                     MatrixView<T> out) {
  const int64_t k_step = size.transpose_rhs ? 1 : rhs.stride;
  const int64_t n_step = size.transpose_rhs ? rhs.stride : 1;
  for (int64_t i = 0; i < size.m; ++i) {
    for (int64_t p = 0; p < size.k; ++p) {
      const T a = lhs.data[i * lhs.stride + p];
      for (int64_t j = 0; j < size.n; ++j) {
        out.data[i * out.stride + j] += a * rhs.data[p * k_step + j * n_step];
      }
    }
  }
}

}  // namespace

template <typename T>
void MatrixProduct::Run(MatrixView<const T> lhs, MatrixView<const T> rhs, MatrixView<T> out) const {
  if (!accumulate) {
    for (int64_t i = 0; i < m; ++i) std::fill_n(out.data + i * out.stride, n, T{0});
  }
  if constexpr (std::is_integral_v<T>) {
    AddPlainProduct(*this, lhs, rhs, out);
  } else {
    // Eigen sums a vector product in one chain, whose error grows with its length.
    constexpr int64_t kLongestChain = 2048;
    MatrixProduct part = *this;
    for (int64_t done = 0; done < k; done += kLongestChain) {
      part.k = std::min(kLongestChain, k - done);
      const MatrixView<const T> columns{lhs.data + done, lhs.stride};
      if (transpose_rhs) {
        AddEigenProduct<Eigen::ColMajor>(part, columns, {rhs.data + done, rhs.stride}, out);
      } else {
        AddEigenProduct<Eigen::RowMajor>(part, columns, {rhs.data + done * rhs.stride, rhs.stride},
                                         out);
      }
    }
  }
}

template void MatrixProduct::Run(MatrixView<const float>, MatrixView<const float>,
                                 MatrixView<float>) const;
template void MatrixProduct::Run(MatrixView<const double>, MatrixView<const double>,
                                 MatrixView<double>) const;
template void MatrixProduct::Run(MatrixView<const uint64_t>, MatrixView<const uint64_t>,
                                 MatrixView<uint64_t>) const;

}  // namespace frit::ir::eval
