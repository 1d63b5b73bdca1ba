#include "jit/engine/compiler.h"

#include <chrono>
#include <utility>

#include "jit/engine/cache/code_cache.h"
#include "jit/engine/reporting/dump.h"
#include "runtime/base/status.h"

namespace frit {

Compiler::Compiler(std::unique_ptr<Backend> backend, const Flags& flags, Stats& stats)
    : backend_(std::move(backend)),
      flags_(flags),
      stats_(stats),
      plan_budget_(flags.memory_cache_max_bytes),
      code_cache_(std::make_unique<CodeCache>(*backend_, flags, stats)) {}

Compiler::~Compiler() = default;

absl::StatusOr<CompiledCluster> Compiler::Compile(const FrontEnd& front_end,
                                                  const Signature& signature, bool may_assume,
                                                  ThreadPool* pool) {
  const ScopedLimits limits(flags_.limits);
  const auto start = std::chrono::steady_clock::now();
  absl::StatusOr<CompiledCluster> compiled =
      LowerAndCompile(front_end, signature, may_assume, pool);
  const std::chrono::nanoseconds elapsed = std::chrono::steady_clock::now() - start;
  stats_.Add(Counter::kCompileTime, elapsed.count());
  stats_.Add(compiled.ok() ? Counter::kPlans : Counter::kCompileFailures);
  return compiled;
}

absl::StatusOr<CompiledCluster> Compiler::LowerAndCompile(const FrontEnd& front_end,
                                                          const Signature& signature,
                                                          bool may_assume, ThreadPool* pool) {
  const DumpSink dump = OpenDump(flags_.dump_dir, front_end.name);
  if (dump) dump("signature.txt", SignatureToString(signature));
  FRIT_ASSIGN_OR_RETURN(Lowered lowered, front_end.lower(signature));

  CodeCache::Compilation cached(*code_cache_, front_end.name, front_end.structure, signature, pool,
                                dump);
  const CompileOptions options{.stays_stoppable = front_end.has_loop, .may_assume = may_assume};
  FRIT_ASSIGN_OR_RETURN(Program program, cached.ProgramFor(std::move(lowered.module), options));
  if (front_end.on_compiled) front_end.on_compiled(program);
  FRIT_ASSIGN_OR_RETURN(MachineCode code, cached.CodeFor(program));

  for (const int result : lowered.complex_results) {
    ir::Type& type = program.result_types[result];
    type.dtype = type.dtype == DType::kFloat32 ? DType::kComplex64 : DType::kComplex128;
    type.shape.pop_back();
  }
  const int64_t byte_size = program.ByteSize();
  const auto weights = std::make_shared<HeldWeights>();
  const auto charge = [this, weights](const PreparedRef& prepared) {
    weights->Add(prepared, prepared->value.byte_size());
    plan_budget_.NoteWeights(prepared->value.byte_size());
  };
  FRIT_ASSIGN_OR_RETURN(
      std::unique_ptr<Executable> executable,
      Executable::Create(std::move(program), std::move(code), *backend_, prepared_, charge));
  return CompiledCluster{std::move(executable), std::move(lowered.parameter_arguments),
                         std::move(lowered.updated_arguments), byte_size, weights};
}

}  // namespace frit
