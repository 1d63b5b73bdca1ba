#pragma once

#include "absl/status/statusor.h"
#include "codegen/passes/quantization.h"
#include "codegen/plan/outline.h"
#include "codegen/target/target.h"

namespace frit {

struct CompileOptions {
  // For a module that may hold an unrolled loop. Updates in place cannot be stopped half way, so
  // with this, a last block that takes long makes new values instead.
  bool stays_stoppable = false;
  bool may_assume = true;  // See ir::Assume.
  Quantization quantization;
};

// The compiler's one entry. It depends on nothing but its arguments and the compiler's build, and
// touches no cache. Unimplemented if the target's back end cannot compile the module.
absl::StatusOr<Program> Compile(ir::Module module, const Target& target,
                                const CompileOptions& options = {}, const DumpSink& dump = {});

// Its two halves. The first takes nearly all the time, and under a Trace it serves a family of
// shapes. The second gives the member whose formulas have these values.
absl::StatusOr<ProgramOutline> MakeOutline(ir::Module module, const Target& target,
                                           const CompileOptions& options = {},
                                           const DumpSink& dump = {});
Program FillIn(const ProgramOutline& outline, std::span<const int64_t> values,
               const Target& target);

}  // namespace frit
