#include "jit/engine/compiler.h"

#include <chrono>
#include <utility>

#include "jit/engine/cache/code_cache.h"
#include "jit/engine/reporting/dump.h"
#include "runtime/base/status.h"

namespace frit {

namespace {

CompileOptions OptionsOf(const Compiler::Request& request, const Flags& flags) {
  return {.stays_stoppable = request.front_end.has_loop,
          .may_assume = request.may_assume,
          .quantization = flags.quantization};
}

}  // namespace

Compiler::Compiler(std::unique_ptr<Backend> backend, const Flags& flags, Stats& stats)
    : backend_(std::move(backend)),
      flags_(flags),
      stats_(stats),
      plan_budget_(flags.memory_cache_max_bytes),
      code_cache_(std::make_unique<CodeCache>(*backend_, flags, stats)) {}

Compiler::~Compiler() = default;

void Compiler::Count(const FrontEnd& front_end, std::chrono::steady_clock::time_point start,
                     bool has_compiled) {
  const std::chrono::nanoseconds elapsed = std::chrono::steady_clock::now() - start;
  stats_.Add(Counter::kCompileTime, elapsed.count());
  if (front_end.time_spent) front_end.time_spent->compiling_ns += elapsed.count();
  stats_.Add(has_compiled ? Counter::kPlans : Counter::kCompileFailures);
}

std::optional<absl::StatusOr<CompiledCluster>> Compiler::CompileAtOnce(const Request& request) {
  const auto start = std::chrono::steady_clock::now();
  const auto member = request.families.Find(request.signature, request.may_assume);
  if (!member) return std::nullopt;
  Program program = FillIn(member->family->outline, member->values, code_cache_->target());
  std::optional<MachineCode> code = request.families.FindCode(program.kernels);
  if (!code) return std::nullopt;
  absl::StatusOr<CompiledCluster> compiled =
      Link(request.front_end, std::move(program), *std::move(code), member->family->boundary);
  Count(request.front_end, start, compiled.ok());
  if (compiled.ok()) stats_.Add(Counter::kPlansFromFamilies);
  return compiled;
}

absl::StatusOr<CompiledCluster> Compiler::Compile(const Request& request, ThreadPool* pool) {
  const ScopedLimits limits(flags_.limits);
  const auto start = std::chrono::steady_clock::now();
  absl::StatusOr<CompiledCluster> compiled = CompileAnew(request, pool);
  Count(request.front_end, start, compiled.ok());
  return compiled;
}

absl::StatusOr<std::optional<BoundProgram>> Compiler::ProgramForChangingShapes(
    const Request& request) {
  const auto& [front_end, families, signature, may_assume] = request;
  const Target& target = code_cache_->target();
  const CompileOptions options = OptionsOf(request, flags_);
  std::optional<Families::Member> member = families.Find(signature, may_assume);
  if (!member) {
    const std::optional<std::vector<int>> groups = families.NoteStranger(signature);
    if (!groups) return std::nullopt;
    if (families.AffordsTrace()) {
      // An error's message would hold placeholders, so it is left to arise again below.
      absl::StatusOr<Family> family =
          Family::Compile(front_end, signature, *groups, target, options);
      if (family.ok()) member = families.Add(*std::move(family));
    }
  }
  if (member)
    return BoundProgram{FillIn(member->family->outline, member->values, target),
                        member->family->boundary};
  FRIT_ASSIGN_OR_RETURN(Lowered lowered, front_end.lower(signature));
  FRIT_ASSIGN_OR_RETURN(Program program, frit::Compile(std::move(lowered.module), target, options));
  return BoundProgram{std::move(program), std::move(lowered.boundary)};
}

absl::StatusOr<CompiledCluster> Compiler::CompileAnew(const Request& request, ThreadPool* pool) {
  const auto& [front_end, families, signature, may_assume] = request;
  const DumpSink dump = OpenDump(flags_.dump_dir, front_end.name);
  if (dump) dump("signature.txt", SignatureToString(signature));
  CodeCache::Compilation cached(*code_cache_, front_end.name, front_end.structure, signature, pool,
                                dump);

  // A dump is to show each signature, and a cache that is filled for another machine to hold each.
  if (!dump && flags_.arch.empty()) {
    FRIT_ASSIGN_OR_RETURN(std::optional<BoundProgram> bound, ProgramForChangingShapes(request));
    if (bound) {
      std::optional<MachineCode> code = families.FindCode(bound->program.kernels);
      if (!code) {
        FRIT_ASSIGN_OR_RETURN(code, cached.CodeFor(bound->program));
        families.AddCode(bound->program.kernels, *code);
      }
      return Link(front_end, std::move(bound->program), *std::move(code), bound->boundary);
    }
  }
  FRIT_ASSIGN_OR_RETURN(BoundProgram bound, cached.ProgramFor(front_end.source, front_end.lower,
                                                              OptionsOf(request, flags_)));
  FRIT_ASSIGN_OR_RETURN(MachineCode code, cached.CodeFor(bound.program));
  return Link(front_end, std::move(bound.program), std::move(code), bound.boundary);
}

absl::StatusOr<CompiledCluster> Compiler::Link(const FrontEnd& front_end, Program program,
                                               MachineCode code, const Boundary& boundary) {
  if (front_end.on_compiled) front_end.on_compiled(program);
  for (const int result : boundary.complex_results) {
    Program::ResultType& type = program.result_types[result];
    type.dtype = type.dtype == DType::kFloat32 ? DType::kComplex64 : DType::kComplex128;
    type.shape.pop_back();
  }
  for (const auto& [result, dtype] : boundary.quantized_results)
    program.result_types[result].dtype = dtype;
  const int64_t byte_size = program.ByteSize();
  const auto weights = std::make_shared<HeldWeights>();
  const auto charge = [this, weights](const PreparedRef& prepared) {
    weights->Add(prepared, prepared->value.byte_size());
    plan_budget_.NoteWeights(prepared->value.byte_size());
  };
  FRIT_ASSIGN_OR_RETURN(
      std::unique_ptr<Executable> executable,
      Executable::Create(std::move(program), std::move(code), *backend_, prepared_, charge));
  return CompiledCluster{std::move(executable), boundary.parameter_arguments,
                         boundary.updated_arguments, byte_size, weights};
}

}  // namespace frit
