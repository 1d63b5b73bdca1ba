#include "runtime/formats/model_message.h"

#include <re2/re2.h>

#include <filesystem>

#include "runtime/arrays/npz.h"
#include "runtime/base/status.h"
#include "runtime/files/file_io.h"
#include "runtime/files/file_kind.h"
#include "runtime/formats/proto_io.h"

namespace frit {
namespace {

bool IsEmpty(const wire::Graph& graph) { return graph.node().empty(); }
bool IsEmpty(const wire::MetaGraph& meta) { return IsEmpty(meta.graph_def()); }
bool IsEmpty(const wire::SavedModel& model) { return model.meta_graphs().empty(); }

// A message of another kind may parse by chance, but its nodes would not have names and ops.
bool IsConvincing(const wire::Graph& graph) {
  return !IsEmpty(graph) && !graph.node(0).name().empty() && !graph.node(0).op().empty();
}
bool IsConvincing(const wire::MetaGraph& meta) { return IsConvincing(meta.graph_def()); }
bool IsConvincing(const wire::SavedModel& model) { return IsConvincing(model.meta_graphs(0)); }

template <typename Message>
absl::StatusOr<ModelMessage> ParseAs(absl::string_view bytes, bool is_expected) {
  Message message;
  FRIT_RETURN_IF_ERROR(ParseWithinLimits(bytes, GuessEncoding(bytes), message));
  if (IsEmpty(message) || (!is_expected && !IsConvincing(message))) {
    return InvalidArgument("it has no nodes");
  }
  return ModelMessage(std::move(message));
}

struct MessageKind {
  const char* name;
  decltype(&ParseAs<wire::Graph>) parse;
};

constexpr MessageKind kGraphDef = {"GraphDef", ParseAs<wire::Graph>};
constexpr MessageKind kMetaGraph = {"MetaGraph", ParseAs<wire::MetaGraph>};
constexpr MessageKind kSavedModel = {"SavedModel", ParseAs<wire::SavedModel>};

// The kind whose complaint to report, if the file turns out to be of none.
const MessageKind* LikeliestKind(const std::filesystem::path& path, const std::string& bytes) {
  std::string field;
  if (GuessEncoding(bytes) == Encoding::kText &&
      RE2::PartialMatch(bytes, R"((?m)^(node|graph_def|meta_graphs)\b)", &field)) {
    return field == "node" ? &kGraphDef : field == "graph_def" ? &kMetaGraph : &kSavedModel;
  }
  if (path.stem() == "saved_model") return &kSavedModel;
  return path.extension() == ".meta" ? &kMetaGraph : &kGraphDef;
}

}  // namespace

absl::StatusOr<ModelMessage> ReadModelMessage(const std::string& path) {
  FRIT_ASSIGN_OR_RETURN(const std::string bytes, ReadFile(path));
  const MessageKind* const expected = LikeliestKind(path, bytes);
  absl::StatusOr<ModelMessage> first = expected->parse(bytes, /*is_expected=*/true);
  if (first.ok()) return first;
  if (absl::IsResourceExhausted(first.status())) return Annotate(first.status(), "'", path, "'");
  for (const MessageKind* kind : {&kGraphDef, &kMetaGraph, &kSavedModel}) {
    if (kind == expected) continue;
    absl::StatusOr<ModelMessage> other = kind->parse(bytes, /*is_expected=*/false);
    if (other.ok()) return other;
  }
  absl::Status failure = first.status();
  if (bytes.starts_with("PK\3\4"))
    failure = InvalidArgument("it is a zip archive; unpack a model first");
  if (path.ends_with(".npz") || IsNpyFile(path)) failure = InvalidArgument("it holds NumPy arrays");
  return ExplainWrongKind(Annotate(failure, "'", path, "' is not a ", expected->name), path, bytes);
}

}  // namespace frit
