#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "codegen/executable/backend.h"

namespace frit {

// All that a kernel's machine code depends on, but for the compiler, as bytes. It has no names,
// weights or sizes that are passed at run time.
std::string KernelSource(const Kernel& kernel, const Target& target);

// The key of the code that this build makes from `source`.
std::string KernelKey(absl::string_view source);

// What Backend::Compile gives, for whichever machine the source names, and a description of both.
struct CompiledSource {
  Target target;
  std::string kernel_text;
  std::string code;
};
// The source must be of this build. The emitters trust it, so a forged one can crash the process.
absl::StatusOr<CompiledSource> CompileSource(absl::string_view source, const DumpSink& dump = {});

// For people: a line for each thing that planning or code generation knows of the machine.
std::string DescribeMachine(const Target& target);

}  // namespace frit
