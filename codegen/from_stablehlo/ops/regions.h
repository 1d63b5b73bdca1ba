#pragma once

#include <optional>
#include <string>

#include "codegen/from_stablehlo/lowering/op_context.h"

// Recognises what the regions of reductions, scatters and sorts compute.
namespace frit::stablehlo {

enum class Direction : uint8_t { kEq, kNe, kGe, kGt, kLe, kLt };

struct Comparison {
  Direction direction;
  bool is_total;
};
Comparison ComparisonOf(Attribute direction, Attribute type);

// Null for an argument, and for a value from outside the region.
const Operation* ProducerOf(const Body& region, int value);
// Nothing unless it is a `compare`.
std::optional<Comparison> ComparisonOf(const OpContext& op, const Operation* compare);

// How a value is computed, as in "or(GT(a,c),NE(a,a))", where `letters` name the region's
// arguments. Nothing if that is too long, or reads an argument whose letter is '?'.
std::optional<std::string> Spell(const OpContext& op, const Body& region, int value,
                                 absl::string_view letters);

// For a region of two scalars, the opcode that it applies to them, or `copy` if it gives the
// second. For complex numbers, only one that serves each part.
std::optional<Opcode> CombinerOf(const OpContext& op, size_t region, DType dtype);
// The same, if the IR can reduce with it.
std::optional<Opcode> ReducerOf(const OpContext& op, size_t region, DType dtype);

}  // namespace frit::stablehlo
