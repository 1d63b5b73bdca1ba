#include "tests/support/codegen/recorded_modules.h"

#include "absl/strings/str_split.h"
#include "codegen/from_stablehlo/lowering/array.h"
#include "runtime/arrays/npz.h"
#include "runtime/files/bytes.h"

namespace frit {
namespace {

Tensor Typed(const stablehlo::ArrayType& type, const Tensor& bytes) {
  FRIT_CHECK(type.byte_size() == bytes.size());
  return Tensor(type.dtype, type.shape, bytes.buffer()).Clone().value();
}

}  // namespace

std::vector<Tensor> RecordedModule::Inputs() const {
  std::vector<Tensor> tensors;
  for (const stablehlo::Artifact::Input& input : artifact->Inputs()) {
    tensors.push_back(Typed(input.type, input_bytes.at(tensors.size())));
  }
  return tensors;
}

std::vector<Tensor> RecordedModule::Outputs() const {
  std::vector<Tensor> tensors;
  for (const stablehlo::ArrayType& type : artifact->Outputs()) {
    tensors.push_back(Typed(type, output_bytes.at(tensors.size())));
  }
  return tensors;
}

const std::map<std::string, RecordedModule>& RecordedModules() {
  static const auto kModules = [] {
    std::map<std::string, RecordedModule> modules;
    const NamedTensors arrays =
        ReadNpz(FRIT_SOURCE_DIR "/tests/codegen/stablehlo/recorded.npz").value();
    for (const auto& [path, bytes] : arrays) {
      const std::pair<std::string, std::string> name_and_part = absl::StrSplit(path, '/');
      RecordedModule& module = modules[name_and_part.first];
      if (name_and_part.second == "module") {
        module.artifact = stablehlo::ReadArtifact(std::string(RawBytes(bytes))).value();
      } else {
        (name_and_part.second.starts_with("input") ? module.input_bytes : module.output_bytes)
            .push_back(bytes);
      }
    }
    return modules;
  }();
  return kModules;
}

std::vector<Tensor> AsStored(std::vector<Tensor> tensors) {
  for (Tensor& tensor : tensors) {
    const ir::Type type = stablehlo::StoredType({tensor.dtype(), tensor.shape()});
    tensor = Tensor(type.dtype, type.shape, tensor.buffer());
  }
  return tensors;
}

}  // namespace frit
