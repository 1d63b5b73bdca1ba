#include "codegen/from_tensorflow/ops/any_layout.h"

#include <algorithm>

#include "codegen/composites/arrays.h"
#include "runtime/base/wire_fields.h"

namespace frit::ops {

std::map<uint32_t, Dims> DimensionNumbers(const OpContext& op) {
  std::map<uint32_t, Dims> numbers;
  for (std::string_view message = op.StringAttr("dimension_numbers"); !message.empty();) {
    std::optional<wire::Field> field = wire::TakeField(message);
    Require(field.has_value(), "dimension_numbers is malformed");
    Dims& values = numbers[field->number];
    if (field->type == wire::Type::kInteger) {
      values.push_back(field->integer);
      continue;
    }
    Require(field->type == wire::Type::kBytes, "dimension_numbers must hold integers");
    while (!field->bytes.empty()) {
      const std::optional<uint64_t> value = wire::TakeInteger(field->bytes);
      Require(value.has_value(), "dimension_numbers is malformed");
      values.push_back(static_cast<int64_t>(*value));
    }
  }
  return numbers;
}

ConvLayout::ConvLayout(const OpContext& op, Fields of_input, Fields of_filter, Fields of_output) {
  const int rank = op.InputOfMinRank(0, 3).rank();
  Require(op.input(1).rank() == rank, "the shapes ", op.input(0).shape(), " and ",
          op.input(1).shape(), " must have one rank");
  std::map<uint32_t, Dims> numbers = DimensionNumbers(op);
  if (numbers.empty()) {
    input = output = JoinDims({Dims{0}, AxisRange(2, rank), Dims{1}});
    filter = JoinDims({AxisRange(2, rank), Dims{1, 0}});
    return;
  }
  const auto one = [&](uint32_t field) {
    return Dims{numbers[field].empty() ? 0 : numbers[field].back()};
  };
  const auto axes = [&](Fields fields) {
    return JoinDims({one(fields.first), Dims(numbers[fields.spatial]), one(fields.last)});
  };
  input = axes(of_input);
  filter = axes(of_filter);
  output = axes(of_output);
  for (const Dims* order : {&input, &filter, &output}) {
    Require(std::ranges::is_permutation(*order, AxisRange(0, rank)),
            "dimension_numbers must name each axis once");
  }
  std::rotate(filter.begin(), filter.begin() + 1, filter.end() - 1);
}

Value ConvLayout::Convolve(Value x, Value weights, Window window, const Extents& gaps,
                           int64_t groups) const {
  const size_t spatial = input.size() - 2;
  for (const Extents* each : std::array<const Extents*, 5>{&window.strides, &window.dilations,
                                                           &window.low, &window.high, &gaps}) {
    Require(each->size() == spatial, "the window must have ", spatial, " axes");
  }
  x = Transpose(x, input);
  Extents interior(input.size(), 0);
  for (size_t axis = 0; axis < spatial; ++axis) {
    RequireSupported(window.low[axis] >= 0 && window.high[axis] >= 0,
                     "padding must not be negative");
    interior[axis + 1] = gaps[axis] - 1;
  }
  const Extents none(input.size(), 0);
  return Conv(Pad(x, 0, none, none, interior), Transpose(weights, filter),
              {std::move(window), groups});
}

Value ConvLayout::Restore(Value result) const {
  Dims back(output.size());
  for (int64_t axis = 0; axis < std::ssize(output); ++axis) back[output[axis]] = axis;
  return Transpose(result, back);
}

}  // namespace frit::ops
