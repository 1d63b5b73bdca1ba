// What the disk cache costs with few entries and with many.

#include <benchmark/benchmark.h>

#include <map>
#include <string>

#include "absl/strings/str_cat.h"
#include "jit/cache_tools/request.h"
#include "jit/engine/disk/disk_cache.h"
#include "jit/engine/entries/key.h"
#include "tests/support/runtime/scratch_directory.h"

namespace frit {
namespace {

std::string KeyOf(int64_t number) { return Digest({absl::StrCat(number)}); }

CacheFlags FilledWith(int64_t entries) {
  static std::map<int64_t, ScratchDirectory> directories;
  const auto [scratch, is_new] = directories.try_emplace(entries);
  const CacheDirectory directory = *CacheDirectory::Open(scratch->second.root());
  for (int64_t i = 0; is_new && i < entries; ++i) {
    const CacheEntry entry{{KeyOf(i), kKernelEntry, CompilerIdentity(), "znver3",
                            "/srv/models/ranker/17", "cluster_0", "MatMul*6 BiasAdd*6"},
                           {{kCodeSection, absl::StrCat(i, std::string(3000, 'c'))}}};
    FRIT_CHECK(directory.Write(entry.label.key, EncodeEntry(entry)).ok());
  }
  return {directory.path()};
}

// As in a run, the same few entries are wanted however many there are.
void CacheLookup(benchmark::State& state) {
  const DiskCache cache(FilledWith(state.range(0)));
  for (int64_t i = 0; [[maybe_unused]] auto _ : state)
    FRIT_CHECK(cache.Find(KeyOf(i++ % 100)).has_value());
}
BENCHMARK(CacheLookup)->Arg(100)->Arg(100'000)->Unit(benchmark::kMicrosecond);

void CacheList(benchmark::State& state, bool json) {
  const CacheRequest request{
      .command = "ls", .flags = {.cache = FilledWith(100'000)}, .json = json};
  for ([[maybe_unused]] auto _ : state) FRIT_CHECK(RunCacheRequest(request).ok());
}
BENCHMARK_CAPTURE(CacheList, text, false)->UseRealTime()->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(CacheList, json, true)->UseRealTime()->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace frit
