#include "codegen/from_stablehlo/lowering/op_context.h"

#include "absl/algorithm/container.h"

namespace frit::stablehlo {

OpContext::OpContext(Lowering& lowering, Frame& frame, const Operation& op, const OpRule& rule,
                     Arrays inputs)
    : lowering_(lowering), frame_(frame), op_(op), rule_(rule), inputs_(std::move(inputs)) {
  for (const int result : op.results) {
    result_types_.push_back(
        lowering.artifact().tables.TypeAt(frame.definition.value_types[result]));
  }
}

Arrays OpContext::Lower() {
  if (!rule_.is_linear || absl::c_none_of(inputs_, std::mem_fn(&Array::is_complex))) {
    return rule_.lower(*this);
  }
  const Arrays whole = inputs_;
  const auto lower_part = [&](Value Array::* part) {
    for (size_t i = 0; i < whole.size(); ++i) {
      inputs_[i] = whole[i].is_complex() ? whole[i].*part : whole[i].real;
    }
    return rule_.lower(*this).at(0).real;
  };
  return {Complex{lower_part(&Array::real), lower_part(&Array::imaginary)}};
}

Value OpContext::input(size_t i) const {
  if (array(i).is_complex()) Decline("Frit lacks it for complex numbers");
  return array(i).real;
}

std::vector<Value> OpContext::inputs(size_t first) const {
  std::vector<Value> values;
  for (size_t i = first; i < inputs_.size(); ++i) values.push_back(input(i));
  return values;
}

bool OpContext::HasAttr(absl::string_view name) const {
  return absl::c_linear_search(rule_.attributes, name);
}

Attribute OpContext::attr(absl::string_view name) const {
  FRIT_CHECK(HasAttr(name));
  const auto position = absl::c_find(rule_.attributes, name) - rule_.attributes.begin();
  return lowering_.artifact().PropertyOf(op_, static_cast<int>(position));
}

int OpContext::Axis(absl::string_view name, int rank) const {
  const int64_t axis = attr(name).Integer();
  Require(axis >= 0 && axis < rank, name, " is ", axis, ", but there are ", rank, " axes");
  return static_cast<int>(axis);
}

Dims OpContext::Axes(absl::string_view name, int rank) const {
  const Dims axes = HasAttr(name) ? attr(name).Integers() : Dims();
  for (const int64_t axis : axes) {
    Require(axis >= 0 && axis < rank && absl::c_count(axes, axis) == 1, name, " holds ", axis,
            ", which repeats or is not one of ", rank, " axes");
  }
  return axes;
}

Dims OpContext::PerAxis(absl::string_view name, size_t count, int64_t least) const {
  // Formulas may multiply two such numbers, and add a few products.
  constexpr int64_t kLargest = int64_t{1} << 30;
  const Dims values = attr(name).Integers();
  Require(values.size() == count, name, " has ", values.size(), " numbers, and not ", count);
  for (const int64_t value : values) {
    Require(value >= least, name, " holds ", value, ", which is less than ", least);
    if (value > kLargest || value < -kLargest)
      Decline(name, " holds ", value, ", which is too far");
  }
  return values;
}

Arrays OpContext::Run(size_t region, const Arrays& arguments) const {
  return lowering_.Run(frame_, this->region(region), arguments);
}

Arrays OpContext::Map(size_t region, const Arrays& first, const Arrays& second) const {
  Arrays arguments = first;
  arguments.insert(arguments.end(), second.begin(), second.end());
  Extents shape;
  for (const Array& argument : arguments) {
    const std::optional<Extents> common = BroadcastShapes(shape, argument.shape());
    Require(common.has_value(), "its operands differ in shape");
    shape = *common;
  }
  Arrays results = lowering_.Map(frame_, this->region(region), arguments);
  Require(!results.empty(), "its region gives nothing");
  for (Array& result : results) {
    result = result.Each([&](Value part) { return BroadcastTo(part, shape); });
  }
  return results;
}

void OpContext::DeclineIfLarge(int64_t work, const char* what) const {
  constexpr int64_t kNegligibleWork = 2048;
  if (lowering_.options().has_alternative && work > kNegligibleWork) {
    Decline("Frit would not be faster at ", what);
  }
}

Dims OtherAxes(int rank, std::initializer_list<Dims> lists) {
  Dims others;
  for (int axis = 0; axis < rank; ++axis) {
    const auto has_axis = [&](const Dims& list) { return absl::c_linear_search(list, axis); };
    if (absl::c_none_of(lists, has_axis)) others.push_back(axis);
  }
  return others;
}

Extents Picked(const Extents& values, const Dims& positions) {
  Extents picked;
  for (const int64_t position : positions) picked.push_back(At(values, position, "axis"));
  return picked;
}

Value SortAxes(Value x, const Dims& labels) {
  Require(std::ssize(labels) == x.rank(), "it names ", labels.size(), " axes of ",
          x.type().ToString());
  Dims order = AxisRange(0, x.rank());
  absl::c_sort(order, [&](int64_t a, int64_t b) { return labels[a] < labels[b]; });
  return Transpose(x, order);
}

Value PadOrCrop(Value x, Term fill, const Dims& low, const Dims& high, const Dims& interior) {
  Extents before;
  Extents after;
  Extents starts;
  for (int axis = 0; axis < x.rank(); ++axis) {
    before.push_back(Greatest(low[axis], 0));
    after.push_back(Greatest(high[axis], 0));
    starts.push_back(Greatest(-low[axis], 0));
  }
  const Value padded = Pad(x, fill, before, after, interior);
  Extents sizes = padded.shape();
  for (int axis = 0; axis < x.rank(); ++axis) sizes[axis] += Least(high[axis], 0) - starts[axis];
  return Slice(padded, starts, sizes);
}

}  // namespace frit::stablehlo
