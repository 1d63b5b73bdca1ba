#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/inlined_vector.h"
#include "codegen/backends/gpu/gpu_backend.h"
#include "frit/launch.h"
#include "jit/api/boundary.h"
#include "jit/api/handles.h"
#include "jit/api/run_results.h"
#include "jit/embed/embedded_launch.h"
#include "jit/embed/embedded_rewrite.h"
#include "jit/embed/fallback_graph.h"
#include "jit/explain/exit_report.h"
#include "jit/session/builtin_ops.h"
#include "runtime/formats/graph_def.h"
#include "runtime/formats/node_def.h"

struct FritGraph {
  frit::EmbeddedGraph graph;
  std::vector<std::string> launches;  // Extracted when first asked for.
};

struct FritLaunch {
  std::unique_ptr<frit::EmbeddedLaunch> launch;
  std::optional<frit::CallerGpu> gpu;
  std::vector<size_t> guarded;  // The variable of each guard.
};

namespace frit::api {
namespace {

using CallerArrays = absl::InlinedVector<CallerArray, 8>;

absl::StatusOr<CallerArray> ReadBuffer(const FritBuffer* given) {
  constexpr int kMaxRank = 254;
  FRIT_ASSIGN_OR_RETURN(const FritBuffer buffer, ReadStruct(given));
  if (buffer.dtype == FRIT_DTYPE_UNKNOWN) return CallerArray();
  if (buffer.rank < 0 || buffer.rank > kMaxRank || (buffer.rank > 0 && buffer.shape == nullptr)) {
    return InvalidArgument("it has no valid shape");
  }
  const CallerArray array{FromApi(buffer.dtype),
                          {buffer.shape, static_cast<size_t>(buffer.rank)},
                          buffer.data,
                          buffer.stable != 0,
                          buffer.may_be_overwritten != 0};
  const std::optional<int64_t> elements = CheckedNumElements(array.shape);
  if (!elements) return InvalidArgument("no tensor can have the shape ", DimsToString(array.shape));
  if (*elements > 0 && array.data == nullptr) return InvalidArgument("its data is NULL");
  return array;
}

// The array's stride is the size of the caller's version of the struct.
absl::Status ReadInputs(const EmbeddedLaunch& launch, const FritBuffer* buffers, size_t count,
                        CallerArrays& inputs) {
  if (buffers == nullptr && count > 0) return InvalidArgument("the inputs are NULL");
  inputs.reserve(count);
  for (size_t i = 0; i < count; ++i) {
    const char* address = reinterpret_cast<const char*>(buffers) + (i * buffers->struct_size);
    const absl::StatusOr<CallerArray> array =
        ReadBuffer(reinterpret_cast<const FritBuffer*>(address));
    if (!array.ok()) return Annotate(array.status(), "input ", i);
    inputs.push_back(*array);
  }
  FRIT_RETURN_IF_ERROR(launch.CheckInputs(inputs));
  const EmbeddedCluster& embedded = launch.embedded();
  for (int i = 0; i < std::ssize(inputs); ++i) {
    if (i < embedded.cluster.num_constants || embedded.inputs[i].IsLocked()) {
      inputs[i].stable = false;
    }
  }
  return absl::OkStatus();
}

FritLaunchInputInfo Describe(const EmbeddedCluster& embedded, int index) {
  using Kind = EmbeddedInput::Kind;
  const EmbeddedInput& input = embedded.inputs[index];
  const FritInputKind by_value = input.kind == Kind::kWeight ? FRIT_INPUT_WEIGHT : FRIT_INPUT_VALUE;
  const FritInputKind locked = input.seeds ? FRIT_INPUT_COUNTER : FRIT_INPUT_VARIABLE;
  const auto [seed, seed2] = input.seeds.value_or(std::array<int64_t, 2>());
  return {.kind = input.IsLocked() ? locked : by_value,
          .dtype = ToApi(input.dtype),
          .written = embedded.Writes(index),
          .gathered = input.kind == Kind::kGathered,
          .user = input.user.c_str(),
          .user_op = input.user_op.c_str(),
          .seeds = {seed, seed2},
          .is_constant = index < embedded.cluster.num_constants ? 1 : 0};
}

absl::string_view Bytes(const void* data, size_t size) {
  return {static_cast<const char*>(data), size};
}

}  // namespace
}  // namespace frit::api

using namespace frit;
using namespace frit::api;

