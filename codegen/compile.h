#pragma once

#include "absl/status/statusor.h"
#include "codegen/plan/program.h"
#include "codegen/target/target.h"

namespace frit {

struct CompileOptions {
  // For a module that may hold an unrolled loop. Updates in place cannot be stopped half way, so
  // with this, a last block that takes long makes new values instead.
  bool stays_stoppable = false;
  bool may_assume = true;  // See ir::Assume.
};

// The compiler's one entry. It depends on nothing but its arguments and the compiler's build, and
// touches no cache. Unimplemented if the target's back end cannot compile the module.
absl::StatusOr<Program> Compile(ir::Module module, const Target& target,
                                const CompileOptions& options = {}, const DumpSink& dump = {});

}  // namespace frit
