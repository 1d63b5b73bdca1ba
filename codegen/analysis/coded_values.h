#pragma once

#include <optional>

#include "codegen/ir/builder.h"

namespace frit::ir {

// Bytes and 16-bit floats.
bool IsCode(DType dtype);

// A 32-bit value that is `codes * scale + shift`. Each of those two is absent, a scalar, or a
// vector that runs along one axis of the codes.
struct CodedValue {
  Value codes;
  Value scale;
  Value shift;

  bool IsPlain() const { return !scale && !shift; }
  // The same value, of the type `wide`, with its bytes in another integer type.
  CodedValue As(DType dtype, DType wide) const;
};

// Builds them beside `x`, if it was made so. They may vary along `axis`, or if that is -1, not at
// all.
std::optional<CodedValue> FindCodes(Value x, int axis = -1);

// Whether integers were clamped to no more than `bound` in magnitude.
bool IsWithin(Value codes, double bound);

}  // namespace frit::ir
