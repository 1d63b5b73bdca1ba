#include "jit/session/model_note.h"

#include <filesystem>
#include <optional>

#include "runtime/base/fingerprint.h"
#include "runtime/base/status.h"
#include "runtime/files/file_access.h"
#include "runtime/files/file_io.h"
#include "runtime/formats/model_path.h"

namespace frit {
namespace {

constexpr const char* kNoteName = "frit/model_note";
constexpr int64_t kNoteVersion = 1;
// These stand beside the fields, and may be absent.
constexpr const char* kSourceAttr = "_frit_source";
constexpr const char* kFingerprintAttr = "_frit_source_fingerprint";

// Fields are attributes numbered in the order of writing. Writer and reader have the same members,
// so that one function, Transfer, defines the format for both.
std::string FieldName(int index) { return absl::StrCat("_frit_", index); }

class Writer {
 public:
  template <typename T>
  void Field(const T& value) {
    attrs.emplace(FieldName(static_cast<int>(attrs.size())), value);
  }
  bool Present(bool present) {
    Field(present);
    return present;
  }
  template <typename T, typename Visit>
  void Each(std::vector<T>& items, const Visit& visit) {
    for (T& item : items) {
      Present(true);
      visit(item);
    }
    Present(false);
  }
  template <typename T, typename Visit>
  void Each(std::map<std::string, T>& items, const Visit& visit) {
    for (auto& [key, item] : items) {
      Present(true);
      Field(key);
      visit(item);
    }
    Present(false);
  }

  AttrMap attrs;
};

class Reader {
 public:
  explicit Reader(const Node& note) : note_(note) {}

  template <typename T>
  void Field(T& value) {
    const T* found = note_.FindAttr<T>(FieldName(next_++));
    if (found != nullptr) value = *found;
    intact_ &= found != nullptr;
  }
  bool Present(bool /*so_far*/ = false) {
    bool present = false;
    Field(present);
    return present;
  }
  template <typename T, typename Visit>
  void Each(std::vector<T>& items, const Visit& visit) {
    while (Present()) visit(items.emplace_back());
  }
  template <typename T, typename Visit>
  void Each(std::map<std::string, T>& items, const Visit& visit) {
    while (Present()) {
      std::string key;
      Field(key);
      visit(items[key]);
    }
  }

  bool intact() const { return intact_; }

 private:
  const Node& note_;
  int next_ = 0;
  bool intact_ = true;
};

template <typename Archive>
void Transfer(Archive& archive, Model& model) {
  const auto signature_tensor = [&](SignatureTensor& tensor) {
    archive.Field(tensor.tensor);
    archive.Field(tensor.shape);
    if (archive.Present(tensor.dtype != DType::kInvalid)) archive.Field(tensor.dtype);
    if (archive.Present(tensor.default_value.valid())) archive.Field(tensor.default_value);
  };
  const auto named_tensor = [&](std::pair<std::string, Tensor>& feed) {
    archive.Field(feed.first);
    archive.Field(feed.second);
  };
  archive.Each(model.signatures, [&](ModelSignature& signature) {
    archive.Each(signature.inputs, signature_tensor);
    archive.Each(signature.outputs, signature_tensor);
  });
  archive.Each(model.assets, named_tensor);
  archive.Each(model.setup, [&](SetupStep& step) {
    archive.Field(step.description);
    archive.Field(step.target);
    archive.Each(step.feeds, named_tensor);
  });
  if (archive.Present(model.saver.has_value())) {
    Saver& saver = model.saver ? *model.saver : model.saver.emplace();
    archive.Field(saver.filename_tensor);
    archive.Field(saver.save_tensor);
    archive.Field(saver.restore_op);
  }
}

// So that the graph can be loaded from any working directory.
void MakePathsAbsolute(NamedTensors& paths) {
  for (auto& [name, path] : paths) {
    if (path.dtype() != DType::kString || path.rank() != 0) continue;
    path = Tensor::Scalar(std::filesystem::absolute(path.elements<std::string>()[0]).string());
  }
}

std::optional<int64_t> FingerprintOf(const std::string& file) {
  const absl::StatusOr<std::string> bytes = ReadRegularFile(file);
  if (!bytes.ok()) return std::nullopt;
  return static_cast<int64_t>(Fingerprint64(*bytes));
}

// A rewritten graph reads the variables and assets of the model that it was made from. Any file
// can name a directory, so it gets only those, and only if it knows that model's contents too.
void GrantSourceFiles(const Node& note, Model& model) {
  const auto* source = note.FindAttr<std::string>(kSourceAttr);
  const auto* fingerprint = note.FindAttr<int64_t>(kFingerprintAttr);
  if (source == nullptr || fingerprint == nullptr || FingerprintOf(*source) != *fingerprint) return;
  const std::filesystem::path file = *source;
  if (file.stem() == "saved_model") {
    for (const char* name : {"variables", "assets"}) {
      for (FileGrant grant : GrantModelDirectory(file, FileUse::kRead)) {
        absl::StrAppend(&grant.prefix, name, "/");
        model.files.push_back(std::move(grant));
      }
    }
  } else if (const std::string prefix = FindCheckpointBeside(file);
             !prefix.empty() && file.extension() == ".meta") {
    model.files.push_back(GrantCheckpoint(prefix + ".*", FileUse::kRead));
  }
  model.rewritten_file = std::exchange(model.file, *source);
}

}  // namespace

void AddModelNote(Model& model) {
  if (model.signatures.empty() && model.setup.empty() && !model.saver) return;
  MakePathsAbsolute(model.assets);
  for (SetupStep& step : model.setup) MakePathsAbsolute(step.feeds);
  Writer writer;
  writer.Field(kNoteVersion);
  Transfer(writer, model);
  if (const std::optional<int64_t> fingerprint = FingerprintOf(model.file)) {
    writer.attrs[kSourceAttr] = std::filesystem::absolute(model.file).string();
    writer.attrs[kFingerprintAttr] = *fingerprint;
  }
  model.graph.AddNode(kNoteName, "NoOp", {}, std::move(writer.attrs));
}

absl::Status ReadModelNote(Model& model) {
  const Node* note = model.graph.FindNode(kNoteName);
  if (note == nullptr) return absl::OkStatus();
  Reader reader(*note);
  int64_t version = 0;
  reader.Field(version);
  if (version != kNoteVersion) {
    return FailedPrecondition("it was rewritten in format ", version, ", and this Frit reads ",
                              kNoteVersion, "; rewrite the model again");
  }
  Transfer(reader, model);
  if (!reader.intact()) return DataLoss("its node '", kNoteName, "' is damaged");
  GrantSourceFiles(*note, model);
  return absl::OkStatus();
}

}  // namespace frit
