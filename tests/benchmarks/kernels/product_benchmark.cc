// Matrix products. Names give the batch, if any, then rows x columns x depth.

#include <cstdint>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "tests/benchmarks/kernels/contest.h"
#include "tests/benchmarks/kernels/onednn.h"

namespace frit {
namespace {

enum class Transposed { kNeither, kLeft, kRight };

struct ProductCase {
  const char* kind;
  int64_t rows, columns, depth;
  bool weights = false;  // The right operand is a variable that does not change.
  Transposed transposed = Transposed::kNeither;
  int64_t batch = 1;
};

constexpr ProductCase kCases[] = {
    {"square", 256, 256, 256},
    {"square", 512, 512, 512},
    {"square", 1024, 1024, 1024},
    {"square", 2048, 2048, 2048},
    {"square_weights", 256, 256, 256, true},
    {"square_weights", 1024, 1024, 1024, true},
    {"small", 16, 16, 16},
    {"small", 64, 64, 64},
    {"small", 127, 129, 131},
    {"few_rows", 4, 1024, 1024, true},
    {"few_rows", 32, 3072, 768, true},
    {"few_columns", 4096, 10, 512, true},
    {"shallow", 4096, 256, 16, true},
    {"deep", 64, 64, 16384, false, Transposed::kLeft},
    {"left_transposed", 512, 512, 512, false, Transposed::kLeft},
    {"right_transposed", 512, 512, 512, false, Transposed::kRight},
    {"batched", 128, 64, 128, false, Transposed::kNeither, 12},
    {"batched_transposed", 128, 128, 64, false, Transposed::kRight, 12},
    {"batched", 4, 4, 4, false, Transposed::kNeither, 8192},
    {"vector_matrix_weights", 1, 4096, 4096, true},
    {"vector_matrix", 1, 1024, 1024},
    {"vector_matrix_transposed", 1, 1024, 1024, false, Transposed::kRight},
    {"matrix_vector", 4096, 1, 4096},
};

Tensor Matrices(int64_t batch, int64_t rows, int64_t columns, bool transposed) {
  Shape shape = transposed ? Shape{columns, rows} : Shape{rows, columns};
  if (batch > 1) shape.insert(shape.begin(), batch);
  return UniformTensor(shape);
}

Contest MakeContest(const ProductCase& c) {
  const bool left = c.transposed == Transposed::kLeft, right = c.transposed == Transposed::kRight;
  const Tensor a = Matrices(c.batch, c.rows, c.depth, left);
  const Tensor b = Matrices(c.batch, c.depth, c.columns, right);

  const auto layout = [&](int64_t rows, int64_t columns, bool transposed) {
    using Tag = dnnl::memory::format_tag;
    return OneDnnArray({c.batch, rows, columns}, transposed ? Tag::acb : Tag::abc);
  };
  const OneDnnArgument source{DNNL_ARG_SRC, layout(c.rows, c.depth, left), a};
  const OneDnnArgument weights{DNNL_ARG_WEIGHTS, layout(c.depth, c.columns, right), b};
  const OneDnnArgument result{DNNL_ARG_DST, layout(c.rows, c.columns, false)};
  const dnnl::matmul::primitive_desc primitive(
      {source.layout, c.weights ? OneDnnArray(weights.layout.dims()) : weights.layout,
       result.layout},
      OneDnnEngine());

  return {.graph = absl::Substitute("y = BatchMatMulV2(a, b) {adj_x: $0, adj_y: $1}", left, right),
          .operands = {{"a", a}, {"b", b, c.weights}},
          .flops = 2.0 * c.batch * c.rows * c.columns * c.depth,
          .onednn = OneDnnRival(primitive, {source, weights}, result)};
}

[[maybe_unused]] const bool kRegistered = [] {
  for (const ProductCase& c : kCases) {
    const std::string batch = c.batch > 1 ? absl::StrCat(c.batch, "_of_") : "";
    RegisterContest(absl::StrCat("Gemm/", c.kind, "/", batch, c.rows, "x", c.columns, "x", c.depth),
                    [&c] { return MakeContest(c); });
  }
  return true;
}();

}  // namespace
}  // namespace frit
