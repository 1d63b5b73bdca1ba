#include "jit/launch/compiler.h"

#include <chrono>

#include "codegen/lowering/lower_graph.h"
#include "codegen/script/script_executable.h"
#include "codegen/script/split.h"
#include "jit/cache/code_cache.h"
#include "jit/diagnostics/dump.h"
#include "jit/diagnostics/exit_report.h"
#include "jit/launch/complex_boundary.h"
#include "jit/launch/in_place_updates.h"
#include "runtime/base/status.h"

namespace frit {
namespace {

std::vector<DType> TypesOf(const std::vector<int>& arguments, const Signature& signature) {
  std::vector<DType> types(arguments.size());
  for (size_t i = 0; i < types.size(); ++i) types[i] = signature[arguments[i]].type.dtype;
  return types;
}

// Of the body's results, and then of the variables that it updates.
std::vector<DType> ResultTypes(const Graph& body, const LoweredGraph& lowered,
                               const Signature& signature) {
  std::vector<DType> types = TypesOf(lowered.updated_arguments, signature);
  types.insert(types.begin(), lowered.function.results().size() - types.size(), DType::kInvalid);
  for (const Node* node : body.nodes()) {
    if (node->op == kRetvalOp) types[node->attr<int64_t>("index")] = node->attr<DType>("T");
  }
  return types;
}

// While it plans a block of a script, `block_name` is the prefix of that block's dumps.
absl::StatusOr<std::unique_ptr<Executable>> PlanAndBind(
    const Cluster& cluster, LoweredGraph& lowered, CodeCache::Compilation& cached,
    const Backend& backend, const CompileOptions& options, std::string& block_name) {
  if (lowered.structure == nullptr) {
    FRIT_ASSIGN_OR_RETURN(Blueprint blueprint,
                          cached.Plan(std::move(lowered.function), options.updates));
    ReportPlans(cluster, {&blueprint, 1});
    return Executable::Bind(std::move(blueprint), backend, options);
  }
  SplitFunction split = Split(lowered.function, *lowered.structure);
  if (options.dump) options.dump("script.txt", ScriptText(split.script));
  if (cluster.has_loop && !split.blocks.empty() && TakesLong(split.blocks.back().function)) {
    split.blocks.back().updates.clear();
  }
  std::vector<Blueprint> blueprints;
  for (auto& [function, updates] : split.blocks) {
    block_name = absl::StrCat("block_", blueprints.size(), "_");
    FRIT_ASSIGN_OR_RETURN(blueprints.emplace_back(), cached.Plan(std::move(function), updates));
  }
  block_name.clear();
  ReportPlans(cluster, blueprints);
  return BindScript(std::move(split.script), std::move(blueprints), backend, options);
}

}  // namespace

ClusterCompiler::ClusterCompiler(std::unique_ptr<Backend> backend, const Flags& flags, Stats& stats)
    : backend_(std::move(backend)),
      flags_(flags),
      stats_(stats),
      plan_budget_(flags.memory_cache_max_bytes),
      prepared_(MakePreparedStore()),
      code_cache_(std::make_unique<CodeCache>(*backend_, flags, stats)) {}

ClusterCompiler::~ClusterCompiler() = default;

absl::StatusOr<CompiledCluster> ClusterCompiler::Compile(const std::string& name,
                                                         const Cluster& cluster,
                                                         const LoweringOrder& order,
                                                         const Signature& signature,
                                                         ThreadPool* pool) {
  const ScopedLimits limits(flags_.limits);
  const auto start = std::chrono::steady_clock::now();
  const DumpSink dump = OpenDump(flags_.dump_dir, name);
  if (dump) dump("signature.txt", SignatureToString(signature));
  absl::StatusOr<CompiledCluster> compiled =
      LowerAndCompile(name, cluster, order, signature, pool, dump);
  const std::chrono::nanoseconds elapsed = std::chrono::steady_clock::now() - start;
  stats_.Add(Counter::kCompileTime, elapsed.count());
  stats_.Add(compiled.ok() ? Counter::kPlans : Counter::kCompileFailures);
  return compiled;
}

absl::StatusOr<CompiledCluster> ClusterCompiler::LowerAndCompile(
    const std::string& name, const Cluster& cluster, const LoweringOrder& order,
    const Signature& signature, ThreadPool* pool, const DumpSink& dump) {
  FRIT_ASSIGN_OR_RETURN(LoweredGraph lowered, LowerGraph(cluster.body, order, signature));
  std::vector<DType> result_types = ResultTypes(cluster.body, lowered, signature);
  std::string block_name;
  const DumpSink dump_of_block =
      !dump ? dump : [&](const std::string& file, const std::string& text) {
        dump(block_name + file, text);
      };
  CodeCache::Compilation cached(*code_cache_, name, cluster.body, signature, pool, dump_of_block);
  CompileOptions options;
  if (!cluster.has_loop || !TakesLong(lowered.function)) options.updates = InPlaceUpdates(lowered);
  options.kernels = [&](std::span<const Kernel* const> kernels) { return cached.Kernels(kernels); };
  const auto weights = std::make_shared<HeldWeights>();
  options.prepared = ListenTo(*prepared_, [this, weights](const auto& value, int64_t bytes) {
    weights->Add(value, bytes);
    plan_budget_.NoteWeights(bytes);
  });
  options.dump = dump;
  FRIT_ASSIGN_OR_RETURN(std::unique_ptr<Executable> executable,
                        PlanAndBind(cluster, lowered, cached, *backend_, options, block_name));
  executable =
      WithComplexBoundary(std::move(executable), TypesOf(lowered.parameter_arguments, signature),
                          std::move(result_types));
  const int64_t byte_size = executable->byte_size();
  return CompiledCluster{std::move(executable), std::move(lowered.parameter_arguments),
                         std::move(lowered.updated_arguments), byte_size, weights};
}

}  // namespace frit
