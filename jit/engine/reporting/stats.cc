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
  static Stats& stats = *new Stats;  // Its parts may outlive static destructors.
  return stats;
}

Stats::Stats(Stats* total) : total_(total) {
  if (total_ == nullptr) return;
  const std::scoped_lock lock(total_->mutex_);
  total_->parts_.insert(this);
}

Stats::~Stats() {
  if (total_ == nullptr) return;
  const std::scoped_lock lock(total_->mutex_);
  total_->parts_.erase(this);
  for (int i = 0; i < kCounterCount; ++i) total_->Add(Counter(i), counts_[i]);
}

double Stats::Get(Counter counter) const {
  const std::scoped_lock lock(mutex_);
  const auto index = static_cast<int>(counter);
  int64_t count = counts_[index];
  for (const Stats* part : parts_) count += part->counts_[index];
  return static_cast<double>(count) / (counter == Counter::kCompileTime ? 1e6 : 1);
}

std::string Stats::ToText() const {
  std::string text = "frit: stats\n";
  for (int i = 0; i < kCounterCount; ++i) {
    absl::StrAppendFormat(&text, "  %-20s %s\n", kNames[i], FormatValue(*this, Counter(i)));
  }
  return text;
}

}  // namespace frit