FritError* frit_engine_create(const FritEngineOptions* options, FritEngine** engine) {
  return Guard(__func__, {engine}, [&] {
    FRIT_ASSIGN_OR_RETURN(const FritEngineOptions given, ReadStruct(options));
    FRIT_ASSIGN_OR_RETURN(const auto defaults, ReadStrings("default_flags", given.default_flags,
                                                           given.default_flag_count));
    FRIT_ASSIGN_OR_RETURN(const auto words, ReadStrings("flags", given.flags, given.flag_count));
    FRIT_ASSIGN_OR_RETURN(const Flags flags, ResolveFlags(words, defaults));
    FRIT_RETURN_IF_ERROR(CheckOpNames(flags.clustering));
    std::optional<CallerGpu> gpu;
    Engine::BackendFactory create_backend;
    if (given.gpu_stream != nullptr) {
      FRIT_ASSIGN_OR_RETURN(gpu, CallerGpu::Open(given.gpu_stream, flags.device_ordinal));
      create_backend = [&device = gpu->device()](CpuDevice&) { return CreateGpuBackend(device); };
    }
    FRIT_ASSIGN_OR_RETURN(std::shared_ptr<Engine> created, Engine::Create(flags, create_backend));
    StartDiagnostics(flags);
    *engine = new FritEngine{std::move(created), gpu};
    return absl::OkStatus();
  });
}

void frit_engine_free(FritEngine* engine) { delete engine; }

int32_t frit_engine_auto_jit(const FritEngine* engine) {
  return engine && engine->engine->flags().clustering.mode != ClusterMode::kOff;
}

int32_t frit_engine_names_nodes(const FritEngine* engine) {
  return engine && engine->engine->flags().quantization.NamesNodes();
}

int32_t frit_engine_uses_gpu(const FritEngine* engine) {
  return engine && engine->engine->flags().device == DeviceKind::kGpu;
}

FritError* frit_engine_copy(FritEngine* engine, void* to, const void* from, size_t bytes,
                            FritCopyDirection direction) {
  return Guard(__func__, {engine}, [&] {
    if (!engine->gpu) return FailedPrecondition("the engine has no gpu_stream");
    if (direction < FRIT_COPY_TO_HOST || direction > FRIT_COPY_ON_GPU)
      return InvalidArgument("there is no direction ", direction);
    if (bytes > 0 && (to == nullptr || from == nullptr))
      return InvalidArgument("an address is NULL");
    return engine->gpu->Copy(to, from, static_cast<int64_t>(bytes),
                             static_cast<CallerGpu::Direction>(direction));
  });
}

const void* frit_graph_data(const FritGraph* graph) {
  return graph ? graph->graph.graph_def.data() : nullptr;
}

size_t frit_graph_size(const FritGraph* graph) { return graph ? graph->graph.graph_def.size() : 0; }

size_t frit_graph_launch_count(const FritGraph* graph) { return graph ? graph->graph.launches : 0; }

FritError* frit_graph_launch(FritGraph* graph, size_t launch, const void** node_def, size_t* size) {
  return Guard(__func__, {graph, node_def, size}, [&] {
    if (graph->launches.empty()) {
      FRIT_ASSIGN_OR_RETURN(graph->launches, ExtractNodeDefs(graph->graph.graph_def, kLaunchOp));
    }
    FRIT_RETURN_IF_ERROR(CheckIndex("launch", launch, graph->launches.size()));
    *node_def = graph->launches[launch].data();
    *size = graph->launches[launch].size();
    return absl::OkStatus();
  });
}

void frit_graph_free(FritGraph* graph) { delete graph; }

FritError* frit_engine_rewrite(FritEngine* engine, const void* graph_def, size_t size,
                               const FritRewriteOptions* options, FritGraph** rewritten) {
  return Guard(__func__, {engine, graph_def, rewritten}, [&] {
    FRIT_ASSIGN_OR_RETURN(const FritRewriteOptions given, ReadStruct(options));
    EmbeddedRewriteOptions rewrite{.values_only = given.values_only != 0,
                                   .placed_only = given.placed_only != 0,
                                   .defers_loops = given.defers_loops != 0,
                                   .may_run_in_parts = given.may_run_in_parts != 0,
                                   .keeps_counters = given.keeps_counters != 0,
                                   .serves_gpu = given.serves_gpu != 0};
    absl::flat_hash_map<std::string, bool> answers;
    rewrite.never_waits = [&](const std::string& op) {
      const auto [answer, is_new] = answers.try_emplace(op);
      if (is_new && given.never_waits != nullptr)
        answer->second = given.never_waits(given.user_data, op.c_str()) != 0;
      return answer->second;
    };
    if (given.shape_of != nullptr) {
      rewrite.shape_of = [&](const std::string& node) {
        std::array<int64_t, 16> extents{};
        const int32_t rank =
            given.shape_of(given.user_data, node.c_str(), extents.data(), extents.size());
        if (rank < 0 || rank > std::ssize(extents)) return PartialShape();
        return PartialShape{Shape(extents.begin(), extents.begin() + rank)};
      };
    }
    if (given.find_function != nullptr) {
      rewrite.find_function = [&](const std::string& name) {
        size_t bytes = 0;
        const void* function = given.find_function(given.user_data, name.c_str(), &bytes);
        return function == nullptr ? std::string() : std::string(Bytes(function, bytes));
      };
    }
    FRIT_ASSIGN_OR_RETURN(rewrite.fetches,
                          ReadStrings("fetches", given.fetches, given.fetch_count));
    FRIT_ASSIGN_OR_RETURN(rewrite.preserved,
                          ReadStrings("preserved", given.preserved, given.preserved_count));
    FRIT_ASSIGN_OR_RETURN(std::optional<EmbeddedGraph> graph,
                          RewriteEmbedded(*engine->engine, Bytes(graph_def, size), rewrite));
    *rewritten = graph ? new FritGraph{*std::move(graph)} : nullptr;
    return absl::OkStatus();
  });
}

