#pragma once

#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "codegen/ir/ir.h"

namespace frit {
class Call;
class Session;
}  // namespace frit

namespace frit::aot {

// All that a library is made from, for any processor.
struct Capture {
  // An argument, a result or a variable.
  struct Port {
    std::string name;
    // What it was in one uncompiled run, which fixes its type. A variable's is from before the run.
    Tensor value;
    int parameter = -1;  // Negative for a result, and for an argument that may only have `value`.

    // The rest is for variables.
    int successor = -1;  // Its new value's place among the module's results, if it has one.
    Tensor new_value;
    bool is_hidden = false;  // A random op's counter, which the class does not name.
    bool is_unseeded = false;
  };

  std::vector<Port> arguments;
  std::vector<Port> results;  // The first of the module's.
  std::vector<Port> variables;
  ir::Module module;
};

// Lowers all of `call` for the shapes of `inputs` and the present values of the variables, which it
// leaves as they are.
absl::StatusOr<Capture> CaptureCall(Session& session, const Call& call,
                                    std::span<const Tensor> inputs);

}  // namespace frit::aot
