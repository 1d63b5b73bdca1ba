#include "codegen/from_stablehlo/lower_artifact.h"
#include "codegen/ir/verifier.h"
#include "runtime/base/status.h"
#include "tests/fuzz/targets.h"
#include "tests/support/codegen/recorded_modules.h"

namespace frit {

absl::Status RunStablehlo(const std::string& bytes) {
  FRIT_ASSIGN_OR_RETURN(const auto artifact, stablehlo::ReadArtifact(bytes));
  FRIT_ASSIGN_OR_RETURN(const stablehlo::LoweredArtifact lowered, LowerArtifact(*artifact));
  FRIT_RETURN_IF_ERROR(lowered.status());
  const absl::Status verdict = Verify(lowered.module.function);
  return verdict.ok() ? verdict : Internal("it lowers to invalid IR: ", verdict.message());
}

std::vector<std::string> StablehloSeeds() {
  std::vector<std::string> seeds;
  for (const auto& [name, module] : RecordedModules()) seeds.push_back(module.artifact->bytes);
  return seeds;
}

}  // namespace frit
