#include "runtime/base/cgroup.h"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <vector>

#include "absl/strings/str_split.h"

namespace frit {
namespace {

namespace fs = std::filesystem;

// Zero or less if there is no such limit: the file is then absent, or says "max" or -1.
int64_t NumberIn(const fs::path& file, int position = 0) {
  std::ifstream stream(file);
  int64_t number = 0;
  for (int i = 0; i <= position; ++i) {
    if (!(stream >> number)) return 0;
  }
  return number;
}

void TightenCpus(int64_t quota, int64_t period, CgroupLimits& limits) {
  if (quota <= 0 || period <= 0) return;
  limits.cpus = static_cast<int>(std::min<int64_t>(limits.cpus, ((quota - 1) / period) + 1));
}

void TightenMemory(int64_t bytes, CgroupLimits& limits) {
  if (bytes > 0) limits.memory_bytes = std::min(limits.memory_bytes, bytes);
}

// `controllers` are those of one hierarchy of the first version, or empty for the second.
void Tighten(const fs::path& group, const std::vector<std::string>& controllers,
             CgroupLimits& limits) {
  if (controllers.empty()) {
    TightenCpus(NumberIn(group / "cpu.max"), NumberIn(group / "cpu.max", 1), limits);
    TightenMemory(NumberIn(group / "memory.max"), limits);
  }
  if (std::ranges::count(controllers, "cpu") > 0) {
    TightenCpus(NumberIn(group / "cpu.cfs_quota_us"), NumberIn(group / "cpu.cfs_period_us"),
                limits);
  }
  if (std::ranges::count(controllers, "memory") > 0) {
    TightenMemory(NumberIn(group / "memory.limit_in_bytes"), limits);
  }
}

}  // namespace

CgroupLimits ReadCgroupLimits(const std::string& root) {
  CgroupLimits limits;
  std::ifstream groups(root + "/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    // "4:cpu,cpuacct:/path", or "0::/path".
    const std::vector<std::string> fields = absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (fields.size() != 3) continue;
    const std::vector<std::string> controllers = absl::StrSplit(fields[1], ',', absl::SkipEmpty());
    // In a container the mount may be the process's own group, with nothing of the path below it.
    fs::path group = fs::path(root + "/sys/fs/cgroup") / fields[1];
    Tighten(group, controllers, limits);
    for (const fs::path& name : fs::path(fields[2]).relative_path()) {
      Tighten(group /= name, controllers, limits);
    }
  }
  return limits;
}

const CgroupLimits& OwnCgroupLimits() {
  static const CgroupLimits kLimits = ReadCgroupLimits("");
  return kLimits;
}

}  // namespace frit
