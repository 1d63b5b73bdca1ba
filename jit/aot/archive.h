#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "codegen/compile.h"

namespace frit {
class ThreadPool;
}

namespace frit::aot {

// A static library that defines `prefix` followed by _data and _kernels, for an Instance, and by
// _samples. Those are a member of their own, so a program that does not use them does not hold
// them.
absl::StatusOr<std::string> CompileArchive(const Program& program, absl::string_view data,
                                           absl::string_view samples, const std::string& prefix,
                                           const Target& target, ThreadPool& pool,
                                           const DumpSink& dump = {});

}  // namespace frit::aot
