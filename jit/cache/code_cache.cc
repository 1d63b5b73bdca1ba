#include "jit/cache/code_cache.h"

#include <chrono>
#include <optional>
#include <utility>

#include "codegen/ir/text.h"
#include "jit/cache/format/kernel_source.h"
#include "jit/cache/stand_in_targets.h"
#include "runtime/base/status.h"

namespace frit {
namespace {

using Clock = std::chrono::steady_clock;

int64_t NanosecondsSince(Clock::time_point start) {
  return std::chrono::nanoseconds(Clock::now() - start).count();
}

std::vector<const Plan*> PlansOf(const Blueprint& blueprint) {
  std::vector<const Plan*> plans = {&blueprint.main};
  for (const Blueprint::Recipe& recipe : blueprint.recipes) plans.push_back(&recipe.plan);
  return plans;
}

// Planning consumes a function, and copying it is much quicker than printing it beforehand.
std::shared_ptr<const ir::Function> CopyOf(const ir::Function& function) {
  auto copy = std::make_shared<ir::Function>();
  for (const auto& original : function.instructions()) {
    ir::Instruction instruction = *original;
    for (const ir::Instruction*& operand : instruction.operands) operand = &copy->at(operand->id);
    copy->Append(std::move(instruction));
  }
  for (const ir::Instruction* result : function.results()) copy->AddResult(&copy->at(result->id));
  return copy;
}

}  // namespace

CodeCache::CodeCache(const Backend& backend, const Flags& flags, Stats& stats)
    : backend_(backend),
      flags_(flags),
      stats_(stats),
      targets_{backend.target()},
      disk_(flags.cache) {
  targets_[0].allows_winograd = flags.winograd;
  targets_[0].allows_tf32 = flags.tf32 && backend.target().kind == DeviceKind::kGpu;
  if (!disk_.is_on() || !flags.arch.empty()) return;
  for (Target& stand_in : StandInTargets(targets_[0])) targets_.push_back(std::move(stand_in));
}

CodeCache::Compilation::Compilation(CodeCache& cache, const std::string& cluster_name,
                                    const Graph& body, const Signature& signature, ThreadPool* pool,
                                    DumpSink dump)
    : cache_(cache), pool_(pool), dump_(std::move(dump)) {
  if (!cache.disk_.is_writable()) return;
  provenance_ =
      std::make_shared<Provenance>(cluster_name, body, signature, cache.targets()[0], cache.flags_);
}

CodeCache::Compilation::~Compilation() { cache_.disk_.Record(usage_); }

absl::StatusOr<Blueprint> CodeCache::Compilation::Plan(
    ir::Function function, std::span<const CompileOptions::Update> updates) {
  const Target& target = cache_.targets()[0];
  if (!cache_.disk_.is_on()) return MakeBlueprint(std::move(function), target, updates, dump_);

  const PlanSource source(function, updates, cache_.digests_);
  if (std::optional<Blueprint> found = FindPlan(source)) return *std::move(found);
  ++usage_.plan_misses;
  std::shared_ptr<const ir::Function> lowered = provenance_ ? CopyOf(function) : nullptr;
  const Clock::time_point start = Clock::now();
  FRIT_ASSIGN_OR_RETURN(Blueprint blueprint,
                        MakeBlueprint(std::move(function), target, updates, dump_));
  if (provenance_) SavePlan(source, std::move(lowered), blueprint, NanosecondsSince(start));
  return blueprint;
}

std::optional<Blueprint> CodeCache::Compilation::FindPlan(const PlanSource& source) {
  if (dump_) return std::nullopt;
  for (const Target& target : cache_.targets()) {
    const std::optional<CacheEntry> entry = cache_.disk_.Find(source.KeyFor(target));
    if (!entry) continue;
    std::optional<Blueprint> blueprint = source.Decode(entry->section(kBlueprintSection));
    if (!blueprint) continue;
    cache_.stats_.Add(Counter::kPlansFromDisk);
    ++usage_.plan_hits;
    usage_.saved_ns += entry->label.compile_ns;
    if (provenance_) NoteUses(*blueprint, entry->label.key);
    return blueprint;
  }
  return std::nullopt;
}

void CodeCache::Compilation::SavePlan(const PlanSource& source,
                                      std::shared_ptr<const ir::Function> function,
                                      const Blueprint& blueprint, int64_t planning_ns) {
  const Target& target = cache_.targets()[0];
  CacheEntry entry = provenance_->NewEntry(kPlanEntry, source.KeyFor(target), planning_ns);
  NoteUses(blueprint, entry.label.key);
  entry.sections[kBlueprintSection] = source.Encode(blueprint);
  for (const frit::Plan* plan : PlansOf(blueprint)) {
    for (const Kernel& kernel : plan->kernels) {
      absl::StrAppend(&entry.sections[kKernelsSection], KernelKey(KernelSource(kernel, target)),
                      "\n");
    }
  }
  cache_.disk_.Save([entry = std::move(entry), function = std::move(function),
                     origins = source.references().origins]() mutable {
    std::string& nodes = entry.sections[kNodesSection];
    for (const auto& origin : origins) absl::StrAppend(&nodes, *origin, "\n");
    entry.label.ops = SummarizeOps(nodes);
    entry.sections[kIrSection] = Print(*function, {.max_constant_elements = 16, .origins = true});
    return std::move(entry);
  });
}

void CodeCache::Compilation::NoteUses(const Blueprint& blueprint, const std::string& plan_key) {
  for (const frit::Plan* plan : PlansOf(blueprint)) {
    for (int i = 0; i < std::ssize(plan->kernels); ++i) {
      uses_[&plan->kernels[i]] = {plan_key, DescribeSteps(*plan, i)};
    }
  }
}

// A kernel on its way through the levels.
struct CodeCache::Compilation::Wanted {
  const Kernel* kernel;
  std::string source;
  std::string key;
  std::optional<CacheEntry> stored;
  bool was_compiled = false;
};

absl::StatusOr<std::vector<KernelCache::Code>> CodeCache::Compilation::Kernels(
    std::span<const Kernel* const> kernels) {
  // With the directories in the key, each kernel gets written there, even if a session that uses
  // others has compiled it before.
  const Flags& flags = cache_.flags_;
  const std::string scope = absl::StrCat("\n", cache_.backend_.device().name(), " ", flags.arch,
                                         "\n", flags.dump_dir, "\n", flags.cache.directory);
  std::vector<Wanted> wanted(kernels.size());
  std::vector<std::string> memory_keys(kernels.size());
  for (size_t i = 0; i < kernels.size(); ++i) {
    wanted[i].kernel = kernels[i];
    wanted[i].source = KernelSource(*kernels[i], cache_.targets()[0]);
    wanted[i].key = KernelKey(wanted[i].source);
    memory_keys[i] = wanted[i].key + scope;
  }
  absl::StatusOr<std::vector<KernelCache::Code>> code = KernelCache::Process().GetOrProduce(
      memory_keys,
      [&](int i) {
        LookUp(wanted[i]);
        return Produce(wanted[i]);
      },
      pool_, flags.memory_cache_max_bytes);
  for (const Wanted& one : wanted) {
    usage_.kernel_misses += one.was_compiled ? 1 : 0;
    if (!one.stored) continue;
    ++usage_.kernel_hits;
    usage_.saved_ns += one.stored->label.compile_ns;
  }
  return code;
}

void CodeCache::Compilation::LookUp(Wanted& wanted) const {
  if (dump_) return;
  wanted.stored = cache_.disk_.Find(wanted.key);
  for (const Target& stand_in : cache_.targets().subspan(1)) {
    if (wanted.stored) return;
    wanted.stored = cache_.disk_.Find(KernelKey(KernelSource(*wanted.kernel, stand_in)));
  }
}

absl::StatusOr<KernelCache::Code> CodeCache::Compilation::Produce(Wanted& wanted) {
  const Backend& backend = cache_.backend_;
  if (wanted.stored) {
    absl::StatusOr<KernelCache::Code> loaded = backend.Load(wanted.stored->section(kCodeSection));
    if (loaded.ok()) {
      cache_.stats_.Add(Counter::kKernelsFromDisk);
      return loaded;
    }
    wanted.stored.reset();
  }
  const Clock::time_point start = Clock::now();
  FRIT_ASSIGN_OR_RETURN(std::string code, backend.Compile(*wanted.kernel, dump_));
  const int64_t compile_ns = NanosecondsSince(start);
  wanted.was_compiled = true;
  cache_.stats_.Add(Counter::kKernelsCompiled);
  FRIT_ASSIGN_OR_RETURN(KernelCache::Code loaded, backend.Load(code));
  if (provenance_) SaveKernel(wanted, std::move(code), compile_ns);
  return loaded;
}

void CodeCache::Compilation::SaveKernel(const Wanted& wanted, std::string code,
                                        int64_t compile_ns) const {
  CacheEntry entry = provenance_->NewEntry(kKernelEntry, wanted.key, compile_ns);
  entry.sections[kCodeSection] = std::move(code);
  entry.sections[kSourceSection] = wanted.source;
  entry.sections[kIrSection] = KernelText(*wanted.kernel);
  if (const auto use = uses_.find(wanted.kernel); use != uses_.end()) {
    entry.sections[kPlanSection] = use->second.plan_key;
    entry.sections[kNodesSection] = use->second.steps;
    entry.label.ops = SummarizeOps(use->second.steps);
  }
  cache_.disk_.Save([entry = std::move(entry)]() mutable { return std::move(entry); });
}

}  // namespace frit
