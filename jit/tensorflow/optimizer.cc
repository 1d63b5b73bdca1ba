#include "jit/tensorflow/optimizer.h"

#include <dlfcn.h>
#include <execinfo.h>

#include <array>
#include <cstring>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "jit/diagnostics/warning.h"
#include "jit/tensorflow/failure.h"
#include "jit/tensorflow/library.h"
#include "jit/tensorflow/string_list.h"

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

// Converters call TensorFlow's optimisers straight from Python, and save what comes out. Their
// graphs are not placed, unless the user has named a device in full for every node, and then only
// the stack tells them from a session's.
bool IsCalledByPython() {
  std::array<void*, 24> frames{};
  const int depth = backtrace(frames.data(), frames.size());
  bool called_optimizer = false;
  for (void* frame : std::span(frames).first(depth)) {
    Dl_info info{};
    if (dladdr(frame, &info) == 0) continue;
    const bool is_optimizer = info.dli_sname && std::strstr(info.dli_sname, "MetaOptimizer");
    if (called_optimizer && !is_optimizer) return std::strstr(info.dli_fname, "pywrap") != nullptr;
    called_optimizer = is_optimizer;
  }
  return false;
}

// Returns whether it has changed anything.
bool Rewrite(const TF_Buffer& graph, const TF_GrapplerItem* item, TF_Buffer& optimized,
             TF_Status* status) {
  // The second round brings our own output back.
  if (graph.length == 0 || HasOp(graph, "_FritLaunch")) return false;
  if (!HasOp(graph, "_Retval") && IsCalledByPython()) return false;
  StringList fetches = ReadNodeList(item, tf.GetFetchNodesListSize, tf.GetFetchNodesList, status);
  StringList preserved =
      ReadNodeList(item, tf.GetNodesToPreserveListSize, tf.GetNodesToPreserveList, status);
  const FritRewriteOptions options{.struct_size = sizeof(options),
                                   .fetches = fetches.data(),
                                   .fetch_count = fetches.size(),
                                   .preserved = preserved.data(),
                                   .preserved_count = preserved.size(),
                                   .values_only = tf.has_variable_functions ? 0 : 1,
                                   .placed_only = 1};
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
