#include "jit/engine/cache/stand_in_targets.h"

#include <algorithm>
#include <array>
#include <string>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "codegen/backends/cpu/cpu_target.h"

namespace frit {
namespace {

using Text = absl::string_view;

// Hypervisors often hide these. They serve operating systems, and no kernel has a use for them.
constexpr auto kSystemFeatures = std::to_array<Text>(
    {"cldemote", "clflushopt", "clwb",     "clzero", "enqcmd",    "fsgsbase", "hreset",  "invpcid",
     "kl",       "movdir64b",  "movdiri",  "mwaitx", "pconfig",   "pku",      "ptwrite", "rdpid",
     "rdpru",    "rdrnd",      "rdseed",   "rtm",    "serialize", "sgx",      "shstk",   "tsxldtrk",
     "uintr",    "waitpkg",    "wbnoinvd", "widekl", "xsavec",    "xsaveopt", "xsaves"});

// A machine's list says of each instruction set whether it is there. A named processor's also has
// hints for tuning, which no machine lists.
bool HasInstructionsOf(const Target& machine, const Target& named) {
  const absl::flat_hash_set<Text> listed = absl::StrSplit(machine.features, ',');
  const std::vector<Text> needed = absl::StrSplit(named.features, ',', absl::SkipEmpty());
  return std::ranges::none_of(needed, [&](Text feature) {
    feature.remove_prefix(1);
    return listed.contains(absl::StrCat("-", feature)) &&
           std::ranges::count(kSystemFeatures, feature) == 0;
  });
}

std::string GenericX86Level(const Target& machine) {
  if (machine.vector_bytes == 64) return "x86-64-v4";
  return machine.vector_bytes == 32 ? "x86-64-v3" : "x86-64-v2";
}

}  // namespace

std::vector<Target> StandInTargets(const Target& machine) {
  std::vector<Target> targets;
  if (machine.kind != DeviceKind::kCpu) return targets;
  for (const std::string& processor : {machine.processor, GenericX86Level(machine)}) {
    absl::StatusOr<Target> named = NamedCpuTarget(processor);
    if (!named.ok() || named->triple != machine.triple || named->has_fma != machine.has_fma ||
        named->vector_bytes != machine.vector_bytes || !HasInstructionsOf(machine, *named)) {
      continue;
    }
    named->allows_winograd = machine.allows_winograd;
    named->sums_portably = machine.sums_portably;
    targets.push_back(*std::move(named));
  }
  return targets;
}

}  // namespace frit
