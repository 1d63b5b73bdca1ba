#include "jit/engine/entries/kernel_source.h"

#include <utility>

#include "codegen/backends/cpu/cpu_compiler.h"
#include "codegen/backends/gpu/gpu_compiler.h"
#include "codegen/kernel/kernel.h"
#include "jit/engine/entries/codec.h"
#include "jit/engine/entries/entry.h"
#include "jit/engine/entries/key.h"
#include "runtime/base/status.h"

namespace frit {
namespace {

struct Source {
  Target target;
  Kernel kernel;
};

// Everything else counts, so a new field can cause a needless miss but never a wrong hit.
void ForgetWhatOnlyPlanningUses(Target& target) {
  target.l1_bytes = target.l2_bytes = 0;
  target.allows_winograd = target.allows_tf32 = target.sums_portably = false;
}

void ForgetWhatOnlyPlanningUses(Kernel& kernel) {
  for (KernelBuffer& buffer : kernel.buffers) buffer.elements = 0;
  for (Kernel& member : kernel.members) ForgetWhatOnlyPlanningUses(member);
}

}  // namespace

std::string KernelSource(const Kernel& kernel, const Target& target) {
  Source source{target, kernel};
  ForgetWhatOnlyPlanningUses(source.target);
  ForgetWhatOnlyPlanningUses(source.kernel);
  return EncodeValue(source);
}

std::string KernelKey(absl::string_view source) {
  return Digest({kKernelEntry, CompilerIdentity(), source});
}

absl::StatusOr<CompiledSource> CompileSource(absl::string_view source, const DumpSink& dump) {
  Source decoded;
  if (!DecodeValue(source, decoded)) return InvalidArgument("a kernel is malformed");
  const auto compile =
      decoded.target.kind == DeviceKind::kGpu ? gpu::CompileKernel : cpu::CompileKernel;
  FRIT_ASSIGN_OR_RETURN(std::string code, compile(decoded.kernel, decoded.target, dump));
  return CompiledSource{std::move(decoded.target), KernelText(decoded.kernel), std::move(code)};
}

std::string DescribeMachine(const Target& target) {
  return absl::StrCat("triple: ", target.triple, "\nprocessor: ", target.processor,
                      "\nfeatures: ", target.features, "\nl1_bytes: ", target.l1_bytes,
                      "\nl2_bytes: ", target.l2_bytes, "\n");
}

}  // namespace frit
