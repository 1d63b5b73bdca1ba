#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "codegen/from_stablehlo/lowering/lowering.h"

// The StableHLO front end.
namespace frit::stablehlo {

struct LoweredArtifact {
  // Unimplemented, naming the first op that was declined, if any was.
  absl::Status status() const;

  // Its parameters and results are those of `main`, each in its StoredType. It means nothing
  // unless no op was declined.
  Module module;
  std::vector<Declined> declined;
  std::vector<Tensor> constants;  // The large ones that the artifact holds.
  bool needs_exact_products = false;
};

// `stable` is empty, or says of each argument what ParameterAttrs does.
absl::StatusOr<LoweredArtifact> LowerArtifact(const Artifact& artifact,
                                              const LoweringOptions& options = {},
                                              const std::vector<bool>& stable = {});

}  // namespace frit::stablehlo
