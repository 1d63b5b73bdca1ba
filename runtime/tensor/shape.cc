#include "runtime/tensor/shape.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace frit {

std::optional<int64_t> CheckedNumElements(std::span<const int64_t> shape) {
  // Leaves room to multiply by any element's width.
  constexpr int64_t kMaxElements = int64_t{1} << 56;
  int64_t product = 1;
  for (const int64_t extent : shape) {
    if (extent < 0 || extent > kMaxElements / product) return std::nullopt;
    product *= std::max<int64_t>(extent, 1);
  }
  return NumElements(shape);
}

Dims RowMajorStrides(std::span<const int64_t> shape) {
  Dims strides(shape.size(), 1);
  for (size_t axis = shape.size(); axis > 1; --axis) {
    strides[axis - 2] = strides[axis - 1] * shape[axis - 1];
  }
  return strides;
}

std::optional<Shape> BroadcastShapes(std::span<const int64_t> a, std::span<const int64_t> b) {
  if (a.size() < b.size()) std::swap(a, b);
  Shape result(a.begin(), a.end());
  for (size_t i = 0; i < b.size(); ++i) {
    int64_t& extent = result[a.size() - b.size() + i];
    if (extent == 1) {
      extent = b[i];
    } else if (b[i] != 1 && b[i] != extent) {
      return std::nullopt;
    }
  }
  return result;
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
