#pragma once

#include <vector>

#include "codegen/ir/builder.h"
#include "tests/support/codegen/random.h"

namespace frit::ir {

// The random choices from which RandomFunction's steps are made.
class FunctionSampler : public Random {
 public:
  explicit FunctionSampler(uint64_t seed);

  Function& function() { return function_; }
  // Steps keep their results to about this many elements.
  int64_t budget() const { return budget_; }

  // Offers a value to later steps.
  void Keep(Value value) { kept_.push_back(value); }
  // One of those, most often the latest.
  Value Recent();

  DType AnyDType();
  DType FloatDType();
  DType IndexDType();
  // Most often near a vector width.
  int64_t AnyExtent(int64_t most);
  Shape AnyShape(int rank);
  int Axis(Value x) { return static_cast<int>(Between(0, x.rank() - 1)); }
  Dims SomeAxes(int rank);

  // A new parameter, which may be stable, or a constant.
  Value Fresh(const Type& type);
  // A kept value, a broadcast or a fresh one.
  Value Any(const Type& type);
  // As Any, for operands whose last bit matters.
  Value Exact(const Type& type);
  // Whether every back end must give the same bits.
  bool IsExact(Value value);

  // Integers mostly below `limit`.
  Value Indices(const Shape& shape, int64_t limit);

 private:
  Value SplatConstant(const Type& type);

  Function function_;
  std::vector<Value> kept_;
  std::vector<bool> exact_;
  int64_t budget_;
  DType usual_float_;
};

}  // namespace frit::ir
