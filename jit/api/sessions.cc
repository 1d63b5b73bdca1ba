#include <filesystem>

#include "cluster/launch_node.h"
#include "jit/api/boundary.h"
#include "jit/api/handles.h"
#include "jit/api/host_ops.h"
#include "jit/explain/exit_report.h"
#include "jit/launch/cluster_adapter.h"
#include "jit/session/builtin_ops.h"
#include "jit/session/model_note.h"
#include "jit/session/rewrite.h"
#include "jit/session/stablehlo_model.h"
#include "runtime/formats/graph_def.h"
#include "runtime/formats/model_path.h"

namespace frit::api {
namespace {

struct LoadedModel {
  Model model;
  SessionOptions options;
};

absl::Status AddHostOps(const FritSessionOptions& options, OpRegistry& registry) {
  for (size_t i = 0; i < options.host_op_count; ++i) {
    FRIT_RETURN_IF_ERROR(AddHostOp(options.host_ops ? options.host_ops[i] : nullptr, registry));
  }
  return absl::OkStatus();
}

absl::Status CheckOutput(const std::string& path, const std::vector<std::string>& sources) {
  for (const std::string& source : sources) {
    if (!IsPartOf(path, source)) continue;
    return InvalidArgument("writing '", path, "' would destroy '", source,
                           "', which the model is read from; choose another name");
  }
  return absl::OkStatus();
}

absl::StatusOr<LoadedModel> Load(const char* path, const FritSessionOptions* given) {
  FRIT_ASSIGN_OR_RETURN(const FritSessionOptions options, ReadStruct(given));
  FRIT_ASSIGN_OR_RETURN(const auto tags, ReadStrings("tags", options.tags, options.tag_count));
  LoadedModel loaded;
  FRIT_ASSIGN_OR_RETURN(loaded.options.flags,
                        ReadFlagsOverEnvironment(options.flags, options.flag_count));
  if (std::string& name = loaded.options.flags.model_name; name.empty()) {
    std::error_code ignored;
    name = std::filesystem::absolute(path, ignored).lexically_normal();
  }
  loaded.options.add_ops = [options](OpRegistry& ops) { return AddHostOps(options, ops); };
  Limits limits = loaded.options.flags.limits;
  if (!limits.files) limits.files.emplace();
  const ScopedLimits scoped(limits);
  FRIT_ASSIGN_OR_RETURN(loaded.model,
                        IsStablehloFile(path) ? LoadStablehloModel(path) : LoadModel(path, tags));
  FRIT_RETURN_IF_ERROR(Annotate(ReadModelNote(loaded.model), path));
  if (const std::optional<std::string>& report = loaded.options.flags.report) {
    FRIT_RETURN_IF_ERROR(Annotate(CheckOutput(*report, loaded.model.Sources()), "--report"));
  }
  return loaded;
}

template <typename Map>
absl::StatusOr<const typename Map::value_type*> EntryAt(const char* what, const Map& map,
                                                        size_t index) {
  FRIT_RETURN_IF_ERROR(CheckIndex(what, index, map.size()));
  return &*std::next(map.begin(), static_cast<ptrdiff_t>(index));
}

absl::Status Describe(const std::string& key, const std::string& tensor, DType dtype,
                      const PartialShape& shape, FritTensorInfo* info) {
  return WriteStruct({.key = key.c_str(),
                      .tensor = tensor.c_str(),
                      .dtype = ToApi(dtype),
                      .rank = shape.dims ? static_cast<int32_t>(shape.dims->size()) : -1,
                      .shape = shape.dims ? shape.dims->data() : nullptr},
                     info);
}

absl::Status DescribeSignatureTensor(const FritSession& session, size_t signature,
                                     decltype(&ModelSignature::inputs) side, size_t index,
                                     FritTensorInfo* info) {
  FRIT_ASSIGN_OR_RETURN(const auto* entry,
                        EntryAt("signature", session.session->model().signatures, signature));
  FRIT_ASSIGN_OR_RETURN(const auto* found, EntryAt("tensor", entry->second.*side, index));
  const auto& [key, tensor] = *found;
  return Describe(key, tensor.tensor, tensor.dtype, tensor.shape, info);
}

}  // namespace

absl::StatusOr<Flags> ReadFlagsOverEnvironment(const char* const* flags, size_t count) {
  FRIT_ASSIGN_OR_RETURN(const auto words, ReadStrings("flags", flags, count));
  FRIT_ASSIGN_OR_RETURN(Flags resolved, ResolveFlags(words));
  FRIT_RETURN_IF_ERROR(CheckOpNames(resolved.clustering));
  return resolved;
}

}  // namespace frit::api

using namespace frit;
using namespace frit::api;

