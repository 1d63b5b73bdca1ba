#include "codegen/composites/complex_product.h"

#include <algorithm>
#include <array>
#include <optional>

#include "codegen/composites/arrays.h"

namespace frit::ir {
namespace {

// Both parts of each element side by side along `axis`, as they lie in memory if that is the last.
Value Interleaved(Complex z, int axis) {
  Shape shape = z.real.shape();
  shape[axis] *= 2;
  return Reshape(Stack(std::array{z.real, z.imaginary}, axis + 1), shape);
}

Complex PartsAlong(Value x, int axis) {
  const Extent count = x.dim(axis) / 2;
  return {SliceAxis(x, axis, 0, count, 2), SliceAxis(x, axis, 1, count, 2)};
}

struct ComplexFactor {
  Complex value;
  Dims labels;

  Extent size() const { return value.real.size(); }
  bool Has(int64_t label) const { return std::ranges::count(labels, label) > 0; }
  int AxisOf(int64_t label) const {
    return static_cast<int>(std::ranges::find(labels, label) - labels.begin());
  }
};

// A dot of complex factors.
struct ComplexDot {
  std::array<ComplexFactor, 2> factors;
  int rank;

  // A real one, with `own` in the place of the factor at `side`.
  Value With(int side, Value own, Value other) const {
    return Dot(side == 0 ? own : other, side == 0 ? other : own, factors[0].labels,
               factors[1].labels, rank);
  }

  std::optional<Complex> ReadingOnce(int side) const {
    const ComplexFactor& large = factors[side];
    const ComplexFactor& small = factors[1 - side];
    const int64_t last = large.labels.back();
    const bool is_summed = last >= rank;
    if (is_summed != small.Has(last)) return std::nullopt;
    const Value whole = Interleaved(large.value, large.AxisOf(last));
    const auto times = [&](Value x) { return With(side, whole, x); };
    const Complex z = small.value;
    if (is_summed) {
      return Complex{times(Interleaved(Conjugate(z), small.AxisOf(last))),
                     times(Interleaved({z.imaginary, z.real}, small.AxisOf(last)))};
    }
    const auto axis = static_cast<int>(last);
    return PartsAlong(times(z.real), axis) + TurnLeft(PartsAlong(times(z.imaginary), axis));
  }

  std::optional<Complex> WritingOnce() const {
    const int side = factors[1].Has(rank - 1) ? 1 : 0;
    const ComplexFactor& columns = factors[side];
    const ComplexFactor& rows = factors[1 - side];
    const int64_t summed = std::ranges::max(rows.labels);
    if (rows.Has(rank - 1) || summed < rank) return std::nullopt;
    const int axis = columns.AxisOf(rank - 1);
    const Complex for_each_part = {Interleaved(columns.value, axis),
                                   Interleaved(TurnLeft(columns.value), axis)};
    return PartsAlong(With(side, Interleaved(for_each_part, columns.AxisOf(summed)),
                           Interleaved(rows.value, rows.AxisOf(summed))),
                      rank - 1);
  }
};

// From the dots of the real parts and of the imaginary ones.
std::optional<Complex> LopsidedProduct(Value reals, Value imaginaries) {
  constexpr int64_t kLeastRatio = 4;
  const auto& [lhs, rhs] = reals->attrs<DotAttrs>();
  if (lhs.empty() || rhs.empty()) return std::nullopt;
  const ComplexDot dot{{ComplexFactor{{reals.operand(0), imaginaries.operand(0)}, lhs},
                        ComplexFactor{{reals.operand(1), imaginaries.operand(1)}, rhs}},
                       reals.rank()};
  const int side = dot.factors[0].size() < dot.factors[1].size() ? 1 : 0;
  const Extent larger = dot.factors[side].size();
  if (larger > kLeastRatio * Greatest(dot.factors[1 - side].size(), reals.size()))
    return dot.ReadingOnce(side);
  if (larger > 0 && reals.size() > kLeastRatio * larger) return dot.WritingOnce();
  return std::nullopt;
}

}  // namespace

Complex ComplexProduct(Complex a, Complex b, absl::FunctionRef<Value(Value, Value)> product) {
  const Value reals = product(a.real, b.real);
  const Value imaginaries = product(a.imaginary, b.imaginary);
  if (reals.opcode() == Opcode::kDot && imaginaries.opcode() == Opcode::kDot && reals.size() > 0) {
    if (const std::optional<Complex> result = LopsidedProduct(reals, imaginaries)) return *result;
  }
  return {reals - imaginaries, product(a.real, b.imaginary) + product(a.imaginary, b.real)};
}

}  // namespace frit::ir
