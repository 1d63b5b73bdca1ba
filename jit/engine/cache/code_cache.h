#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "codegen/compile.h"
#include "jit/engine/cache/kernel_cache.h"
#include "jit/engine/cache/provenance.h"
#include "jit/engine/disk/disk_cache.h"
#include "jit/engine/entries/program_source.h"
#include "jit/engine/options/flags.h"
#include "jit/engine/remote/remotes.h"
#include "jit/engine/reporting/stats.h"

namespace frit {

// The levels of cache between a session and one back end. Thread-safe.
//
//   programs: disk -> the front end and Compile
//   kernels:  memory -> disk -> the remote cache -> the compile service -> LLVM
class CodeCache {
 public:
  class Compilation;

  // All must outlive it.
  CodeCache(const Backend& backend, const Flags& flags, Stats& stats);

  const Target& target() const { return targets_[0]; }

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
  Compilation(CodeCache& cache, const std::string& cluster_name,
              const std::function<std::string()>& structure, const Signature& signature,
              ThreadPool* pool, DumpSink dump);
  ~Compilation();

  // Lowers and compiles, unless the disk has the result. Without a `piece` it cannot.
  absl::StatusOr<BoundProgram> ProgramFor(
      const std::function<PieceSource()>& piece,
      const std::function<absl::StatusOr<Lowered>(const Signature&)>& lower,
      const CompileOptions& options);
  // Of the program that it gave.
  absl::StatusOr<MachineCode> CodeFor(const Program& program);

 private:
  struct Wanted;

  std::optional<BoundProgram> FindProgram(const ProgramSource& source);
  void SaveProgram(const ProgramSource& source, std::shared_ptr<const ir::Module> module,
                   const BoundProgram& bound, int64_t planning_ns);
  void LookUp(std::span<const int> missing, std::span<Wanted> wanted) const;
  absl::StatusOr<KernelCache::Code> Produce(Wanted& wanted) const;
  CacheEntry EntryFor(const Wanted& wanted, std::string code, int64_t compile_ns) const;
  void Conclude(std::span<Wanted> wanted);

  CodeCache& cache_;
  const Signature& signature_;
  ThreadPool* pool_;
  DumpSink dump_;
  std::shared_ptr<const Provenance> provenance_;  // Null if nothing will be written.
  std::string program_key_;                       // Empty if the program has no entry.
  CacheUsage usage_;
};

}  // namespace frit
