#include "jit/tensorflow/optimizer.h"

#include <dlfcn.h>
#include <execinfo.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>
#include <optional>
#include <protozero/pbf_reader.hpp>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "jit/tensorflow/failure.h"
#include "jit/tensorflow/library.h"
#include "jit/tensorflow/string_list.h"
#include "runtime/base/warning.h"

namespace frit::plugin {
namespace {

StringList ReadNodeList(const TF_GrapplerItem* item, NodeListSize* get_size, NodeList* get,
                        TF_Status* status) {
  int count = 0;
  size_t bytes = 0;
  get_size(item, &count, &bytes, status);
  Check(status);
  std::vector<char*> starts(count);
  std::vector<size_t> lengths(count);
  std::string storage(bytes, 0);
  get(item, starts.data(), lengths.data(), count, storage.data(), bytes, status);
  Check(status);
  StringList names;
  for (int i = 0; i < count; ++i) names.Add({starts[i], lengths[i]});
  return names;
}

// Looks for a NodeDef's `op` field, which saves parsing the graph.
bool HasOp(const TF_Buffer& graph, std::string_view op) {
  const std::string field = std::string{'\x12', static_cast<char>(op.size())}.append(op);
  return memmem(graph.data, graph.length, field.data(), field.size()) != nullptr;
}

// The functions that have called this one, nearest first. Those that are not exported have no name.
std::vector<Dl_info> Callers() {
  std::array<void*, 48> frames{};
  const int depth = backtrace(frames.data(), frames.size());
  std::vector<Dl_info> callers;
  for (void* frame : std::span(frames).first(depth)) {
    if (Dl_info info{}; dladdr(frame, &info) != 0) callers.push_back(info);
  }
  return callers;
}

bool IsNamed(const Dl_info& caller, const char* part) {
  return caller.dli_sname != nullptr && std::strstr(caller.dli_sname, part) != nullptr;
}

// Converters call TensorFlow's optimisers straight from Python, and save what comes out. Their
// graphs are not placed, unless the user has named a device in full for every node, and then only
// the stack tells them from a session's.
bool IsForExport(std::span<const Dl_info> callers) {
  bool called_optimizer = false;
  for (const Dl_info& caller : callers) {
    const bool is_optimizer = IsNamed(caller, "MetaOptimizer");
    if (called_optimizer && !is_optimizer)
      return std::strstr(caller.dli_fname, "pywrap") != nullptr;
    called_optimizer = is_optimizer;
  }
  return false;
}

// Nor does anything else tell a partial run's graph from an ordinary one's. In doubt it is one.
bool IsForWholeRuns(std::span<const Dl_info> callers) {
  return std::ranges::any_of(callers, [](const Dl_info& caller) {
    return IsNamed(caller, "DirectSession3Run") || IsNamed(caller, "TF_SessionRun") ||
           IsNamed(caller, "MakeCallable");
  });
}

// Whether the graph's functions are those of Python's context, and not namesakes of them.
bool IsFromEagerCall() {
  return tf.GetEagerContext != nullptr && tf.ContextGetFunctionDef != nullptr &&
         tf.GetEagerContext() != nullptr &&
         std::ranges::any_of(Callers(), [](const Dl_info& c) { return IsNamed(c, "TFE_Execute"); });
}

// TensorFlow hides the bodies of functions from plugins.
class FunctionSource {
 public:
  // The result lasts until the next call.
  const void* Find(const char* name, size_t* size) {
    if (!is_available_) is_available_ = IsFromEagerCall();
    if (!*is_available_) return nullptr;
    found_.reset(tf.NewBuffer());
    const Owned<TF_Status> status(tf.NewStatus());
    tf.ContextGetFunctionDef(tf.GetEagerContext(), name, found_.get(), status.get());
    *size = found_->length;
    return found_->data;
  }

