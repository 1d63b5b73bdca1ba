#include "codegen/backends/cpu/cpu_target.h"

#include <unistd.h>

#include <set>

#include "absl/strings/str_join.h"
#include "codegen/backends/llvm/target_machine.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/TargetParser/Host.h"
#include "runtime/base/check.h"
#include "runtime/base/status.h"

namespace frit {
namespace {

constexpr const char* kX86Triple = "x86_64-unknown-linux-gnu";
constexpr const char* kArmTriple = "aarch64-unknown-linux-gnu";

// Null if the architecture has no such 64-bit processor.
std::unique_ptr<llvm::MCSubtargetInfo> FindProcessor(const char* triple_name,
                                                     const std::string& processor) {
  const llvm::Triple triple(triple_name);
  const absl::StatusOr<const llvm::Target*> back_end = FindLlvmTarget(triple);
  FRIT_CHECK(back_end.ok());
  // LLVM prints a warning if it is asked for a processor that it does not know.
  std::unique_ptr<llvm::MCSubtargetInfo> info((*back_end)->createMCSubtargetInfo(triple, "", ""));
  if (!info->isCPUStringValid(processor)) return nullptr;
  info.reset((*back_end)->createMCSubtargetInfo(triple, processor, ""));
  if (triple.isX86() && !info->checkFeatures("+64bit")) return nullptr;
  return info;
}

Target Describe(const char* triple, std::string processor, const std::set<std::string>& features) {
  Target target{.triple = triple,
                .processor = std::move(processor),
                .features = absl::StrJoin(features, ",")};
  if (target.triple == kArmTriple) {
    target.vector_registers = 32;
    target.has_fma = true;
    return target;
  }
  target.has_fma = features.contains("+fma");
  if (features.contains("+avx512bw") && features.contains("+avx512vl")) {
    target.vector_bytes = 64;
    target.vector_registers = 32;
    target.l2_bytes = int64_t{1} << 20;
  } else if (features.contains("+avx")) {
    target.vector_bytes = 32;
  }
  return target;
}

Target DescribeHost() {
#if defined(__x86_64__)
  const char* triple = kX86Triple;
  const char* baseline = "x86-64";
#else
  const char* triple = kArmTriple;
  const char* baseline = "generic";
#endif
  std::string processor = llvm::sys::getHostCPUName().str();
  if (FindProcessor(triple, processor) == nullptr) processor = baseline;
  // The absent features count too: a hypervisor may hide some that the processor's name implies.
  std::set<std::string> features;
  for (const auto& feature : llvm::sys::getHostCPUFeatures()) {
    features.insert((feature.getValue() ? "+" : "-") + feature.getKey().str());
  }
  Target target = Describe(triple, std::move(processor), features);
  if (const int64_t bytes = sysconf(_SC_LEVEL1_DCACHE_SIZE); bytes > 0) target.l1_bytes = bytes;
  if (const int64_t bytes = sysconf(_SC_LEVEL2_CACHE_SIZE); bytes > 0) target.l2_bytes = bytes;
  return target;
}

}  // namespace

Target HostCpuTarget() {
  static const Target& host = *new Target(DescribeHost());
  return host;
}

absl::StatusOr<Target> NamedCpuTarget(absl::string_view processor) {
  // LLVM's name for the baseline of AArch64 is also that of an x86-64 processor.
  const bool is_any_arm = processor == "aarch64";
  const std::string name(is_any_arm ? "generic" : processor);
  for (const char* triple : {is_any_arm ? kArmTriple : kX86Triple, kArmTriple}) {
    const std::unique_ptr<llvm::MCSubtargetInfo> info = FindProcessor(triple, name);
    if (info == nullptr) continue;
    std::set<std::string> features;
    for (const llvm::SubtargetFeatureKV& feature : info->getEnabledProcessorFeatures()) {
      features.insert(absl::StrCat("+", feature.Key));
    }
    return Describe(triple, name, features);
  }
  return InvalidArgument("unknown processor '", processor,
                         "': expected LLVM's name for an x86-64 or AArch64 one, such as "
                         "x86-64-v3, skylake-avx512 or neoverse-n1, or aarch64 for any");
}

}  // namespace frit
