#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "codegen/ir/ir.h"

// Compares another way of running a function with the evaluator.
namespace frit::ir {

using Runner = std::function<absl::StatusOr<std::vector<Tensor>>(
    const Function& function, std::span<const Tensor> arguments)>;

// Runs `pass` on a copy, verifies the result, and evaluates it.
Runner AfterPass(std::function<void(Function&)> pass);

// What differs, or nothing. Errors must have the same code, and integers must be equal. A float's
// allowance is measured: it is a multiple of how far the element moves when the evaluator's
// arithmetic is disturbed by a few units in the last place. So a copy must be exact, while a sum
// that cancels gets the room that it needs.
std::string FindDisagreement(const Function& function, std::span<const Tensor> arguments,
                             const Runner& runner);

// Shrinks a function on which FindDisagreement finds something, and describes what is left.
std::string ShrinkDisagreement(const Function& function, std::vector<Tensor> arguments,
                               const Runner& runner);

// Fails the current test, with a shrunk function, if `runner` disagrees on any of `count` random
// functions, or on those that the environment asks for (see fuzz_options.h).
void ExpectAgreementOnRandomFunctions(int count, const Runner& runner);

}  // namespace frit::ir
