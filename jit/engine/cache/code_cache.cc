#include "jit/engine/cache/code_cache.h"

#include <chrono>
#include <optional>
#include <utility>

#include "jit/engine/cache/stand_in_targets.h"
#include "jit/engine/entries/kernel_source.h"
#include "jit/engine/options/target_choices.h"
#include "runtime/base/status.h"

namespace frit {
namespace {

using Clock = std::chrono::steady_clock;

int64_t NanosecondsSince(Clock::time_point start) {
  return std::chrono::nanoseconds(Clock::now() - start).count();
}

}  // namespace

CodeCache::CodeCache(const Backend& backend, const Flags& flags, Stats& stats)
    : backend_(backend),
      flags_(flags),
      stats_(stats),
      targets_{WithChoices(backend.target(), flags)},
      disk_(flags.cache),
      remotes_(flags.remote) {
  if ((!disk_.is_on() && !remotes_.is_on()) || !flags.arch.empty()) return;
  for (Target& stand_in : StandInTargets(targets_[0])) targets_.push_back(std::move(stand_in));
}

CodeCache::Compilation::Compilation(CodeCache& cache, const std::string& cluster_name,
                                    const std::function<std::string()>& structure,
                                    const Signature& signature, ThreadPool* pool, DumpSink dump)
    : cache_(cache), signature_(signature), pool_(pool), dump_(std::move(dump)) {
  if (!cache.disk_.is_writable() && !cache.remotes_.publishes()) return;
  provenance_ = std::make_shared<Provenance>(cluster_name, structure ? structure() : "", signature,
                                             cache.targets()[0], cache.flags_);
}

CodeCache::Compilation::~Compilation() { cache_.disk_.Record(usage_); }

absl::StatusOr<BoundProgram> CodeCache::Compilation::ProgramFor(
    const std::function<PieceSource()>& piece,
    const std::function<absl::StatusOr<Lowered>(const Signature&)>& lower,
    const CompileOptions& options) {
  std::optional<ProgramSource> source;
  if (piece && (cache_.disk_.is_on() || provenance_)) {
    source.emplace(piece(), signature_, options, cache_.digests_);
    if (std::optional<BoundProgram> found = FindProgram(*source)) return *std::move(found);
  }
  const Clock::time_point start = Clock::now();
  FRIT_ASSIGN_OR_RETURN(Lowered lowered, lower(signature_));
  if (source) ++usage_.plan_misses;
  // Compiling consumes a module, and copying it is much quicker than printing it beforehand.
  std::shared_ptr<const ir::Module> shown;
  if (source && provenance_) {
    shown = std::make_shared<ir::Module>(
        ir::Module{lowered.module.function.Clone(), lowered.module.updates});
  }
  BoundProgram bound{.boundary = std::move(lowered.boundary)};
  FRIT_ASSIGN_OR_RETURN(bound.program,
                        Compile(std::move(lowered.module), cache_.target(), options, dump_));
  if (shown) SaveProgram(*source, std::move(shown), bound, NanosecondsSince(start));
  return bound;
}

std::optional<BoundProgram> CodeCache::Compilation::FindProgram(const ProgramSource& source) {
  if (dump_) return std::nullopt;
  for (const Target& target : cache_.targets()) {
    const std::optional<CacheEntry> entry = cache_.disk_.Find(source.KeyFor(target));
    if (!entry) continue;
    std::optional<BoundProgram> bound = source.Decode(entry->section(kProgramSection));
    if (!bound) continue;
    cache_.stats_.Add(Counter::kPlansFromDisk);
    ++usage_.plan_hits;
    usage_.saved_ns += entry->label.compile_ns;
    program_key_ = entry->label.key;
    return bound;
  }
  return std::nullopt;
}

void CodeCache::Compilation::SaveProgram(const ProgramSource& source,
                                         std::shared_ptr<const ir::Module> module,
                                         const BoundProgram& bound, int64_t planning_ns) {
  const Target& target = cache_.target();
  program_key_ = source.KeyFor(target);
  CacheEntry entry = provenance_->NewEntry(kPlanEntry, program_key_, planning_ns);
  entry.sections[kProgramSection] = source.Encode(bound);
  for (const Kernel& kernel : bound.program.kernels) {
    absl::StrAppend(&entry.sections[kKernelsSection], KernelKey(KernelSource(kernel, target)),
                    "\n");
  }
  cache_.disk_.Save([entry = std::move(entry), module = std::move(module)]() mutable {
    DescribeModule(*module, entry);
    return std::move(entry);
  });
}

// A kernel on its way through the levels.
struct CodeCache::Compilation::Wanted {
  const Program* program;
  const Kernel* kernel;
  std::string source;
  std::string key;
  bool was_produced = false;                  // And so was not in memory.
  Counter level = Counter::kKernelsCompiled;  // Where its code came from then.
  std::optional<CacheEntry> entry;            // Of compiled code, only if it is to be written.
};

absl::StatusOr<MachineCode> CodeCache::Compilation::CodeFor(const Program& program) {
  const std::vector<Kernel>& kernels = program.kernels;
  // With the directories in the key, each kernel gets written there, even if a session that uses
  // others has compiled it before.
  const Flags& flags = cache_.flags_;
  const std::string scope = absl::StrCat("\n", cache_.backend_.device().name(), " ", flags.arch,
                                         "\n", flags.dump_dir, "\n", flags.cache.directory);
  std::vector<Wanted> wanted(kernels.size());
  std::vector<std::string> memory_keys(kernels.size());
  for (size_t i = 0; i < kernels.size(); ++i) {
    wanted[i].program = &program;
    wanted[i].kernel = &kernels[i];
    wanted[i].source = KernelSource(kernels[i], cache_.targets()[0]);
    wanted[i].key = KernelKey(wanted[i].source);
    memory_keys[i] = wanted[i].key + scope;
  }
  absl::StatusOr<MachineCode> code = KernelCache::Process().GetOrProduce(
      memory_keys, [&](int i) { return Produce(wanted[i]); }, pool_, flags.memory_cache_max_bytes,
      [&](std::span<const int> missing) { LookUp(missing, wanted); });
  Conclude(wanted);
  return code;
}

void CodeCache::Compilation::LookUp(std::span<const int> missing, std::span<Wanted> wanted) const {
  if (dump_) return;
  std::vector<Wanted*> asked;
  std::vector<RemoteQuery> queries;
  for (const int i : missing) {
    Wanted& one = wanted[i];
    std::vector<std::string> keys;
    for (const Target& target : cache_.targets()) {
      keys.push_back(keys.empty() ? one.key : KernelKey(KernelSource(*one.kernel, target)));
      one.entry = cache_.disk_.Find(keys.back());
      if (one.entry) break;
    }
    if (one.entry) {
      one.level = Counter::kKernelsFromDisk;
    } else if (cache_.remotes_.is_on()) {
      asked.push_back(&one);
      queries.push_back({one.source, std::move(keys)});
    }
  }
  cache_.remotes_.Find(queries);
  for (size_t i = 0; i < queries.size(); ++i) {
    asked[i]->entry = std::move(queries[i].found);
    asked[i]->level = Counter::kKernelsFromRemote;
  }
}

absl::StatusOr<KernelCache::Code> CodeCache::Compilation::Produce(Wanted& wanted) const {
  const Backend& backend = cache_.backend_;
  if (wanted.entry) {
    absl::StatusOr<KernelCache::Code> loaded = backend.Load(wanted.entry->section(kCodeSection));
    wanted.was_produced = loaded.ok();
    if (loaded.ok()) return loaded;
  }
  wanted.level = Counter::kKernelsCompiled;
  const Clock::time_point start = Clock::now();
  FRIT_ASSIGN_OR_RETURN(std::string code, backend.Compile(*wanted.kernel, dump_));
  const int64_t compile_ns = NanosecondsSince(start);
  FRIT_ASSIGN_OR_RETURN(KernelCache::Code loaded, backend.Load(code));
  wanted.entry.reset();
  if (provenance_) wanted.entry = EntryFor(wanted, std::move(code), compile_ns);
  wanted.was_produced = true;
  return loaded;
}

CacheEntry CodeCache::Compilation::EntryFor(const Wanted& wanted, std::string code,
                                            int64_t compile_ns) const {
  CacheEntry entry = provenance_->NewEntry(kKernelEntry, wanted.key, compile_ns);
  entry.sections[kCodeSection] = std::move(code);
  entry.sections[kSourceSection] = wanted.source;
  entry.sections[kIrSection] = KernelText(*wanted.kernel);
  entry.sections[kPlanSection] = program_key_;
  DescribeSteps(*wanted.program, static_cast<int>(wanted.kernel - wanted.program->kernels.data()),
                entry);
  return entry;
}

// Counts the kernels, and hands each to the levels that may lack it.
void CodeCache::Compilation::Conclude(std::span<Wanted> wanted) {
  std::vector<CacheEntry> published;
  for (Wanted& one : wanted) {
    if (!one.was_produced) continue;
    cache_.stats_.Add(one.level);
    const bool is_on_disk = one.level == Counter::kKernelsFromDisk;
    const bool is_remote = one.level == Counter::kKernelsFromRemote;
    ++(is_on_disk ? usage_.kernel_hits : usage_.kernel_misses);
    if (!one.entry) continue;
    CacheEntry& entry = *one.entry;
    if (is_on_disk) usage_.saved_ns += entry.label.compile_ns;
    if (is_remote && provenance_ && entry.label.key == one.key) {
      // The service does not know which model a kernel is for.
      entry = EntryFor(one, std::string(entry.section(kCodeSection)), entry.label.compile_ns);
    }
    // What the disk has goes out too, or a publisher with a warm cache would share nothing.
    if (!is_remote && cache_.remotes_.publishes()) published.push_back(entry);
    if (!is_on_disk) cache_.disk_.Save(std::move(entry));
  }
  cache_.remotes_.Publish(std::move(published));
}

}  // namespace frit
