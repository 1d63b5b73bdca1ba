#pragma once

#include <map>
#include <string>
#include <vector>

#include "codegen/from_stablehlo/bytecode/artifact.h"

namespace frit {

// A StableHLO module with stock JAX's answers. tests/jax/programs/record_fixtures.py writes them.
struct RecordedModule {
  // Both in the types that the module declares.
  std::vector<Tensor> Inputs() const;
  std::vector<Tensor> Outputs() const;

  std::unique_ptr<const stablehlo::Artifact> artifact;
  std::vector<Tensor> input_bytes;
  std::vector<Tensor> output_bytes;
};

const std::map<std::string, RecordedModule>& RecordedModules();

// A complex tensor as the IR has it, and any other as it is.
std::vector<Tensor> AsStored(std::vector<Tensor> tensors);

}  // namespace frit
