#pragma once

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "codegen/target/target.h"

namespace frit {

// By NVIDIA's name for an architecture, from "sm_80" up. Its l1_bytes are the shared memory that
// one block may have.
absl::StatusOr<Target> NamedGpuTarget(absl::string_view architecture);

// For a GPU of this compute capability (90 for 9.0). One that is newer than Frit gets the latest
// architecture before it, whose PTX its driver compiles.
absl::StatusOr<Target> GpuTargetFor(int compute_capability);

}  // namespace frit
