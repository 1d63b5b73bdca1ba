#pragma once

#include <memory>

#include "jit/engine/cache/plan_cache.h"
#include "jit/engine/front_end.h"
#include "jit/engine/options/flags.h"
#include "jit/engine/reporting/stats.h"

namespace frit {

class CodeCache;
class ThreadPool;

// Makes executables for one back end, through the caches. Thread-safe.
//
//   signature -> front end -> Module -> (cache or Compile) -> Program -> (cache or LLVM) ->
//   Executable
class Compiler {
 public:
  // `flags` and `stats` must outlive it, and it what it compiles.
  Compiler(std::unique_ptr<Backend> backend, const Flags& flags, Stats& stats);
  ~Compiler();

  PlanBudget& plan_budget() { return plan_budget_; }
  PreparedStore& prepared() { return prepared_; }
  Device& device() const { return backend_->device(); }

  // Kernels compile side by side if there is a `pool`. See CompileOptions for `may_assume`.
  absl::StatusOr<CompiledCluster> Compile(const FrontEnd& front_end, const Signature& signature,
                                          bool may_assume, ThreadPool* pool);

 private:
  absl::StatusOr<CompiledCluster> LowerAndCompile(const FrontEnd& front_end,
                                                  const Signature& signature, bool may_assume,
                                                  ThreadPool* pool);

  std::unique_ptr<Backend> backend_;
  const Flags& flags_;
  Stats& stats_;
  PlanBudget plan_budget_;
  PreparedStore prepared_;
  std::unique_ptr<CodeCache> code_cache_;
};

}  // namespace frit
