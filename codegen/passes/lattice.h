#pragma once

#include <cstdint>
#include <optional>

#include "absl/container/inlined_vector.h"
#include "codegen/ir/builder.h"

namespace frit::ir {

// Evenly spaced, ascending positions along an axis.
struct Progression {
  Extent start = 0;
  Extent count = 0;
  Extent stride = 1;

  Extent last() const { return start + (count - 1) * stride; }
  // The stride, or 0 for a single position, which any stride describes.
  Extent spacing() const { return count > 1 ? stride : Extent(0); }
  bool operator==(const Progression&) const = default;
};

// The positions from `first` to `last`, `spacing` apart, that an axis of this extent has.
Progression ClippedProgression(Extent first, Extent last, Extent spacing, Extent extent);

// The shortest progression that holds both.
Progression Hull(const Progression& a, const Progression& b);

// Part of an array: a progression for each axis.
using Lattice = absl::InlinedVector<Progression, 4>;

Lattice WholeLattice(const Shape& shape);
Shape ShapeOf(const Lattice& lattice);

// The same elements after a reshape, if they form a lattice there too.
std::optional<Lattice> ReshapeLattice(const Lattice& lattice, const Shape& from, const Shape& to);

// The part `wanted` of an array, from a value that has the larger part `held`.
Value Extract(Value value, const Lattice& held, const Lattice& wanted);

}  // namespace frit::ir
