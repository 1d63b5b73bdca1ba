#include "jit/tensorflow/optimizer.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "jit/api/failure.h"
#include "jit/tensorflow/callers.h"
#include "jit/tensorflow/graph_source.h"
#include "jit/tensorflow/library.h"
#include "jit/tensorflow/string_list.h"
#include "runtime/base/warning.h"
#include "runtime/base/wire_fields.h"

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
  const std::string_view definition(static_cast<const char*>(buffer->data), buffer->length);
  return wire::ReadInteger(definition, kIsStateful) == 0 &&
         std::ranges::none_of(wire::ReadAll(definition, kInput), [](std::string_view input) {
           return wire::ReadInteger(input, kInputIsRef) != 0 &&
                  wire::ReadInteger(input, kTypeOfInput) == FRIT_STRING;
         });
}

// Returns whether it has changed anything.
bool Rewrite(const TF_Buffer& graph, const TF_GrapplerItem* item, TF_Buffer& optimized,
             TF_Status* status) {
  // The second round brings our own output back.
  if (graph.length == 0 || HasOp(graph, "_FritLaunch")) return false;
  const bool is_function = HasOp(graph, "_Retval");
  const std::optional<Callers> callers = is_function ? std::nullopt : std::optional(Callers());
  if (callers && callers->AreExporting()) return false;
  StringList fetches = ReadNodeList(item, tf.GetFetchNodesListSize, tf.GetFetchNodesList, status);
  StringList preserved =
      ReadNodeList(item, tf.GetNodesToPreserveListSize, tf.GetNodesToPreserveList, status);
  GraphSource source(item);
  const FritRewriteOptions options{
      .struct_size = sizeof(options),
      .fetches = fetches.data(),
      .fetch_count = fetches.size(),
      .preserved = preserved.data(),
      .preserved_count = preserved.size(),
      .values_only = tf.has_variable_functions ? 0 : 1,
      .placed_only = 1,
      .defers_loops = 1,
      .may_run_in_parts = callers && !callers->WantWholeRuns() ? 1 : 0,
      .never_waits = [](void* /*user_data*/, const char* op) -> int32_t {
        return NeverWaits(op) ? 1 : 0;
      },
      .user_data = &source,
      .find_function =
          [](void* from, const char* name, size_t* size) {
            return static_cast<GraphSource*>(from)->FindFunction(name, size);
          },
      .shape_of =
          [](void* from, const char* node, int64_t* extents, int32_t capacity) {
            return static_cast<GraphSource*>(from)->ShapeOf(node, {extents, extents + capacity});
          },
      .keeps_counters = 1,
      .serves_gpu = serves_gpu ? 1 : 0};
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