FritError* frit_launch_create(FritEngine* engine, const void* node_def, size_t size,
                              FritLaunch** launch) {
  return Guard(__func__, {engine, node_def, launch}, [&] {
    FRIT_ASSIGN_OR_RETURN(auto shared, engine->clusters.For(Bytes(node_def, size)));
    auto created = std::make_unique<FritLaunch>(std::make_unique<EmbeddedLaunch>(std::move(shared)),
                                                engine->gpu);
    const std::vector<EmbeddedInput>& inputs = created->launch->embedded().inputs;
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (inputs[i].is_guarded) created->guarded.push_back(i);
    }
    *launch = created.release();
    return absl::OkStatus();
  });
}

void frit_launch_free(FritLaunch* launch) { delete launch; }

size_t frit_launch_input_count(const FritLaunch* launch) {
  return launch ? launch->launch->embedded().inputs.size() + launch->guarded.size() : 0;
}

size_t frit_launch_output_count(const FritLaunch* launch) {
  return launch ? launch->launch->num_outputs() : 0;
}

FritError* frit_launch_input(const FritLaunch* launch, size_t input, FritLaunchInputInfo* info) {
  return Guard(__func__, {launch, info}, [&] {
    FRIT_RETURN_IF_ERROR(CheckIndex("input", input, frit_launch_input_count(launch)));
    const EmbeddedCluster& embedded = launch->launch->embedded();
    if (input < embedded.inputs.size()) {
      return WriteStruct(Describe(embedded, static_cast<int>(input)), info);
    }
    return WriteStruct({.kind = FRIT_INPUT_GUARD,
                        .dtype = FRIT_BOOL,
                        .variable = launch->guarded[input - embedded.inputs.size()],
                        .user = "",
                        .user_op = ""},
                       info);
  });
}

FritError* frit_launch_run(FritLaunch* launch, const FritLaunchRun* run, int32_t* ran) {
  return Guard(__func__, {launch, run, ran}, [&] {
    FRIT_ASSIGN_OR_RETURN(const FritLaunchRun given, ReadStruct(run));
    CallerArrays inputs;
    FRIT_RETURN_IF_ERROR(ReadInputs(*launch->launch, given.inputs, given.input_count, inputs));
    const size_t count = frit_launch_output_count(launch);
    if (given.output_count != count || (count > 0 && given.outputs == nullptr)) {
      return InvalidArgument("the launch needs room for exactly ", count, " outputs");
    }
    RunResults results(count);
    const Retainer retainer{given.retain, given.release, given.user_data, given.is_abandoned};
    LaunchOptions stop{given.cancellation != nullptr ? &given.cancellation->cancellation : nullptr};
    if (given.timeout_seconds > 0) {
      constexpr double kForEver = 1e9;
      stop.timeout = std::chrono::duration_cast<std::chrono::nanoseconds>(
          std::chrono::duration<double>(std::min(given.timeout_seconds, kForEver)));
    }
    if (launch->gpu && (given.allocate == nullptr || given.release == nullptr)) {
      return InvalidArgument("a launch on the caller's GPU needs `allocate` and `release`");
    }
    FRIT_ASSIGN_OR_RETURN(
        const bool has_run,
        launch->gpu ? launch->launch->RunOnGpu(inputs, *launch->gpu,
                                               {given.allocate, given.release, given.user_data},
                                               results.tensors(), stop)
                    : launch->launch->Run(inputs, retainer, results.tensors(), stop));
    if (has_run) results.GiveTo(given.outputs);
    *ran = has_run;
    return absl::OkStatus();
  });
}

FritError* frit_launch_fallback(const FritLaunch* launch, const FritBuffer* inputs,
                                size_t input_count, FritGraph** graph) {
  return Guard(__func__, {launch, graph}, [&] {
    const EmbeddedLaunch& embedded = *launch->launch;
    CallerArrays arrays;
    FRIT_RETURN_IF_ERROR(ReadInputs(embedded, inputs, input_count, arrays));
    FRIT_ASSIGN_OR_RETURN(const Graph fallback,
                          MakeFallbackGraph(embedded.embedded(), embedded.FindAliases(arrays)));
    FRIT_ASSIGN_OR_RETURN(std::string bytes, SerializeGraphDef(fallback, Encoding::kBinary));
    *graph = new FritGraph{{std::move(bytes)}};
    return absl::OkStatus();
  });
}
