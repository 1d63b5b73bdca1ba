#include "codegen/passes/lattice.h"

#include <algorithm>
#include <numeric>

namespace frit::ir {
namespace {

// A lattice as nested walks through memory, the shortest steps last.
struct Walks {
  struct Walk {
    Extent count;
    Extent step;
  };
  Extent offset = 0;
  absl::InlinedVector<Walk, 4> walks;
};

Walks Flatten(const Lattice& lattice, const Shape& shape) {
  const Extents strides = RowMajorStrides(shape);
  Walks flat;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const Progression& along = lattice[axis];
    flat.offset += along.start * strides[axis];
    if (along.count == 1) continue;
    Walks::Walk walk = {along.count, along.stride * strides[axis]};
    if (!flat.walks.empty() && flat.walks.back().step == walk.count * walk.step) {
      walk.count *= flat.walks.back().count;
      flat.walks.pop_back();
    }
    flat.walks.push_back(walk);
  }
  return flat;
}

}  // namespace

Progression ClippedProgression(Extent first, Extent last, Extent spacing, Extent extent) {
  const Extent stride = Greatest(spacing, 1);
  first += RoundUp(Greatest(-first, 0), stride);
  last = Least(last, extent - 1);
  if (last < first) return {};
  const Extent count = (last - first) / stride + 1;
  return {first, count, count > 1 ? stride : Extent(1)};
}

Progression Hull(const Progression& a, const Progression& b) {
  const Extent spacing = Gcd(Gcd(a.spacing(), b.spacing()), a.start - b.start);
  const Extent last = Greatest(a.last(), b.last());
  return ClippedProgression(Least(a.start, b.start), last, spacing, last + 1);
}

Lattice WholeLattice(const Shape& shape) {
  Lattice lattice;
  for (const Extent extent : shape) lattice.push_back({0, extent});
  return lattice;
}

Shape ShapeOf(const Lattice& lattice) {
  Shape shape;
  for (const Progression& along : lattice) shape.push_back(along.count);
  return shape;
}

std::optional<Lattice> ReshapeLattice(const Lattice& lattice, const Shape& from, const Shape& to) {
  auto [offset, walks] = Flatten(lattice, from);
  Lattice reshaped(to.size());
  Extent unit = 1;
  for (size_t axis = to.size(); axis-- > 0; unit *= to[axis]) {
    const Extent extent = to[axis];
    Progression& along = reshaped[axis] = {offset / unit % extent, 1};
    if (walks.empty() || walks.back().step % (unit * extent) == 0) continue;
    Walks::Walk& walk = walks.back();
    if (walk.step % unit != 0) return std::nullopt;
    along = {along.start, walk.count, walk.step / unit};
    if (along.last() < extent) {
      walks.pop_back();
      continue;
    }
    // The walk goes on into the next axis, and must cover this one alike each time.
    if (extent % along.stride != 0 || along.start >= along.stride) return std::nullopt;
    along.count = extent / along.stride;
    if (walk.count % along.count != 0) return std::nullopt;
    walk = {walk.count / along.count, unit * extent};
  }
  if (!walks.empty()) return std::nullopt;
  return reshaped;
}

Value Extract(Value value, const Lattice& held, const Lattice& wanted) {
  Extents starts;
  Extents strides;
  for (size_t axis = 0; axis < held.size(); ++axis) {
    starts.push_back((wanted[axis].start - held[axis].start) / held[axis].stride);
    strides.push_back(Greatest(wanted[axis].spacing() / held[axis].stride, 1));
  }
  return Slice(value, starts, ShapeOf(wanted), strides);
}

}  // namespace frit::ir
