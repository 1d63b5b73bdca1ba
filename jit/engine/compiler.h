#pragma once

#include <memory>

#include "jit/engine/cache/plan_cache.h"
#include "jit/engine/families.h"
#include "jit/engine/front_end.h"
#include "jit/engine/options/flags.h"
#include "jit/engine/reporting/stats.h"

namespace frit {

struct BoundProgram;
class CodeCache;
class ThreadPool;

// Makes executables for one back end, through the caches. Thread-safe.
//
//   signature -> (cache, or front end and Compile) -> Program -> (cache or LLVM) -> Executable
//
// Once a piece's shapes keep changing, its programs are filled in from families instead.
class Compiler {
 public:
  // `flags` and `stats` must outlive it, and it what it compiles.
  Compiler(std::unique_ptr<Backend> backend, const Flags& flags, Stats& stats);
  ~Compiler();

  PlanBudget& plan_budget() { return plan_budget_; }
  PreparedStore& prepared() { return prepared_; }
  Device& device() const { return backend_->device(); }

  // What to compile.
  struct Request {
    const FrontEnd& front_end;
    Families& families;  // The front end's.
    const Signature& signature;
    bool may_assume;  // See CompileOptions.
  };

  // Kernels compile side by side if there is a `pool`.
  absl::StatusOr<CompiledCluster> Compile(const Request& request, ThreadPool* pool);

  // The same, if that takes neither a lowering nor new machine code, and so only microseconds.
  std::optional<absl::StatusOr<CompiledCluster>> CompileAtOnce(const Request& request);

 private:
  absl::StatusOr<CompiledCluster> CompileAnew(const Request& request, ThreadPool* pool);
  // Nothing until they have changed often. Such a program is not worth a place in the disk cache.
  absl::StatusOr<std::optional<BoundProgram>> ProgramForChangingShapes(const Request& request);
  absl::StatusOr<CompiledCluster> Link(const FrontEnd& front_end, Program program, MachineCode code,
                                       const Boundary& boundary);
  void Count(const FrontEnd& front_end, std::chrono::steady_clock::time_point start,
             bool has_compiled);

  std::unique_ptr<Backend> backend_;
  const Flags& flags_;
  Stats& stats_;
  PlanBudget plan_budget_;
  PreparedStore prepared_;
  std::unique_ptr<CodeCache> code_cache_;
};

}  // namespace frit
