#include "codegen/passes/lattice.h"

#include <algorithm>
#include <numeric>

namespace frit::ir {
namespace {

// A lattice as nested walks through memory, the shortest steps last.
struct Walks {
  struct Walk {
    int64_t count;
    int64_t step;
  };
  int64_t offset = 0;
  absl::InlinedVector<Walk, 4> walks;
};

Walks Flatten(const Lattice& lattice, const Shape& shape) {
  const Dims strides = RowMajorStrides(shape);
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

Progression ClippedProgression(int64_t first, int64_t last, int64_t spacing, int64_t extent) {
  const int64_t stride = std::max<int64_t>(spacing, 1);
  if (first < 0) first += RoundUp(-first, stride);
  last = std::min(last, extent - 1);
  if (last < first) return {};
  const int64_t count = (last - first) / stride + 1;
  return {first, count, count > 1 ? stride : 1};
}

Progression Hull(const Progression& a, const Progression& b) {
  const int64_t spacing = std::gcd(std::gcd(a.spacing(), b.spacing()), a.start - b.start);
  const int64_t last = std::max(a.last(), b.last());
  return ClippedProgression(std::min(a.start, b.start), last, spacing, last + 1);
}

Lattice WholeLattice(const Shape& shape) {
  Lattice lattice;
  for (const int64_t extent : shape) lattice.push_back({0, extent});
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
  int64_t unit = 1;
  for (size_t axis = to.size(); axis-- > 0; unit *= to[axis]) {
    const int64_t extent = to[axis];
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
  Dims starts;
  Dims strides;
  for (size_t axis = 0; axis < held.size(); ++axis) {
    starts.push_back((wanted[axis].start - held[axis].start) / held[axis].stride);
    strides.push_back(std::max<int64_t>(wanted[axis].spacing() / held[axis].stride, 1));
  }
  return Slice(value, starts, ShapeOf(wanted), strides);
}

}  // namespace frit::ir
