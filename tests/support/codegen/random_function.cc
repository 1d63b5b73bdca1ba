#include "tests/support/codegen/random_function.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "codegen/analysis/patterns.h"
#include "codegen/ir/opcode_rules.h"
#include "codegen/ir/rewrite.h"
#include "tests/support/codegen/function_sampler.h"

// Each step builds on `x`, or returns Value() if it does not suit it. Random choices are made in
// statements of their own, because the order in which arguments are evaluated is unspecified.
namespace frit::ir {
namespace {

using Sampler = FunctionSampler;

Opcode OpcodeBetween(Sampler& s, Opcode first, Opcode last) {
  return static_cast<Opcode>(s.Between(static_cast<int>(first), static_cast<int>(last)));
}

// A reduction of `terms` elements. A long product of floats would overflow in some orders only.
Opcode Combiner(Sampler& s, DType dtype, int64_t terms) {
  if (dtype == DType::kBool || (IsInteger(dtype) && s.OneIn(4)))
    return s.Among({Opcode::kAnd, Opcode::kOr});
  if (s.OneIn(8) && (IsInteger(dtype) || terms <= 8)) return Opcode::kMul;
  return s.Among({Opcode::kAdd, Opcode::kAdd, Opcode::kAdd, Opcode::kMax, Opcode::kMin});
}

Value AsFloat(Sampler& s, Value x) { return IsFloat(x.dtype()) ? x : Convert(x, s.FloatDType()); }

Value Unary(Sampler& s, Value x) {
  const Opcode opcode = OpcodeBetween(s, Opcode::kNeg, Opcode::kTan);
  if (!AcceptsDType(opcode, x.dtype())) return {};
  if (opcode >= Opcode::kFloor && opcode <= Opcode::kRound && !s.IsExact(x)) return {};
  const bool needs_positive = opcode == Opcode::kSqrt || opcode == Opcode::kRsqrt ||
                              opcode == Opcode::kLog || opcode == Opcode::kLog1p;
  if (needs_positive && !s.OneIn(5)) x = Abs(x) + 0.25;
  return Elementwise(opcode, {x});
}

Value Binary(Sampler& s, Value x) {
  const Opcode opcode = s.OneIn(2) ? OpcodeBetween(s, Opcode::kAdd, Opcode::kMul)
                                   : OpcodeBetween(s, Opcode::kAdd, Opcode::kLe);
  const bool jumps = IsComparison(opcode) || (opcode >= Opcode::kRem && opcode <= Opcode::kAtan2);
  if (!AcceptsDType(opcode, x.dtype()) || (jumps && !s.IsExact(x))) return {};
  Value y = jumps ? s.Exact(x.type()) : s.Any(x.type());
  if (s.OneIn(3)) std::swap(x, y);
  return Elementwise(opcode, {x, y});
}

Value Ternary(Sampler& s, Value x) {
  const Value y = s.Any(x.type());
  if (IsFloat(x.dtype()) && s.OneIn(2)) {
    const Value z = s.Any(x.type());
    return s.OneIn(4) ? Elementwise(Opcode::kFma, {x, y, z}) : s.OneIn(2) ? x * y + z : z - x * y;
  }
  if (s.IsExact(x) && x.dtype() != DType::kBool && s.OneIn(2))
    return Select(Lt(x, s.Exact(x.type())), y, x);
  return Select(s.Any({DType::kBool, x.shape()}), x, y);
}

Value Cast(Sampler& s, Value x) {
  const DType dtype = s.AnyDType();
  if (ByteWidth(dtype) == ByteWidth(x.dtype()) && IsInteger(dtype) && x.dtype() != DType::kBool &&
      s.OneIn(2)) {
    if (IsInteger(x.dtype())) return Bitcast(x, dtype);
    // A computed NaN or zero may have either sign, so only given bits are looked at.
    const Value bits = Bitcast(s.Fresh(x.type()), dtype);
    return s.OneIn(2) ? bits : x + Bitcast(bits & -2.0, x.dtype());
  }
  return IsFloat(dtype) || s.IsExact(x) ? Convert(x, dtype) : Value();
}

Value Source(Sampler& s, Value x) {
  if (x.rank() > 0 && x.dtype() != DType::kBool && s.OneIn(2))
    return x + Iota(s.function(), x.type(), s.Axis(x));
  const DType dtype = s.AnyDType();
  return s.Fresh({dtype, s.AnyShape(static_cast<int>(s.Between(0, 4)))});
}

Value AddAxis(Sampler& s, Value x) {
  if (x.rank() >= 5) return {};
  const int64_t axis = s.Between(0, x.rank());
  Shape shape = x.shape();
  shape.insert(shape.begin() + axis, s.AnyExtent(s.budget() / std::max<int64_t>(x.size(), 1)));
  Dims axes = AxisRange(0, x.rank() + 1);
  axes.erase(axes.begin() + axis);
  return Broadcast(x, shape, axes);
}

Value Regroup(Sampler& s, Value x) {
  if (x.rank() == 0 || x.size() == 0) return {};
  Shape shape = x.shape();
  for (int64_t edits = s.Between(1, 2); edits > 0; --edits) {
    const int64_t axis = s.Between(0, std::ssize(shape) - 1);
    if (axis > 0 && (shape.size() >= 5 || s.OneIn(2))) {
      shape[axis - 1] *= shape[axis];
      shape.erase(shape.begin() + axis);
    } else {
      int64_t factor = s.Between(1, std::min<int64_t>(shape[axis], 40));
      while (shape[axis] % factor != 0) --factor;
      shape[axis] /= factor;
      shape.insert(shape.begin() + axis + s.Between(0, 1), factor);
    }
  }
  return Reshape(x, shape);
}

Value Permute(Sampler& s, Value x) {
  Dims axes = AxisRange(0, x.rank());
  s.Shuffle(axes);
  return Transpose(x, axes);
}

Value Cut(Sampler& s, Value x) {
  for (const int64_t axis : s.SomeAxes(x.rank())) {
    if (x.dim(axis) == 0) continue;
    const int64_t stride = s.Among({1, 1, 1, 1, 2, 3, -1, -2});
    const int64_t most = CeilDiv(x.dim(axis), std::abs(stride));
    const int64_t size =
        s.OneIn(2) ? std::max<int64_t>(most - s.Between(0, 2), 1) : s.Between(1, most);
    const int64_t reach = (size - 1) * std::abs(stride);
    const int64_t lowest = s.Between(0, x.dim(axis) - 1 - reach);
    x = SliceAxis(x, static_cast<int>(axis), stride > 0 ? lowest : lowest + reach, size, stride);
  }
  return x;
}

Value Surround(Sampler& s, Value x) {
  PadAttrs pad{Dims(x.rank(), 0), Dims(x.rank(), 0), Dims(x.rank(), 0)};
  for (const int64_t axis : s.SomeAxes(x.rank())) {
    pad.low[axis] = s.Between(0, 2);
    pad.high[axis] = s.Between(0, 3);
    pad.interior[axis] = s.OneIn(6) ? s.Between(1, 2) : 0;
  }
  return Pad(x, s.Any({x.dtype(), {}}), pad.low, pad.high, pad.interior);
}

Value Join(Sampler& s, Value x) {
  if (x.rank() == 0) return {};
  const int axis = s.Axis(x);
  std::vector<Value> pieces = {x};
  if (s.OneIn(4)) {
    const int64_t cut = s.Between(0, x.dim(axis));
    pieces = {SliceAxis(x, axis, 0, cut), SliceAxis(x, axis, cut, x.dim(axis) - cut)};
  }
  for (int64_t count = s.Between(1, 3); count > 0; --count) {
    Type type = x.type();
    if (s.OneIn(2)) type.shape[axis] = s.AnyExtent(x.dim(axis) + 2);
    pieces.push_back(s.Any(type));
  }
  s.Shuffle(pieces);
  return Concat(pieces, axis);
}

Value DynamicBox(Sampler& s, Value x) {
  Shape sizes = x.shape();
  std::vector<Value> starts;
  for (auto& size : sizes) {
    starts.push_back(s.Indices({}, size));
    if (size > 0 && s.OneIn(2)) size = s.Between(1, size);
  }
  return s.OneIn(2) ? DynamicSlice(x, starts, sizes)
                    : DynamicUpdateSlice(x, s.Any({x.dtype(), sizes}), starts);
}

Value SlidingWindows(Sampler& s, Value x) {
  if (x.size() == 0) return {};
  const int64_t taps = s.Between(1, std::min<int64_t>(x.size(), 5));
  const int64_t stride = s.Between((taps + 1) / 2, taps + 1);
  return Restride(x, {((x.size() - taps) / stride) + 1, taps}, {stride, 1});
}

Value Lookup(Sampler& s, Value x) {
  if (x.rank() == 0 || x.size() == 0) return {};
  const int axis = s.Axis(x);
  const int batch_axes = s.OneIn(3) ? static_cast<int>(s.Between(0, axis)) : 0;
  Shape shape(x.shape().begin(), x.shape().begin() + batch_axes);
  for (int64_t count = s.Between(0, 2); count > 0; --count)
    shape.push_back(s.AnyExtent(count == 1 ? x.dim(axis) + 2 : Extent(3)));
  return Gather(x, s.Indices(shape, x.dim(axis)), axis, batch_axes);
}

Value UpdateRows(Sampler& s, Value x) {
  if (x.rank() == 0) return {};
  Type updates = x.type();
  updates.shape[0] = s.AnyExtent(x.dim(0) + 3);
  const Opcode combine =
      s.Among({Opcode::kCopy, Opcode::kAdd, Opcode::kAdd, Opcode::kSub, Opcode::kMul, Opcode::kDiv,
               Opcode::kMin, Opcode::kMax, Opcode::kOr});
  if (combine != Opcode::kCopy && !AcceptsDType(combine, x.dtype())) return {};
  const Value indices = s.Indices({updates.shape[0]}, x.dim(0));
  return Scatter(x, indices, s.Any(updates), combine);
}

Value Summarize(Sampler& s, Value x) {
  if (x.rank() == 0) return {};
  const Dims axes = s.OneIn(2) ? s.SomeAxes(x.rank()) : Dims{s.Among({0, x.rank() - 1})};
  int64_t terms = 1;
  for (const int64_t axis : axes) terms *= x.dim(axis);
  const Opcode combine = Combiner(s, x.dtype(), terms);
  const Value reduced = Reduce(combine, x, axes, s.Among({kDropDims, kKeepDims}));
  if (reduced.rank() < x.rank() || s.OneIn(3)) return reduced;
  s.Keep(reduced);
  return x.dtype() == DType::kBool ? x ^ reduced : x - reduced;
}

void AddWindowAxis(Sampler& s, int64_t extent, Window& window) {
  const int64_t size = s.OneIn(20) ? s.Between(1, std::min<int64_t>(extent + 1, 20))
                                   : s.Among({1, 2, 3, 3, 3, 4, 5});
  const int64_t dilation = s.OneIn(6) ? s.Between(2, 3) : 1;
  const int64_t reach = (size - 1) * dilation;
  const bool same = s.OneIn(2) || reach >= extent;
  window.sizes.push_back(size);
  window.dilations.push_back(dilation);
  window.strides.push_back(s.Among({1, 1, 1, 1, 2, 2, 2, 3, 5}));
  window.low.push_back(same ? reach / 2 : s.Among({0, 0, 0, 1, 3}));
  window.high.push_back(same ? reach - reach / 2 : s.Among({0, 0, 0, 1, 3}));
}

Value Pool(Sampler& s, Value x) {
  Window window;
  const bool like_image = s.OneIn(2);
  for (int axis = 0; axis < x.rank(); ++axis) {
    const bool slides = like_image ? axis > 0 && axis + 1 < x.rank() : s.OneIn(2);
    if (slides && NumElements(window.sizes) < 20) {
      AddWindowAxis(s, x.dim(axis), window);
    } else {
      for (Extents* steps : {&window.sizes, &window.strides, &window.dilations})
        steps->push_back(1);
      for (Extents* padding : {&window.low, &window.high}) padding->push_back(0);
    }
  }
  if (s.OneIn(3) && x.dtype() != DType::kBool && s.IsExact(x))
    return WindowWinner(s.Among({Opcode::kLt, Opcode::kLe}), x, window);
  return ReduceWindow(Combiner(s, x.dtype(), NumElements(window.sizes)), x, window);
}

Value AlongAxis(Sampler& s, Value x) {
  if (x.rank() == 0) return Copy(x);
  const int axis = s.Axis(x);
  if (s.OneIn(2)) return Scan(Combiner(s, x.dtype(), x.dim(axis)), x, axis);
  if (!s.IsExact(x)) return Copy(x);
  const bool selects = axis == x.rank() - 1 && x.dtype() != DType::kBool && x.dim(axis) % 2 == 1;
  return selects ? Largest(x, (x.dim(axis) + 2) / 3) : ArgSort(x, axis);
}

// Any einsum of `x` and another operand.
Value Contract(Sampler& s, Value x) {
  if (x.dtype() == DType::kBool) return {};
  struct Label {
    int64_t extent;
    int lhs_axis;
    bool in_rhs;
  };
  std::vector<Label> kept;
  std::vector<Label> summed;
  const bool plain = s.OneIn(2);
  int64_t rows = 1;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const bool sums = plain ? axis + 1 == x.rank() : s.OneIn(3);
    (sums ? summed : kept).push_back({x.dim(axis), axis, sums || (!plain && s.OneIn(3))});
    rows *= sums ? 1 : std::max<int64_t>(x.dim(axis), 1);
  }
  if (!s.OneIn(8))
    kept.push_back({s.AnyExtent(std::min<int64_t>(2 * s.budget() / rows, 200)), -1, true});
  if (!plain && s.OneIn(4)) kept.push_back({s.AnyExtent(3), -1, true});
  if (!plain && s.OneIn(2)) s.Shuffle(kept);
  const auto rank = static_cast<int>(kept.size());
  kept.insert(kept.end(), summed.begin(), summed.end());
  DotAttrs dot{.lhs = Dims(x.rank())};
  for (int label = 0; label < std::ssize(kept); ++label) {
    if (kept[label].lhs_axis >= 0) dot.lhs[kept[label].lhs_axis] = label;
    if (kept[label].in_rhs) dot.rhs.push_back(label);
  }
  s.Shuffle(dot.rhs);
  Type type{x.dtype()};
  for (const int64_t label : dot.rhs) type.shape.push_back(kept[label].extent);
  if (type.size() > 16 * s.budget()) return {};
  const Value y = s.OneIn(3) ? s.Any(type) : s.Fresh(type);
  return Convert(s.OneIn(5) ? Dot(y, x, dot.rhs, dot.lhs, rank) : Dot(x, y, dot.lhs, dot.rhs, rank),
                 x.dtype());
}

Value Convolve(Sampler& s, Value x) {
  if (x.rank() < 3 || x.rank() > 5) x = s.Fresh({x.dtype(), s.AnyShape(4)});
  if (x.dtype() == DType::kBool || x.dim(-1) == 0 || x.size() > 20000) return {};
  if (s.OneIn(6)) {
    Dims amounts(x.rank(), 1);
    amounts.front() = amounts.back() = 0;
    x = Pad(x, 0.0, amounts, amounts);
  }
  ConvAttrs conv;
  for (int axis = 1; axis + 1 < x.rank(); ++axis) AddWindowAxis(s, x.dim(axis), conv.window);
  conv.groups = s.OneIn(4) ? x.dim(-1) : Extent(s.OneIn(4) ? s.Between(2, 4) : 1);
  while (x.dim(-1) % conv.groups != 0) --conv.groups;
  Shape filter = conv.window.sizes;
  filter.push_back(x.dim(-1) / conv.groups);
  filter.push_back(conv.groups *
                   (conv.groups == x.dim(-1) ? s.Among({1, 1, 2}) : s.AnyExtent(40 / conv.groups)));
  if (NumElements(filter) > 30000) return {};
  const Value weights = s.Fresh({x.dtype(), filter});
  const Value y = Convert(Conv(x, weights, conv), x.dtype());
  if (!s.OneIn(3)) return y;
  const Value gradient = s.OneIn(2) ? y : s.Fresh(y.type());
  return Convert(s.OneIn(2) ? ConvInputGrad(gradient, weights, x.shape(), conv)
                            : ConvFilterGrad(x, gradient, filter, conv),
                 x.dtype());
}

Value PerChannel(Sampler& s, Value x) { return s.Fresh({x.dtype(), {x.dim(-1)}}); }

// A product with the scale, bias, residual and activation that back ends fuse into it.
Value Layer(Sampler& s, Value x) {
  x = AsFloat(s, x);
  x = s.OneIn(2) ? Contract(s, x) : Convolve(s, x);
  if (!x || x.rank() == 0) return x;
  if (s.OneIn(4)) s.Keep(x);
  if (s.OneIn(2)) x = x * PerChannel(s, x);
  x = x + PerChannel(s, x);
  if (s.OneIn(3)) x = x + s.Any(x.type());
  return s.OneIn(2) ? Max(x, 0.0) : s.OneIn(2) ? Tanh(x) : x;
}

// Layers with the channel counts of real models, which reach the back ends' blocking and their
// special kernels.
Value WideLayer(Sampler& s, Value x) {
  if (!s.OneIn(3)) return {};
  const DType dtype = IsFloat(x.dtype()) ? x.dtype() : s.FloatDType();
  const int64_t channels = s.Among({3, 16, 24, 32, 48, 64, 100, 128});
  const int64_t features = s.Among({1, 10, 16, 32, 48, 64, 100, 128});
  if (s.OneIn(2)) {
    const int64_t depth = channels * s.Among({1, 3, 11});
    const Value input = s.Fresh({dtype, {s.Among({1, 2, 7, 50, 131}), depth}});
    const int64_t width = features * s.Among({1, 1, 5});
    const Value weights = Parameter(s.function(), {dtype, {depth, width}}, /*stable=*/!s.OneIn(3));
    x = Dot(input, weights, {0, 2}, {2, 1}, 2);
  } else {
    const Value input =
        s.Fresh({dtype, {s.Between(1, 2), s.Between(4, 20), s.Between(4, 20), channels}});
    const int64_t size = s.Among({1, 3, 3, 3, 5});
    const Dims padding(2, s.Among({int64_t{0}, size / 2, size / 2}));
    const ConvAttrs conv{{.strides = Dims(2, s.Among({1, 1, 2})), .low = padding, .high = padding},
                         s.OneIn(4) ? channels : 1};
    const Shape filter = {size, size, channels / conv.groups,
                          conv.groups > 1 ? channels : features};
    x = Conv(input, Parameter(s.function(), {dtype, filter}, /*stable=*/!s.OneIn(3)), conv);
  }
  x = Convert(x, dtype);
  if (s.OneIn(2)) x = x * Parameter(s.function(), {dtype, {x.dim(-1)}}, /*stable=*/true);
  x = Max(x + PerChannel(s, x), -1.0);
  s.function().AddResult(x.get());
  return x;
}

Value Softmax(Sampler& /*unused*/, Value x) {
  if (x.rank() == 0 || !IsFloat(x.dtype())) return {};
  const Value weights = Exp(x - ReduceMax(x, {x.rank() - 1}, kKeepDims));
  return weights / ReduceSum(weights, {x.rank() - 1}, kKeepDims);
}

Value Normalize(Sampler& s, Value x) {
  if (x.rank() == 0 || x.size() == 0) return {};
  x = AsFloat(s, x);
  const Dims axes = x.rank() > 1 && s.OneIn(3) ? AxisRange(0, x.rank() - 1) : Dims{x.rank() - 1};
  const auto mean = [&](Value terms) {
    const Value sum = ReduceSum(terms, axes, kKeepDims);
    const int64_t count = x.size() / sum.size();
    return sum / static_cast<double>(count);
  };
  const Value center = mean(x);
  if (s.OneIn(3)) s.Keep(center);
  const Value deviation = x - center;
  const Value normalized = deviation * Rsqrt(mean(deviation * deviation) + 0.01);
  const Value scaled = normalized * PerChannel(s, x);
  return scaled + PerChannel(s, x);
}

Value Attend(Sampler& s, Value x) {
  if (x.rank() != 3 || x.size() == 0 || x.dim(1) > 70) return {};
  x = AsFloat(s, x);
  int64_t heads = s.Between(1, 4);
  while (x.dim(2) % heads != 0) --heads;
  const auto split = [&](Value v) {
    return Transpose(Reshape(v, {x.dim(0), x.dim(1), heads, x.dim(2) / heads}), {0, 2, 1, 3});
  };
  const Value keys = split(s.Any(x.type()));
  const Value values = split(s.Any(x.type()));
  const Value scores =
      Convert(Dot(split(x), keys, {0, 1, 2, 4}, {0, 1, 3, 4}, 4), x.dtype()) * 0.25;
  const Value weights = Softmax(s, scores + s.Any(scores.type()));
  return Reshape(Transpose(Convert(Dot(weights, values, {0, 1, 2, 4}, {0, 1, 4, 3}, 4), x.dtype()),
                           {0, 2, 1, 3}),
                 x.shape());
}

// The new value of a variable, which may read the old one out of order.
Value UpdateVariable(Sampler& s, Value x) {
  if (x.dtype() == DType::kBool) return {};
  const Value variable = Parameter(s.function(), x.type());
  s.Keep(variable);
  const Value read = s.OneIn(3) ? Reverse(variable, s.SomeAxes(x.rank())) : variable;
  const Value updated = read * 3.0 - x;
  s.function().AddResult(updated.get());
  return s.OneIn(2) ? updated : variable;
}

Value Guard(Sampler& s, Value x) {
  if (!s.IsExact(x) || x.dtype() == DType::kBool) return {};
  const Value condition = s.OneIn(2) ? Eq(x, x) : Ne(x, s.Among({1.25, 11.0, 77.0}));
  const auto code = s.Among({absl::StatusCode::kInvalidArgument, absl::StatusCode::kOutOfRange});
  Check(condition, code, "[{index}] = {1}", {&x, 1});
  return x;
}

// A step's weight is the number of times that it is listed.
constexpr std::array kSteps = {
    Unary,          Unary,      Unary,      Unary,    Binary,    Binary,    Binary,
    Binary,         Binary,     Binary,     Binary,   Ternary,   Ternary,   Cast,
    Cast,           Source,     AddAxis,    AddAxis,  Regroup,   Regroup,   Permute,
    Permute,        Cut,        Cut,        Surround, Join,      Join,      Lookup,
    SlidingWindows, DynamicBox, UpdateRows, Pool,     AlongAxis, Summarize, Summarize,
    Summarize,      Contract,   Convolve,   Layer,    Softmax,   Normalize, Attend,
    UpdateVariable, Guard,      WideLayer,
};

}  // namespace

Function RandomFunction(uint64_t seed) {
  Sampler s(seed);
  Function& function = s.function();
  for (int64_t steps = s.Among({1, 2, 3, 5, 8, 12, 20}); steps > 0;) {
    const Value x = s.Recent();
    const Value value = kSteps[s.Between(0, std::ssize(kSteps) - 1)](s, x);
    if (!value || value.size() > 4 * s.budget() || value.rank() > 6) continue;
    s.Keep(value);
    if (--steps == 0 || s.OneIn(5)) function.AddResult(value.get());
  }
  RemoveDeadCode(function);
  return std::move(function);
}

}  // namespace frit::ir
