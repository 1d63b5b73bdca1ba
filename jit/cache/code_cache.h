#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "codegen/blueprint.h"
#include "jit/cache/disk/disk_cache.h"
#include "jit/cache/format/plan_source.h"
#include "jit/cache/kernel_cache.h"
#include "jit/cache/provenance.h"
#include "jit/diagnostics/stats.h"
#include "jit/flags/flags.h"
#include "jit/service/client/remotes.h"

namespace frit {

// The levels of cache between a session and one back end. Thread-safe.
//
//   plans:    disk -> the planner
//   kernels:  memory -> disk -> the remote cache -> the compile service -> LLVM
class CodeCache {
 public:
  class Compilation;

  // All must outlive it.
  CodeCache(const Backend& backend, const Flags& flags, Stats& stats);

 private:
  // What is made here is made for the first. Entries for any of them will do.
  std::span<const Target> targets() const { return targets_; }

  const Backend& backend_;
  const Flags& flags_;
  Stats& stats_;
  std::vector<Target> targets_;
  DiskCache disk_;
  Remotes remotes_;
  ConstantDigests digests_;
};

// The way of one cluster through the caches, for one signature.
class CodeCache::Compilation {
 public:
  // Kernels load and compile side by side if there is a `pool`. With a `dump`, only memory is
  // consulted, so that there is something to dump.
  Compilation(CodeCache& cache, const std::string& cluster_name, const Graph& body,
              const Signature& signature, ThreadPool* pool, DumpSink dump);
  ~Compilation();

  // As MakeBlueprint.
  absl::StatusOr<Blueprint> Plan(ir::Function function,
                                 std::span<const CompileOptions::Update> updates);
  // A KernelProvider for the blueprints that Plan gave.
  absl::StatusOr<std::vector<KernelCache::Code>> Kernels(std::span<const Kernel* const> kernels);

 private:
  struct Wanted;

  // Of a kernel: the first plan that has it, and its steps there.
  struct Use {
    std::string plan_key;
    std::string steps;
  };

  std::optional<Blueprint> FindPlan(const PlanSource& source);
  void SavePlan(const PlanSource& source, std::shared_ptr<const ir::Function> function,
                const Blueprint& blueprint, int64_t planning_ns);
  void NoteUses(const Blueprint& blueprint, const std::string& plan_key);

  void LookUp(std::span<const int> missing, std::span<Wanted> wanted) const;
  absl::StatusOr<KernelCache::Code> Produce(Wanted& wanted) const;
  CacheEntry EntryFor(const Wanted& wanted, std::string code, int64_t compile_ns) const;
  void Conclude(std::span<Wanted> wanted);

  CodeCache& cache_;
  ThreadPool* pool_;
  DumpSink dump_;
  std::shared_ptr<const Provenance> provenance_;  // Null if nothing will be written.
  absl::flat_hash_map<const Kernel*, Use> uses_;
  CacheUsage usage_;
};

}  // namespace frit
