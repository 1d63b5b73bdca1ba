#pragma once

#include <string>

#include "codegen/plan/program.h"
#include "codegen/target/target.h"
#include "jit/aot/capture.h"

namespace frit::aot {

// What an Instance runs, but for the kernels.
struct LibraryData {
  std::string bytes;  // Weights and constants, and a Library that describes them.
  int64_t workspace_bytes = 0;
};

// `program` is the capture's module, compiled for `target`.
LibraryData DescribeLibrary(const Capture& capture, const Program& program, const Target& target);

}  // namespace frit::aot
