#include "runtime/tensor/shape.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "runtime/tensor/shape_rules.h"

namespace frit {

std::optional<int64_t> CheckedNumElements(std::span<const int64_t> shape) {
  return CheckedProduct(shape);
}

Dims RowMajorStrides(std::span<const int64_t> shape) { return StridesOf<Dims>(shape); }

std::optional<Shape> BroadcastShapes(std::span<const int64_t> a, std::span<const int64_t> b) {
  return CommonShapeOf<Shape>(a, b);
}

std::string DimsToString(std::span<const int64_t> dims) {
  return absl::StrCat("[", absl::StrJoin(dims, ","), "]");
}

bool PartialShape::IsFullyKnown() const {
  return dims && std::ranges::find(*dims, kUnknown) == dims->end();
}

bool PartialShape::Accepts(std::span<const int64_t> shape) const {
  return !dims || std::ranges::equal(*dims, shape, [](int64_t declared, int64_t actual) {
    return declared == kUnknown || declared == actual;
  });
}

std::string PartialShape::ToString() const {
  if (!dims) return "<unknown>";
  const auto append = [](std::string* out, int64_t extent) {
    out->append(extent == kUnknown ? "?" : std::to_string(extent));
  };
  return absl::StrCat("[", absl::StrJoin(*dims, ",", append), "]");
}

}  // namespace frit
