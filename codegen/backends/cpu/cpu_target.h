#pragma once

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "codegen/target/target.h"

namespace frit {

Target HostCpuTarget();

// By LLVM's name for an x86-64 or AArch64 processor: "x86-64-v2", "skylake-avx512", "neoverse-n1".
absl::StatusOr<Target> NamedCpuTarget(absl::string_view processor);

}  // namespace frit
