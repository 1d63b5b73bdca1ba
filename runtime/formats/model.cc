#include "runtime/formats/model.h"

#include <filesystem>
#include <set>

#include "absl/strings/str_join.h"
#include "runtime/base/status.h"
#include "runtime/base/suggest.h"
#include "runtime/files/file_access.h"
#include "runtime/files/file_io.h"
#include "runtime/formats/graph_proto.h"
#include "runtime/formats/model_message.h"
#include "runtime/formats/model_path.h"
#include "runtime/formats/tensor_proto.h"

namespace frit {
namespace {

namespace fs = std::filesystem;

constexpr const char* kInitSignature = "__saved_model_init_op";
constexpr const char* kTrainSignature = "__saved_model_train_op";

using TagSet = std::set<std::string>;

template <typename Entries>
auto FindValue(const Entries& entries, absl::string_view key) -> decltype(&entries[0].value()) {
  for (const auto& entry : entries) {
    if (entry.key() == key) return &entry.value();
  }
  return nullptr;
}

absl::StatusOr<wire::MetaGraph*> SelectMetaGraph(wire::SavedModel& model,
                                                 const std::vector<std::string>& tags) {
  if (tags.empty() && model.meta_graphs_size() == 1) return model.mutable_meta_graphs(0);
  const TagSet wanted = tags.empty() ? TagSet{"serve"} : TagSet(tags.begin(), tags.end());
  const auto describe = [](const TagSet& set) { return "{" + absl::StrJoin(set, ",") + "}"; };
  std::vector<std::string> available;
  for (wire::MetaGraph& candidate : *model.mutable_meta_graphs()) {
    const auto& listed = candidate.meta_info_def().tags();
    const TagSet present(listed.begin(), listed.end());
    if (present == wanted) return &candidate;
    available.push_back(describe(present));
  }
  return NotFound("no graph has the tags ", describe(wanted), "; the model has ",
                  absl::StrJoin(available, ", "));
}

void AddSignatureTensors(const std::string& key, const wire::TensorInfo& info,
                         std::map<std::string, SignatureTensor>& tensors) {
  const DType dtype = DecodeDType(info.dtype()).value_or(DType::kInvalid);
  if (info.has_coo_sparse()) {
    const wire::TensorInfo::Sparse& sparse = info.coo_sparse();
    tensors[key + "/indices"] = {sparse.indices_tensor_name(), DType::kInt64};
    tensors[key + "/values"] = {sparse.values_tensor_name(), dtype};
    tensors[key + "/dense_shape"] = {sparse.dense_shape_tensor_name(), DType::kInt64};
  } else if (info.has_composite_tensor()) {
    int position = 0;
    for (const wire::TensorInfo& component : info.composite_tensor().components()) {
      AddSignatureTensors(absl::StrCat(key, "/", position++), component, tensors);
    }
  } else {
    tensors[key] = {info.name(), dtype,
                    info.has_tensor_shape() ? DecodeShape(info.tensor_shape()) : PartialShape()};
  }
}

absl::Status DecodeSignatures(const wire::MetaGraph& meta, Model& model) {
  TensorDecoder tensors;
  for (const auto& entry : meta.signature_def()) {
    if (entry.key() == kInitSignature || entry.key() == kTrainSignature) continue;
    ModelSignature& signature = model.signatures[entry.key()];
    for (const auto& input : entry.value().inputs()) {
      AddSignatureTensors(input.key(), input.value(), signature.inputs);
    }
    for (const auto& output : entry.value().outputs()) {
      AddSignatureTensors(output.key(), output.value(), signature.outputs);
    }
    for (const auto& given : entry.value().defaults()) {
      const auto input = signature.inputs.find(given.key());
      if (input == signature.inputs.end()) continue;
      absl::StatusOr<Tensor> value = tensors.Decode(given.value());
      if (!value.ok()) return Annotate(value.status(), "the default of input '", given.key(), "'");
      input->second.default_value = *std::move(value);
    }
  }
  return absl::OkStatus();
}

// By their names alone. Links are followed when a file is used, if it ever is.
bool IsInside(const fs::path& path, const fs::path& directory) {
  const fs::path relative = path.lexically_relative(directory).lexically_normal();
  return relative.empty() || *relative.begin() != "..";
}

absl::StatusOr<NamedTensors> DecodeAssets(const wire::MetaGraph& meta, const fs::path& directory) {
  std::vector<wire::AssetFile> files(meta.asset_file_def().begin(), meta.asset_file_def().end());
  const wire::Collection* collection = FindValue(meta.collection_def(), "saved_model_assets");
  if (files.empty() && collection != nullptr) {
    for (const google::protobuf::Any& packed : collection->any_list().value()) {
      if (!files.emplace_back().ParseFromString(packed.value())) {
        return InvalidArgument("the collection of assets is damaged");
      }
    }
  }
  std::map<std::string, Tensor> paths;
  for (const wire::AssetFile& file : files) {
    const fs::path path = directory / "assets" / fs::path(file.filename()).relative_path();
    if (!IsInside(path, directory)) {
      FRIT_RETURN_IF_ERROR(
          Annotate(CheckFileAccess(path, FileUse::kRead), "the asset '", file.filename(), "'"));
    }
    paths[file.tensor_info().name()] = Tensor::Scalar(path.string());
  }
  return NamedTensors(paths.begin(), paths.end());
}

// Empty if there is none.
absl::StatusOr<std::string> FindInitOp(const wire::MetaGraph& meta) {
  if (const wire::Signature* signature = FindValue(meta.signature_def(), kInitSignature)) {
    const wire::TensorInfo* op = FindValue(signature->outputs(), kInitSignature);
    if (op == nullptr) return InvalidArgument("the signature ", kInitSignature, " names no op");
    return op->name();
  }
  for (const char* key : {"saved_model_main_op", "legacy_init_op"}) {
    const wire::Collection* collection = FindValue(meta.collection_def(), key);
    if (collection == nullptr) continue;
    const auto& names = collection->node_list().value();
    if (names.size() == 1) return names[0];
    return InvalidArgument("the collection ", key, " should hold one op, not ", names.size());
  }
  return std::string();
}

// `checkpoint` is empty for a model that has none.
absl::Status PlanSetup(const wire::MetaGraph& meta, const fs::path& directory,
                       const std::string& checkpoint, Model& model) {
  if (model.saver && !checkpoint.empty()) {
    NamedTensors feeds = model.assets;
    feeds.emplace_back(model.saver->filename_tensor, Tensor::Scalar(checkpoint));
    model.setup.push_back({absl::StrCat("restoring the variables of '", directory.string(), "'"),
                           std::move(feeds), model.saver->restore_op});
  }
  FRIT_ASSIGN_OR_RETURN(std::string init_op, FindInitOp(meta));
  if (!init_op.empty()) {
    model.setup.push_back({absl::StrCat("initialising '", directory.string(), "'"), model.assets,
                           std::move(init_op)});
  }
  return absl::OkStatus();
}

absl::StatusOr<Model> DecodeMetaGraph(wire::MetaGraph& meta, const fs::path& directory,
                                      const std::string& checkpoint) {
  Model model;
  FRIT_ASSIGN_OR_RETURN(model.graph, DecodeGraph(*meta.mutable_graph_def()));
  FRIT_RETURN_IF_ERROR(DecodeSignatures(meta, model));
  FRIT_ASSIGN_OR_RETURN(model.assets, DecodeAssets(meta, directory));
  if (const wire::MetaGraph::Saver& saver = meta.saver_def(); !saver.restore_op_name().empty()) {
    model.saver = {saver.filename_tensor_name(), saver.save_tensor_name(), saver.restore_op_name()};
  }
  FRIT_RETURN_IF_ERROR(PlanSetup(meta, directory, checkpoint, model));
  return model;
}

absl::StatusOr<Model> DecodeModel(ModelMessage& message, const fs::path& file,
                                  const std::vector<std::string>& tags) {
  if (auto* proto = std::get_if<wire::Graph>(&message)) {
    FRIT_ASSIGN_OR_RETURN(Graph graph, DecodeGraph(*proto));
    return Model{.graph = std::move(graph)};
  }
  const fs::path directory = file.has_parent_path() ? file.parent_path() : ".";
  if (auto* meta = std::get_if<wire::MetaGraph>(&message)) {
    return DecodeMetaGraph(*meta, directory, FindCheckpointBeside(file));
  }
  FRIT_ASSIGN_OR_RETURN(wire::MetaGraph* const meta,
                        SelectMetaGraph(std::get<wire::SavedModel>(message), tags));
  // A model with no variables has no checkpoint. Data without an index is a damaged one, and
  // restoring it reports the missing file.
  const std::string prefix = directory / "variables" / "variables";
  const bool has_checkpoint =
      FileExists(prefix + ".index") || FileExists(prefix + ".data-00000-of-00001");
  return DecodeMetaGraph(*meta, directory, has_checkpoint ? prefix : "");
}

}  // namespace

std::vector<std::string> Model::Sources() const {
  std::vector<std::string> sources = {file, rewritten_file};
  const auto add = [&](const NamedTensors& paths) {
    for (const auto& [tensor, path] : paths) {
      if (path.dtype() != DType::kString) continue;
      std::ranges::copy(path.elements<std::string>(), std::back_inserter(sources));
    }
  };
  add(assets);
  for (const SetupStep& step : setup) add(step.feeds);
  std::erase(sources, "");
  return sources;
}

absl::StatusOr<const ModelSignature*> Model::FindSignature(const std::string& key) const {
  if (const auto found = signatures.find(key); found != signatures.end()) return &found->second;
  if (signatures.empty())
    return NotFound("the model has no signatures, so name the tensors to fetch");
  std::vector<std::string> keys;
  keys.reserve(signatures.size());
  for (const auto& [name, signature] : signatures) keys.push_back(name);
  return NotFound("the model has no signature '", key, "' (it has ", absl::StrJoin(keys, ", "), ")",
                  DidYouMean(key, keys));
}

absl::StatusOr<Model> LoadModel(const std::string& path, const std::vector<std::string>& tags) {
  FRIT_ASSIGN_OR_RETURN(const std::string file, FindModelFile(path));
  FRIT_ASSIGN_OR_RETURN(ModelMessage message, ReadModelMessage(file));
  absl::StatusOr<Model> model = DecodeModel(message, file, tags);
  if (!model.ok()) return Annotate(model.status(), "'", file, "'");
  model->file = file;
  model->files = GrantModelDirectory(file, FileUse::kWrite);
  return model;
}

}  // namespace frit
