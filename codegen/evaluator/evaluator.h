#pragma once

#include <functional>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "codegen/ir/ir.h"

namespace frit {
class ThreadPool;
}

// Runs IR one instruction at a time, on the host, with no code generation. It runs the ops outside
// clusters, folds constants, and is the oracle for the back ends.
namespace frit::ir {

// Sees each instruction that is computed, with its operands and its value.
using Witness = std::function<void(const Instruction&, std::span<const Tensor>, const Tensor&)>;

// Results may share buffers with arguments and constants. A failed check gives its error, after
// its origin if it has one. `pool` may be null, and does not change the results.
absl::StatusOr<std::vector<Tensor>> Evaluate(const Function& function,
                                             std::span<const Tensor> arguments,
                                             ThreadPool* pool = nullptr,
                                             const Witness& witness = {});

// A check gives an invalid tensor or its error.
absl::StatusOr<Tensor> EvaluateInstruction(const Instruction& instruction,
                                           std::span<const Tensor> operands,
                                           ThreadPool* pool = nullptr);

}  // namespace frit::ir
