#include "jit/diagnostics/stats.h"

#include <cstdio>
#include <fstream>
#include <mutex>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "cluster/report.h"
#include "jit/diagnostics/warning.h"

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
                                                           "plans_from_disk"};

std::string FormatValue(const Stats& stats, Counter counter) {
  return absl::StrFormat("%.*f", counter == Counter::kCompileTime ? 3 : 0, stats.Get(counter));
}

class ExitReport {
 public:
  void Add(const std::string& file) {
    const std::scoped_lock lock(mutex_);
    files_.insert(file);
  }

  ~ExitReport() {
    for (const std::string& file : files_) {
      if (file.empty()) {
        std::fputs(Stats::Process().ToText().c_str(), stderr);
      } else if (!(std::ofstream(file) << Stats::Process().ToJson() << std::flush)) {
        Warn(absl::StrCat("--report: cannot write '", file, "'"));
      }
    }
  }

 private:
  std::mutex mutex_;
  std::set<std::string> files_;
};

}  // namespace

const char* CounterName(Counter counter) { return kNames[static_cast<int>(counter)]; }

Stats& Stats::Process() {
  static Stats stats;
  return stats;
}

void Stats::Add(const ClusterReport& report) {
  Add(Counter::kNodes, report.nodes);
  Add(Counter::kNodesClustered, report.nodes_clustered);
  Add(Counter::kClusters, std::ssize(report.clusters));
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

std::string Stats::ToJson() const {
  std::string json = "{";
  for (int i = 0; i < kCounterCount; ++i) {
    absl::StrAppend(&json, i > 0 ? ", \"" : "\"", kNames[i],
                    "\": ", FormatValue(*this, Counter(i)));
  }
  return json + "}\n";
}

void ReportStatsAtExit(const std::string& file) {
  static ExitReport report;
  report.Add(file);
}

}  // namespace frit
