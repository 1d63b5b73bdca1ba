#pragma once

#include <span>
#include <vector>

#include "absl/strings/string_view.h"
#include "codegen/from_tensorflow/ops/helpers.h"

// The formulas of TensorFlow's optimisers.
namespace frit::ops {

// A position among the inputs of an op with no lists, or -1.
int FindInput(const OpDef& def, absl::string_view name);

// What an update rule works on. It replaces the values of the variables. A Number is a Value or a
// Complex.
template <typename Number>
struct Update {
  const OpContext& op;
  std::vector<Number> variables;  // The weights, and then the optimiser's slots for them.
  Number gradient;

  bool Has(absl::string_view name) const { return FindInput(*op.node().def, name) >= 0; }
  // A hyperparameter.
  Number operator[](absl::string_view name) const;
  void Descend(Number amount) { variables[0] = variables[0] - amount; }
  // Moves a running average towards `sample`, and returns it.
  Number Average(int slot, Number sample, absl::string_view decay) {
    return variables[slot] = variables[slot] + (sample - variables[slot]) * (1 - (*this)[decay]);
  }
};

struct Optimizer {
  const char* name;
  void (*rule)(Update<Value>&);
  void (*complex_rule)(Update<Complex>&);  // Null if the rule compares numbers.
  int slots;
  // In order. An optimiser has a sparse version if `indices` is among them; the dense one omits it.
  const char* operands;
  const char* flag = nullptr;
};

std::span<const Optimizer> Optimizers();

}  // namespace frit::ops
