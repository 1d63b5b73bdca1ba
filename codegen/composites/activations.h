#pragma once

#include "codegen/composites/arrays.h"
#include "codegen/ir/builder.h"

namespace frit::ir {

inline constexpr double kSeluScale = 1.0507009873554804934;
inline constexpr double kSeluNegativeScale = 1.7580993408473768599;

Value Relu(Value x);
Value Relu6(Value x);
Value Elu(Value x);
Value LeakyRelu(Value x, float alpha);
Value Selu(Value x);
Value Softplus(Value x);
Value Softsign(Value x);

// The pieces of a softmax along the last axis.
struct Exponentials {
  // Widened, because a half-precision sum stalls on long rows. Shifting by the row's maximum keeps
  // Exp from overflowing.
  explicit Exponentials(Value logits)
      : classes{logits.rank() - 1},
        shifted(Widen(logits) - ReduceMax(Widen(logits), classes, kKeepDims)),
        weights(Exp(shifted)),
        total(ReduceSum(weights, classes, kKeepDims)) {}

  Value Probabilities() const { return weights * (1 / total); }
  Value Surprisals() const { return Log(total) - shifted; }

  Dims classes;
  Value shifted;
  Value weights;
  Value total;
};

}  // namespace frit::ir
