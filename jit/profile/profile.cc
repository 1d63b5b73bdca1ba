#include "jit/profile/profile.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <functional>
#include <map>
#include <utility>

#include "absl/strings/str_format.h"

namespace frit {
namespace {

constexpr size_t kRowsShown = 30;

// What recording its kernels has added to the launch that this thread is running.
thread_local std::chrono::nanoseconds bookkeeping{0};

double Seconds(std::chrono::nanoseconds elapsed) {
  return std::chrono::duration<double>(elapsed).count();
}

// Appends a line for each of the slowest rows.
template <typename Row, typename Time, typename Describe>
void AppendSlowest(std::string& text, const std::vector<Row>& rows, int64_t steps, Time time,
                   Describe describe) {
  std::multimap<double, const Row*, std::greater<>> slowest;
  double total = 0;
  for (const Row& row : rows) total += slowest.emplace(time(row), &row)->first;
  const auto append = [&](double seconds, const std::string& what) {
    absl::StrAppendFormat(&text, "%10.4f %5.1f  %s\n", 1e3 * seconds / static_cast<double>(steps),
                          total > 0 ? 100 * seconds / total : 0, what);
  };
  size_t shown = 0;
  double rest = 0;
  for (const auto& [seconds, row] : slowest) {
    if (shown++ < kRowsShown) {
      append(seconds, describe(*row));
    } else {
      rest += seconds;
    }
  }
  if (shown > kRowsShown) append(rest, absl::StrFormat("and %d more", shown - kRowsShown));
}

}  // namespace

void Profile::RunBegan() {
  const std::scoped_lock lock(mutex_);
  ++data_.steps;
}

void Profile::NodeRan(const Node& node, std::chrono::nanoseconds elapsed) {
  const Clock::time_point start = Clock::now() - elapsed;
  elapsed -= std::min(elapsed, std::exchange(bookkeeping, {}));
  const std::scoped_lock lock(mutex_);
  const auto [row, is_new] = node_rows_.try_emplace({node.name, node.op}, data_.nodes.size());
  if (is_new) data_.nodes.push_back({node.name, node.op});
  data_.nodes[row->second].seconds += Seconds(elapsed);
  AddEvent(false, row->second, start, elapsed);
}

void Profile::KernelRan(const std::string& launch, const Cluster& cluster, const StepRun& run) {
  const Clock::time_point start = Clock::now();
  std::pair key(launch, run.program.DescribeRun(run.steps));
  const std::scoped_lock lock(mutex_);
  const auto [row, is_new] = kernel_rows_.try_emplace(std::move(key), data_.kernels.size());
  if (is_new) {
    data_.kernels.push_back({launch, ClusterKey(cluster), SummarizeKernel(run.program, run.steps)});
  }
  KernelSummary& kernel = data_.kernels[row->second].kernel;
  if (!is_new) AddSteps(run.program, run.steps, kernel);
  ++kernel.runs;
  kernel.seconds += Seconds(run.elapsed);
  AddEvent(true, row->second, run.start, run.elapsed);
  bookkeeping += Clock::now() - start;
}

void Profile::AddEvent(bool is_kernel, int row, Clock::time_point start,
                       std::chrono::nanoseconds elapsed) {
  if (data_.events.size() == ProfileData::kMaxEvents) return;
  const auto thread = static_cast<pid_t>(syscall(SYS_gettid));  // glibc 2.28 has no gettid.
  data_.events.push_back({is_kernel, row, thread, start - start_, elapsed});
}

ProfileData Profile::Snapshot(int64_t steps) const {
  const std::scoped_lock lock(mutex_);
  ProfileData data = data_;
  data.steps = steps > 0 ? steps : std::max<int64_t>(data.steps, 1);
  return data;
}

std::string ProfileText(const ProfileData& profile) {
  using NodeTime = ProfileData::NodeTime;
  using KernelTime = ProfileData::KernelTime;
  std::string text = absl::StrFormat("%10s %5s  %s\n", "ms/step", "%", "node");
  AppendSlowest(text, profile.nodes, profile.steps, std::mem_fn(&NodeTime::seconds),
                [](const NodeTime& row) { return absl::StrFormat("%s (%s)", row.name, row.op); });
  if (profile.kernels.empty()) return WithoutCallScopes(text);

  absl::StrAppendFormat(&text, "\n%10s %5s  %8s %9s %7s  %s\n", "ms/step", "%", "GFLOP/s",
                        "MB/step", "GB/s", "kernel, and its source nodes");
  AppendSlowest(
      text, profile.kernels, profile.steps,
      [](const KernelTime& row) { return row.kernel.seconds; },
      [&](const KernelTime& row) {
        const KernelSummary& kernel = row.kernel;
        const double nanoseconds = std::max(1e9 * kernel.seconds, 1.0);
        return absl::StrFormat("%8.1f %9.3f %7.1f  %s\n%46s%s: %s", kernel.flops / nanoseconds,
                               kernel.bytes / 1e6 / static_cast<double>(profile.steps),
                               kernel.bytes / nanoseconds, kernel.name + " " + kernel.label, "",
                               row.launch, JoinSome(kernel.nodes, 3));
      });
  return WithoutCallScopes(text);
}

}  // namespace frit
