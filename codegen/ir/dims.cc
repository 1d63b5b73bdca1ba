#include "codegen/ir/dims.h"

#include "absl/strings/str_join.h"
#include "runtime/tensor/shape_rules.h"

#include <algorithm>
#include <iterator>

namespace frit {

Dims Extents::In(std::span<const int64_t> values) const {
  Dims dims;
  for (const Extent extent : *this) dims.push_back(extent.In(values));
  return dims;
}

std::optional<Extent> CheckedNumElements(std::span<const Extent> shape) {
  // Its divisions would each be a formula, so a trace only bounds the product.
  absl::InlinedVector<int64_t, 6> samples;
  for (const Extent extent : shape) samples.push_back(extent.sample());
  const std::optional<int64_t> count = CheckedProduct<int64_t>(samples);
  if (std::ranges::none_of(shape, &Extent::IsTraced)) return count;
  if (count.value_or(0) == 0) return CheckedProduct(shape);
  Extent product = 1;
  for (const Extent extent : shape) {
    if (extent > 0) product *= extent;
  }
  return product <= kMaxCountedElements ? std::optional(product) : std::nullopt;
}

Extents RowMajorStrides(std::span<const Extent> shape) { return StridesOf<Extents>(shape); }

std::optional<Extents> BroadcastShapes(std::span<const Extent> a, std::span<const Extent> b) {
  return CommonShapeOf<Extents>(a, b);
}

std::string DimsToString(std::span<const Extent> dims) {
  const auto append = [](std::string* out, Extent extent) { out->append(extent.ToString()); };
  return "[" + absl::StrJoin(dims, ",", append) + "]";
}

bool Accepts(const PartialShape& declared, const Extents& shape) {
  return !declared.dims ||
         std::ranges::equal(*declared.dims, shape, [](int64_t expected, Extent actual) {
           return expected == PartialShape::kUnknown || expected == actual;
         });
}

std::optional<Extent> Checked(Arithmetic op, Extent a, Extent b) {
  // Formulas::Evaluate refuses sizes for which one overflows.
  if (int64_t result = 0; Calculate(op, a.sample(), b.sample(), result))
    return Extent::Of(op, a, b);
  a.value();
  b.value();
  return std::nullopt;
}

}  // namespace frit

namespace frit::ir {

Dims AxisRange(int64_t first, int64_t end) {
  Dims axes;
  for (int64_t axis = first; axis < end; ++axis) axes.push_back(axis);
  return axes;
}

Extents SubDims(const Extents& dims, int64_t first, int64_t end) {
  return {dims.begin() + first, dims.begin() + end};
}

Extents SubDims(const Extents& dims, int64_t first) { return {dims.begin() + first, dims.end()}; }

Extents JoinDims(std::initializer_list<Extents> parts) {
  Extents joined;
  for (const Extents& part : parts) joined.insert(joined.end(), part.begin(), part.end());
  return joined;
}

Shape WithoutUnitAxes(const Shape& shape) {
  Shape kept;
  std::ranges::copy_if(shape, std::back_inserter(kept), [](Extent extent) { return extent != 1; });
  return kept;
}

bool AllEqual(const Extents& values, int64_t expected) {
  return std::ranges::all_of(values, [&](Extent value) { return value == expected; });
}

AxisSplit SplitAround(const Shape& shape, int64_t first_axis, int64_t axis_count) {
  const std::span<const Extent> extents = shape;
  return {NumElements(extents.first(first_axis)),
          NumElements(extents.subspan(first_axis, axis_count)),
          NumElements(extents.subspan(first_axis + axis_count))};
}

}  // namespace frit::ir
