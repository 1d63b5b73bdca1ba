#include "codegen/from_stablehlo/lower_artifact.h"

#include "codegen/from_stablehlo/ops/families.h"
#include "codegen/from_stablehlo/small_loops.h"
#include "codegen/passes/move_batches_last.h"
#include "runtime/base/status.h"

namespace frit::stablehlo {
namespace {

const OpTable& AllOps() {
  static const OpTable* const kTable = [] {
    auto* table = new OpTable;
    for (const auto add :
         {AddArithmetic, AddCalls, AddControlFlow, AddConversions, AddConvolution, AddIndexing,
          AddLogic, AddMovement, AddProducts, AddReductions, AddSolvers, AddSorting, AddWindows}) {
      add(*table);
    }
    return table;
  }();
  return *kTable;
}

// One of a type that Frit lacks is missing, so that the ops which use it are found.
Arrays ParametersOf(const Artifact& artifact, const std::vector<bool>& stable, Function& function) {
  const Definition& main = artifact.Find("main");
  Arrays parameters(main.body().arguments.size());
  for (size_t i = 0; i < parameters.size(); ++i) {
    try {
      const ArrayType type = artifact.tables.TypeAt(main.value_types[main.body().arguments[i]]);
      parameters[i] = FromStored(
          Parameter(function, StoredType(type), !stable.empty() && stable[i]), type.dtype);
    } catch (const TypeError& error) {
      if (error.code() != absl::StatusCode::kUnimplemented) throw;
    }
  }
  return parameters;
}

void AddResults(const Artifact& artifact, const Arrays& results, Module& module) {
  const std::vector<Artifact::Input> inputs = artifact.Inputs();
  const std::vector<ArrayType> outputs = artifact.Outputs();
  for (size_t i = 0; i < results.size(); ++i) {
    Require(results[i].real && ToStored(results[i]).type() == StoredType(outputs[i]), "result ", i,
            " is not of its type");
    module.function.AddResult(ToStored(results[i]).get());
  }
  for (int i = 0; i < std::ssize(inputs); ++i) {
    if (inputs[i].result >= 0) module.updates.push_back({inputs[i].result, i});
  }
}

}  // namespace

absl::Status LoweredArtifact::status() const {
  if (declined.empty()) return absl::OkStatus();
  return Blame(Unimplemented(declined[0].reason), std::make_shared<Origin>(declined[0].origin));
}

absl::StatusOr<LoweredArtifact> LowerArtifact(const Artifact& artifact,
                                              const LoweringOptions& options,
                                              const std::vector<bool>& stable) {
  LoweredArtifact lowered;
  try {
    Function& function = lowered.module.function;
    Lowering lowering(artifact, AllOps(), options, function);
    const Arrays results = lowering.Call("main", ParametersOf(artifact, stable, function));
    lowered.declined = lowering.declined();
    lowered.needs_exact_products = lowering.needs_exact_products();
    lowered.constants = lowering.large_constants();
    for (const Instruction* loop :
         options.has_alternative ? FindSmallLoops(function) : Instructions()) {
      lowered.declined.push_back(
          {*loop->origin, "Frit would not be faster at a loop on small values"});
    }
    if (!lowered.declined.empty()) return lowered;
    AddResults(artifact, results, lowered.module);
    MoveBatchesLast(function);
  } catch (const TypeError& error) {
    return absl::Status(error.code(), error.what());
  }
  return lowered;
}

}  // namespace frit::stablehlo
