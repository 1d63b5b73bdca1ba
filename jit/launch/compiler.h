#pragma once

#include <memory>
#include <string>

#include "cluster/launch_node.h"
#include "codegen/backend.h"
#include "codegen/executable.h"
#include "jit/cache/plan_cache.h"
#include "jit/diagnostics/stats.h"
#include "jit/flags/flags.h"

namespace frit {

class CodeCache;
class LoweringOrder;
class ThreadPool;

// Compiles the clusters of one session for one back end, through the caches. Thread-safe.
class ClusterCompiler {
 public:
  // `flags` and `stats` must outlive it.
  ClusterCompiler(std::unique_ptr<Backend> backend, const Flags& flags, Stats& stats);
  ~ClusterCompiler();

  const Flags& flags() const { return flags_; }
  Stats& stats() { return stats_; }
  PlanBudget& plan_budget() { return plan_budget_; }
  PreparedStore& prepared() { return *prepared_; }
  const Backend& backend() const { return *backend_; }
  Device& device() const { return backend_->device(); }

  // `order` is that of the cluster's body. Kernels compile side by side if there is a `pool`.
  absl::StatusOr<CompiledCluster> Compile(const std::string& name, const Cluster& cluster,
                                          const LoweringOrder& order, const Signature& signature,
                                          ThreadPool* pool);

 private:
  absl::StatusOr<CompiledCluster> LowerAndCompile(const std::string& name, const Cluster& cluster,
                                                  const LoweringOrder& order,
                                                  const Signature& signature, ThreadPool* pool,
                                                  const DumpSink& dump);

  std::unique_ptr<Backend> backend_;
  const Flags& flags_;
  Stats& stats_;
  PlanBudget plan_budget_;
  std::shared_ptr<PreparedStore> prepared_;
  std::unique_ptr<CodeCache> code_cache_;
};

}  // namespace frit