 private:
  std::optional<bool> is_available_;  // Finding out takes milliseconds.
  Owned<TF_Buffer> found_;
};

// Zero if the message lacks it.
int IntegerField(protozero::pbf_reader message, uint32_t field) {
  return message.next(field) ? message.get_int32() : 0;
}

// To wait for another node, an op needs state of its own or the handle of some. Of the first
// generation's queues and accumulators, that is a reference to a string.
bool NeverWaits(std::string_view op) {
  constexpr auto kHarmless = std::to_array<std::string_view>(
      {"Random", "ParameterizedTruncatedNormal", "StatefulRandom", "ResourceApply",
       "ResourceSparseApply", "ResourceScatter", "TensorArray", "Stack", "LookupTable", "Print",
       "Timestamp"});
  if (std::ranges::any_of(kHarmless,
                          [&](std::string_view start) { return op.starts_with(start); })) {
    return op.find("Queue") == std::string_view::npos;
  }
  if (op.ends_with("Summary")) return true;

  static TF_Graph* const kEmptyGraph = tf.NewGraph();
  const Owned<TF_Buffer> buffer(tf.NewBuffer());
  const Owned<TF_Status> status(tf.NewStatus());
  tf.GraphGetOpDef(kEmptyGraph, std::string(op).c_str(), buffer.get(), status.get());
  if (tf.GetCode(status.get()) != FRIT_OK) return false;
  enum Field : uint8_t { kInput = 2, kIsStateful = 17, kTypeOfInput = 3, kInputIsRef = 16 };
  protozero::pbf_reader definition(static_cast<const char*>(buffer->data), buffer->length);
  if (IntegerField(definition, kIsStateful) != 0) return false;
  while (definition.next(kInput)) {
    const protozero::pbf_reader input = definition.get_message();
    if (IntegerField(input, kInputIsRef) != 0 && IntegerField(input, kTypeOfInput) == FRIT_STRING)
      return false;
  }
  return true;
}

// Returns whether it has changed anything.
bool Rewrite(const TF_Buffer& graph, const TF_GrapplerItem* item, TF_Buffer& optimized,
             TF_Status* status) {
  // The second round brings our own output back.
  if (graph.length == 0 || HasOp(graph, "_FritLaunch")) return false;
  const bool is_function = HasOp(graph, "_Retval");
  const std::vector<Dl_info> callers = is_function ? std::vector<Dl_info>() : Callers();
  if (IsForExport(callers)) return false;
  StringList fetches = ReadNodeList(item, tf.GetFetchNodesListSize, tf.GetFetchNodesList, status);
  StringList preserved =
      ReadNodeList(item, tf.GetNodesToPreserveListSize, tf.GetNodesToPreserveList, status);
  FunctionSource functions;
  const FritRewriteOptions options{
      .struct_size = sizeof(options),
      .fetches = fetches.data(),
      .fetch_count = fetches.size(),
      .preserved = preserved.data(),
      .preserved_count = preserved.size(),
      .values_only = tf.has_variable_functions ? 0 : 1,
      .placed_only = 1,
      .defers_loops = 1,
      .may_run_in_parts = is_function || IsForWholeRuns(callers) ? 0 : 1,
      .never_waits = [](void* /*user_data*/, const char* op) -> int32_t {
        return NeverWaits(op) ? 1 : 0;
      },
      .user_data = &functions,
      .find_function =
          [](void* source, const char* name, size_t* size) {
            return static_cast<FunctionSource*>(source)->Find(name, size);
          }};
  FritGraph* rewritten = nullptr;
  Check(library.engine_rewrite(EngineWith(0), graph.data, graph.length, &options, &rewritten));
  if (rewritten == nullptr) return false;

  const std::unique_ptr<FritGraph, void (*)(FritGraph*)> owned(rewritten, library.graph_free);
  const size_t size = library.graph_size(rewritten);
  optimized = {std::memcpy(new char[size], library.graph_data(rewritten), size), size,
               [](void* data, size_t /*size*/) { delete[] static_cast<char*>(data); }};
  return true;
}

}  // namespace

void OptimizeGraph(void* /*optimizer*/, const TF_Buffer* graph, const TF_GrapplerItem* item,
                   TF_Buffer* optimized, TF_Status* status) {
  bool changed = false;
  if (const auto failure = Attempt([&] { changed = Rewrite(*graph, item, *optimized, status); })) {
    Warn(std::string("a graph runs without Frit: ") + failure->what());
  }
  // To TensorFlow, ABORTED means that the graph stays as it is.
  tf.SetStatus(status, changed ? FRIT_OK : FRIT_ABORTED, changed ? "" : "Nothing to compile.");
}

}  // namespace frit::plugin
