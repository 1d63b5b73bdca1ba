#pragma once

#include "absl/status/statusor.h"
#include "codegen/ir/ir.h"

namespace frit::ir {

// Evaluates only what `instruction` depends on. FailedPrecondition if some of that IsGiven. What
// follows from traced elements is traced too, as far as arithmetic on shapes needs that.
absl::StatusOr<ConstantAttrs> Fold(const Instruction& instruction);

// The same, pinned.
absl::StatusOr<Tensor> EvaluateConstant(const Instruction& instruction);

}  // namespace frit::ir
