#include "jit/engine/reporting/stats.h"

#include "absl/strings/str_format.h"

namespace frit {
namespace {

constexpr std::array<const char*, kCounterCount> kNames = {"nodes",
                                                           "nodes_clustered",
                                                           "clusters",
                                                           "launches",
                                                           "fallback_runs",
                                                           "plans",
                                                           "kernels_compiled",
                                                           "kernels_from_disk",
                                                           "kernels_from_remote",
                                                           "compile_ms",
                                                           "compile_failures",
                                                           "plans_from_disk",
                                                           "plans_from_families"};

std::string FormatValue(const Stats& stats, Counter counter) {
  return absl::StrFormat("%.*f", counter == Counter::kCompileTime ? 3 : 0, stats.Get(counter));
}

}  // namespace

const char* CounterName(Counter counter) { return kNames[static_cast<int>(counter)]; }

Stats& Stats::Process() {
  static Stats stats;
  return stats;
}

double Stats::Get(Counter counter) const {
  const auto count =
      static_cast<double>(counts_[static_cast<int>(counter)].load(std::memory_order_relaxed));
  return counter == Counter::kCompileTime ? count / 1e6 : count;
}

std::string Stats::ToText() const {
  std::string text = "frit: stats\n";
  for (int i = 0; i < kCounterCount; ++i) {
    absl::StrAppendFormat(&text, "  %-20s %s\n", kNames[i], FormatValue(*this, Counter(i)));
  }
  return text;
}

}  // namespace frit