FritError* frit_session_open(const char* path, const FritSessionOptions* options,
                             FritSession** session) {
  return Guard(__func__, {path, session}, [&] {
    FRIT_ASSIGN_OR_RETURN(LoadedModel loaded, Load(path, options));
    std::vector<VariableInfo> variables = ListVariables(loaded.model.graph);
    FRIT_ASSIGN_OR_RETURN(std::unique_ptr<Session> opened,
                          Session::Create(std::move(loaded.model), loaded.options));
    *session = new FritSession{std::move(opened), std::move(variables)};
    return absl::OkStatus();
  });
}

void frit_session_free(FritSession* session) { delete session; }

FritError* frit_session_check_output(const FritSession* session, const char* checkpoint,
                                     const char* path) {
  return Guard(__func__, {session, path}, [&] {
    std::vector<std::string> sources = session->session->model().Sources();
    if (checkpoint != nullptr) sources.push_back(FindCheckpointPrefix(checkpoint));
    return CheckOutput(path, sources);
  });
}

FritError* frit_rewrite(const char* path, const FritSessionOptions* options,
                        const FritCallSpec* spec, const char* output_path) {
  return Guard(__func__, {path, output_path}, [&] {
    FRIT_ASSIGN_OR_RETURN(CallSpec call, ReadCallSpec(spec));
    FRIT_ASSIGN_OR_RETURN(const LoadedModel loaded, Load(path, options));
    FRIT_RETURN_IF_ERROR(CheckOutput(output_path, loaded.model.Sources()));
    const Flags& flags = loaded.options.flags;
    const ScopedLimits limits(flags.limits);
    StartDiagnostics(flags);
    OpRegistry registry = BuiltinOps();
    AddLaunchOp(registry);
    FRIT_RETURN_IF_ERROR(loaded.options.add_ops(registry));
    FRIT_ASSIGN_OR_RETURN(
        const RewrittenModel rewritten,
        RewriteModel(loaded.model, std::move(call), registry, OptionsFor(flags.clustering)));
    CountClusters(rewritten.report, Stats::Process());
    return WriteGraphDef(rewritten.graph, output_path);
  });
}

size_t frit_session_signature_count(const FritSession* session) {
  return session ? session->session->model().signatures.size() : 0;
}

FritError* frit_session_signature(const FritSession* session, size_t signature,
                                  FritSignatureInfo* info) {
  return Guard(__func__, {session, info}, [&] {
    FRIT_ASSIGN_OR_RETURN(const auto* entry,
                          EntryAt("signature", session->session->model().signatures, signature));
    return WriteStruct({.key = entry->first.c_str(),
                        .input_count = entry->second.inputs.size(),
                        .output_count = entry->second.outputs.size()},
                       info);
  });
}

FritError* frit_session_signature_input(const FritSession* session, size_t signature, size_t input,
                                        FritTensorInfo* info) {
  return Guard(__func__, {session, info}, [&] {
    return DescribeSignatureTensor(*session, signature, &ModelSignature::inputs, input, info);
  });
}

FritError* frit_session_signature_output(const FritSession* session, size_t signature,
                                         size_t output, FritTensorInfo* info) {
  return Guard(__func__, {session, info}, [&] {
    return DescribeSignatureTensor(*session, signature, &ModelSignature::outputs, output, info);
  });
}

size_t frit_call_input_count(const FritCall* call) {
  return call ? call->call->bound().input_names.size() : 0;
}

FritError* frit_call_input(const FritCall* call, size_t input, FritTensorInfo* info) {
  return Guard(__func__, {call, info}, [&] {
    FRIT_RETURN_IF_ERROR(CheckIndex("input", input, frit_call_input_count(call)));
    const BoundCall& bound = call->call->bound();
    const StaticValue& type = call->call->input_types()[input];
    return Describe(bound.input_names[input], bound.request.feeds[input].tensor, type.dtype,
                    type.shape, info);
  });
}

size_t frit_session_variable_count(const FritSession* session) {
  return session ? session->variables.size() : 0;
}

FritError* frit_session_variable(const FritSession* session, size_t variable,
                                 FritTensorInfo* info) {
  return Guard(__func__, {session, info}, [&] {
    FRIT_ASSIGN_OR_RETURN(const auto* found, EntryAt("variable", session->variables, variable));
    return Describe(found->name, found->name, found->dtype, found->shape, info);
  });
}

FritError* frit_session_get_variable(FritSession* session, const char* name, FritTensor** value) {
  return Guard(__func__, {session, name, value},
               [&] { return GiveTensor(ReadVariable(*session->session, name), value); });
}

FritError* frit_session_set_variable(FritSession* session, const char* name,
                                     const FritTensor* value) {
  return Guard(__func__, {session, name, value},
               [&] { return AssignVariable(*session->session, name, value->value); });
}

FritError* frit_session_save(FritSession* session, const char* prefix) {
  return Guard(__func__, {session, prefix},
               [&] { return SaveVariables(*session->session, prefix); });
}

FritError* frit_session_restore(FritSession* session, const char* prefix) {
  return Guard(__func__, {session, prefix},
               [&] { return RestoreVariables(*session->session, prefix); });
}
