#include "jit/session/stablehlo_model.h"

#include <filesystem>

#include "codegen/from_stablehlo/lower_artifact.h"
#include "runtime/base/status.h"
#include "runtime/files/file_io.h"

namespace frit {
namespace {

absl::StatusOr<Model> WrapModule(std::string bytes) {
  constexpr int64_t kCallVersion = 9;
  FRIT_ASSIGN_OR_RETURN(const auto artifact, stablehlo::ReadArtifact(std::move(bytes)));
  FRIT_ASSIGN_OR_RETURN(const stablehlo::LoweredArtifact lowered, LowerArtifact(*artifact));
  FRIT_RETURN_IF_ERROR(lowered.status());

  Model model;
  ModelSignature& signature = model.signatures["serving_default"];
  std::vector<Output> inputs;
  std::vector<DType> input_types;
  for (const auto& [type, is_donated, result] : artifact->Inputs()) {
    const std::string name = absl::StrCat("arg", inputs.size());
    const PartialShape shape{type.shape};
    inputs.push_back(
        {model.graph.AddNode(name, "Placeholder", {}, {{"dtype", type.dtype}, {"shape", shape}})});
    input_types.push_back(type.dtype);
    signature.inputs[name] = {name + ":0", type.dtype, shape};
  }
  std::vector<DType> output_types;
  for (const auto& [dtype, shape] : artifact->Outputs()) {
    const size_t number = output_types.size();
    signature.outputs[absl::StrCat("result", number)] = {
        absl::StrCat("main:", number), dtype, {shape}};
    output_types.push_back(dtype);
  }
  model.graph.AddNode("main", "XlaCallModule", inputs,
                      {{"version", kCallVersion},
                       {"module", artifact->bytes},
                       {"Tin", input_types},
                       {"Tout", output_types}});
  return model;
}

}  // namespace

bool IsStablehloFile(const std::string& path) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return false;
  std::string start(4, '\0');
  const absl::StatusOr<InputFile> file = InputFile::Open(path);
  return file.ok() && file->Read(0, std::ssize(start), start.data()).ok() &&
         stablehlo::IsBytecode(start);
}

absl::StatusOr<Model> LoadStablehloModel(const std::string& path) {
  FRIT_ASSIGN_OR_RETURN(std::string bytes, ReadFile(path));
  absl::StatusOr<Model> model = WrapModule(std::move(bytes));
  FRIT_RETURN_IF_ERROR(Annotate(model.status(), "'", path, "'"));
  model->file = path;
  return model;
}

}  // namespace frit
