#include "jit/stablehlo/stablehlo_module.h"

#include <cstring>

#include "absl/container/fixed_array.h"
#include "absl/hash/hash.h"
#include "jit/engine/weights/caller_memory.h"
#include "jit/explain/exit_report.h"
#include "jit/explain/explanation.h"
#include "runtime/base/cancellation.h"
#include "runtime/base/status.h"
#include "runtime/program/float_mode.h"

namespace frit {
namespace {

template <typename Visitor>
void ForEachOp(const stablehlo::Body& body, const Visitor& visit) {
  for (const stablehlo::Operation& op : std::span(body.ops).first(body.ops.size() - 1)) {
    visit(op);
    for (const stablehlo::Body& region : op.regions) ForEachOp(region, visit);
  }
}

// Of all its ops, as they are written: "add_v1".
std::vector<absl::string_view> OpNames(const stablehlo::Artifact& artifact) {
  std::map<absl::string_view, const stablehlo::Body*> bodies;
  for (const auto& [name, function] : artifact.functions) bodies[name] = &function.body();
  std::vector<absl::string_view> names;
  for (const auto& [name, body] : bodies) {
    ForEachOp(*body, [&](const stablehlo::Operation& op) { names.push_back(op.name); });
  }
  return names;
}

bool IsLongProgram(const Program& program) {
  constexpr int64_t kCyclesPerMillisecond = 3'000'000;
  if (std::ranges::any_of(program.script.commands, &Command::repeats)) return true;
  int64_t cycles = 0;
  for (const Block& block : program.script.blocks) {
    for (const Wave& wave : program.script.plans[block.plan].waves) {
      for (const PlanStep& step : wave) cycles += step.work.cycles;
    }
  }
  return cycles >= kCyclesPerMillisecond;
}

RefPtr<Buffer> BufferOver(const stablehlo::ArrayType& type, void* data, int output) {
  return MakeRef<CallerBuffer>(output, CallerArray{type.dtype, type.shape, data},
                               /*writable=*/output >= 0);
}

}  // namespace

absl::StatusOr<std::shared_ptr<StablehloModule>> StablehloModule::Read(
    std::shared_ptr<Engine> engine, std::string bytes, Options options) {
  const ScopedLimits limits(engine->flags().limits);
  FRIT_ASSIGN_OR_RETURN(auto artifact, stablehlo::ReadArtifact(std::move(bytes)));
  std::shared_ptr<StablehloModule> module(
      new StablehloModule(std::move(engine), std::move(artifact), options));
  auto lowered = LowerArtifact(*module->artifact_, module->lowering_options_);
  FRIT_RETURN_IF_ERROR(Annotate(lowered.status(), "'", module->name(), "'"));
  module->lowered_ = *std::move(lowered);
  return module;
}

StablehloModule::StablehloModule(std::shared_ptr<Engine> engine,
                                 std::unique_ptr<const stablehlo::Artifact> artifact,
                                 Options options)
    : engine_(std::move(engine)),
      artifact_(std::move(artifact)),
      lowering_options_{.has_alternative = options.is_inside_xla},
      key_(absl::HashOf(artifact_->bytes)) {}

absl::Status StablehloModule::Compile() {
  std::call_once(compile_once_,
                 [&] { compiled_ = Annotate(CompileFirst(), "cannot compile '", name(), "'"); });
  return compiled_;
}

absl::Status StablehloModule::CompileFirst() {
  const ScopedLimits limits(engine_->flags().limits);
  Report();
  FRIT_RETURN_IF_ERROR(lowered_.status());
  FRIT_ASSIGN_OR_RETURN(compiler_, lowering_options_.has_alternative ? engine_->host_compiler()
                                   : lowered_.needs_exact_products   ? engine_->exact_compiler()
                                                                     : engine_->compiler());
  inputs_ = artifact_->Inputs();
  outputs_ = artifact_->Outputs();
  time_spent_ = ReportedTimeByKey(key_);
  weights_ = WeightFinder(lowered_.module);
  FRIT_ASSIGN_OR_RETURN(
      code_, CompileFor(std::vector<bool>(inputs_.size()), std::exchange(lowered_.module, {})));
  if (!engine_->flags().arch.empty()) return FailedPrecondition("--arch is for another machine");
  return absl::OkStatus();
}

// A module that is cut around its declined ops comes again in parts, which count the others.
void StablehloModule::Report() const {
  const std::vector<absl::string_view> ops =
      declined().empty() ? OpNames(*artifact_) : std::vector<absl::string_view>();
  Stats& stats = engine_->stats();
  stats.Add(Counter::kNodes, std::ssize(ops) + std::ssize(declined()));
  stats.Add(Counter::kNodesClustered, std::ssize(ops));
  stats.Add(Counter::kClusters, declined().empty() ? 1 : 0);
  ReportExplanation([&] {
    ClusterReport report{.nodes = static_cast<int>(ops.size() + declined().size()),
                         .nodes_clustered = static_cast<int>(ops.size())};
    for (const auto& [origin, reason] : declined()) {
      report.refusals.push_back({origin.node, origin.op, reason});
    }
    std::vector<Explanation::ClusterDetail> clusters;
    if (declined().empty()) {
      constexpr size_t kShortKeys = 1 << 24;
      auto& cluster = clusters.emplace_back(Explanation::ClusterDetail{
          {.name = absl::StrCat(name(), "_", absl::Hex(key_ % kShortKeys))}, key_});
      for (const absl::string_view op : ops) {
        ++cluster.ops[cluster.summary.nodes.emplace_back(op.substr(0, op.rfind("_v")))];
      }
      report.clusters.push_back(cluster.summary);
    }
    return Explain(" " + name(), std::move(report), std::move(clusters));
  });
}

absl::StatusOr<CompiledCluster> StablehloModule::CompileFor(const std::vector<bool>& stable,
                                                            ir::Module module) {
  Signature signature;
  for (size_t i = 0; i < inputs_.size(); ++i) {
    signature.push_back({.type = StoredType(inputs_[i].type), .stable = stable[i]});
  }
  const FrontEnd front_end{
      .name = name(),
      .lower = [&](const Signature&) { return Lowered{{module.function.Clone(), module.updates}}; },
      .source = [&] { return PieceSource{artifact_->bytes, lowered_.constants}; },
      .structure = [&] { return absl::StrJoin(OpNames(*artifact_), " "); },
      .on_compiled =
          [&](const Program& program) {
            if (code_.executable == nullptr) takes_long_ = IsLongProgram(program);
            ReportProgramByKey(key_, program);
          },
      .time_spent = time_spent_};
  Families families;
  return compiler_->Compile({front_end, families, signature, /*may_assume=*/false},
                            &engine_->host().pool());
}

int64_t StablehloModule::byte_size() const {
  return code_.byte_size + std::ssize(artifact_->bytes);
}

absl::Status StablehloModule::Launch(Executable& executable, std::span<Tensor> inputs,
                                     std::span<RefPtr<Buffer>> homes, std::span<Tensor> results,
                                     const Cancellation* cancellation) {
  const ScopedFloatMode float_mode;
  const ScopedLimits limits(engine_->flags().limits);
  engine_->stats().Add(Counter::kLaunches);
  if (time_spent_ == nullptr) return executable.RunInto(inputs, homes, results, cancellation);
  const auto start = TimeSpent::Clock::now();
  const absl::Status status = executable.RunInto(inputs, homes, results, cancellation);
  ++time_spent_->launches;
  time_spent_->running_ns += std::chrono::nanoseconds(TimeSpent::Clock::now() - start).count();
  return status;
}

absl::Status StablehloModule::RunInPlace(std::span<void* const> inputs,
                                         std::span<void* const> outputs,
                                         const Cancellation* cancellation) {
  if (compiler_->device().kind() != DeviceKind::kCpu) {
    return FailedPrecondition("'", name(), "' is compiled for ", compiler_->device().name());
  }
  absl::FixedArray<Tensor, 8> arguments(inputs.size());
  absl::FixedArray<Tensor, 8> results(outputs.size());
  absl::FixedArray<RefPtr<Buffer>, 8> homes(outputs.size());
  absl::FixedArray<bool> holds_input(outputs.size(), false);
  for (size_t i = 0; i < inputs.size(); ++i) {
    const auto& [type, is_donated, result] = inputs_[i];
    const bool is_home = result >= 0 && inputs[i] == outputs[result];
    if (is_home) holds_input[result] = true;
    arguments[i] = Tensor(type.dtype, {}, BufferOver(type, inputs[i], is_home ? result : -1));
  }
  for (int i = 0; i < std::ssize(outputs); ++i) {
    if (!holds_input[i]) homes[i] = BufferOver(outputs_[i], outputs[i], i);
  }
  FRIT_RETURN_IF_ERROR(Launch(*code_.executable, {arguments.data(), arguments.size()},
                              {homes.data(), homes.size()}, {results.data(), results.size()},
                              cancellation));

  // First no result may be left in memory that another is about to be copied to, as in a swap.
  for (int i = 0; i < std::ssize(results); ++i) {
    if (results[i].data() == outputs[i]) continue;
    const CallerBuffer* caller = CallerBuffer::Of(results[i]);
    const int host = caller == nullptr ? -1 : caller->input();
    if (host < 0 || results[host].data() == outputs[host]) continue;
    FRIT_ASSIGN_OR_RETURN(results[i], results[i].Clone());
  }
  for (size_t i = 0; i < results.size(); ++i) {
    if (results[i].data() == outputs[i] || results[i].size() == 0) continue;
    std::memcpy(outputs[i], results[i].data(), results[i].byte_size());
  }
  return absl::OkStatus();
}

Executable& StablehloModule::ExecutableFor(std::span<const Tensor> inputs) {
  constexpr size_t kMostVariants = 4;
  if (!weights_.has_candidates()) return *code_.executable;
  const std::scoped_lock lock(weights_mutex_);
  const std::optional<std::vector<bool>> stable = weights_.Observe(inputs);
  if (!stable) return *code_.executable;
  auto variant = code_by_weights_.find(*stable);
  if (variant == code_by_weights_.end()) {
    if (code_by_weights_.size() == kMostVariants) return *code_.executable;
    const auto compile = [&]() -> absl::StatusOr<CompiledCluster> {
      const ScopedLimits limits(engine_->flags().limits);
      FRIT_ASSIGN_OR_RETURN(lowered_, LowerArtifact(*artifact_, lowering_options_, *stable));
      return CompileFor(*stable, std::exchange(lowered_.module, {}));
    };
    variant = code_by_weights_.emplace(*stable, compile()).first;
  }
  return variant->second.ok() ? *variant->second->executable : *code_.executable;
}

absl::Status StablehloModule::Run(std::span<Tensor> inputs, std::span<Tensor> outputs,
                                  const Cancellation* cancellation) {
  for (size_t i = 0; i < inputs.size(); ++i) {
    const stablehlo::ArrayType& type = inputs_[i].type;
    if (inputs[i].dtype() != type.dtype || inputs[i].shape() != type.shape) {
      return InvalidArgument("input ", i, " of '", name(), "' must be ", DTypeName(type.dtype),
                             DimsToString(type.shape), ", but is ", inputs[i].TypeToString());
    }
    if (compiler_->device().kind() == DeviceKind::kCpu && inputs[i].device() == nullptr) continue;
    FRIT_ASSIGN_OR_RETURN(inputs[i], TransferTo(compiler_->device(), inputs[i]));
  }
  FRIT_RETURN_IF_ERROR(Launch(ExecutableFor(inputs), inputs, {}, outputs, cancellation));
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (!IsComplex(outputs_[i].dtype)) continue;
    outputs[i] = Tensor(outputs_[i].dtype, outputs_[i].shape, outputs[i].buffer());
  }
  return absl::OkStatus();
}

}  // namespace frit
