#include "codegen/composites/activations.h"

namespace frit::ir {

Value Relu(Value x) { return Max(x, 0); }
Value Relu6(Value x) { return Min(Max(x, 0), 6); }
Value Elu(Value x) { return Select(Lt(x, 0), Expm1(x), x); }
Value LeakyRelu(Value x, float alpha) { return Select(Gt(x, 0), x, x * alpha); }
Value Selu(Value x) { return Select(Lt(x, 0), kSeluNegativeScale * Expm1(x), kSeluScale * x); }

Value Softplus(Value x) { return Max(x, 0) + Log1p(Exp(-Abs(x))); }
Value Softsign(Value x) { return x / (Abs(x) + 1); }

}  // namespace frit::ir
