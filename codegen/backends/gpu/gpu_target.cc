#include "codegen/backends/gpu/gpu_target.h"

#include <string>
#include <vector>

#include "absl/strings/str_join.h"
#include "runtime/base/status.h"

namespace frit {
namespace {

struct Architecture {
  int compute_capability;
  // The oldest that has the architecture and all that Frit emits, so that old drivers can read it.
  int ptx_version;
  int l2_mebibytes;      // Of a typical card.
  int shared_kibibytes;  // That a block may ask for.

  std::string name() const { return absl::StrCat("sm_", compute_capability); }
};

constexpr Architecture kArchitectures[] = {
    {80, 78, 40, 163}, {86, 78, 6, 99},     {87, 78, 4, 163},    {89, 78, 48, 99},
    {90, 78, 50, 227}, {100, 86, 126, 227}, {103, 88, 126, 227}, {110, 90, 32, 227},
    {120, 87, 64, 99}, {121, 88, 24, 99}};

Target Describe(const Architecture& architecture) {
  return {.kind = DeviceKind::kGpu,
          .triple = "nvptx64-nvidia-cuda",
          .processor = architecture.name(),
          .features = absl::StrCat("+ptx", architecture.ptx_version),
          .vector_bytes = 16,
          .vector_registers = 255 / 4,
          .has_fma = true,
          .l1_bytes = int64_t{architecture.shared_kibibytes} << 10,
          .l2_bytes = int64_t{architecture.l2_mebibytes} << 20};
}

}  // namespace

absl::StatusOr<Target> NamedGpuTarget(absl::string_view architecture) {
  std::vector<std::string> names;
  for (const Architecture& known : kArchitectures) {
    if (known.name() == architecture) return Describe(known);
    names.push_back(known.name());
  }
  return InvalidArgument("unknown GPU architecture '", architecture, "': expected one of ",
                         absl::StrJoin(names, ", "));
}

absl::StatusOr<Target> GpuTargetFor(int compute_capability) {
  const Architecture* latest = nullptr;
  for (const Architecture& known : kArchitectures) {
    if (known.compute_capability <= compute_capability) latest = &known;
  }
  if (latest != nullptr) return Describe(*latest);
  return Unavailable("the GPU has compute capability ", compute_capability / 10, ".",
                     compute_capability % 10, ", and Frit needs 8.0 (Ampere) or later");
}

}  // namespace frit
