#include "jit/cli/compare.h"

#include <algorithm>
#include <cstdio>
#include <map>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "jit/cli/child_runner.h"

namespace frit::cli {
namespace {

constexpr size_t kReasonsShown = 5;
constexpr size_t kOpsOfAReasonShown = 6;

// The medians of some runs.
Json TypicalRun(const std::vector<Outcome>& runs) {
  const auto median = [&](auto field) {
    std::vector<double> values;
    values.reserve(runs.size());
    for (const Outcome& run : runs) values.push_back(static_cast<double>(run.*field));
    return Median(std::move(values));
  };
  return {{"seconds", median(&Outcome::seconds)},
          {"cpu_seconds", median(&Outcome::cpu_seconds)},
          {"peak_bytes", static_cast<int64_t>(median(&Outcome::peak_bytes))}};
}

// A framework does not tell a plugin how long its own ops take. So reasons are ranked as --report
// ranks them, with each node counted as often as its graph ran.
Json CostliestOutside(const Json& graphs) {
  struct Tally {
    int64_t runs_between_clusters = 0;
    int64_t runs = 0;
    int64_t nodes = 0;
    std::map<std::string, int64_t> ops;
  };
  std::map<std::string, Tally> tallies;
  for (const Json& graph : graphs) {
    int64_t runs = 1;
    for (const Json& cluster : graph["clusters"])
      runs = std::max(runs, cluster.value<int64_t>("launches", 0));
    for (const Json& reason : graph["reasons"]) {
      const auto working = reason.value<int64_t>("working", 0);
      if (working == 0) continue;
      Tally& tally = tallies[reason["reason"]];
      tally.runs_between_clusters += runs * reason["between_clusters"].get<int64_t>();
      tally.runs += runs * working;
      tally.nodes += working;
      for (const auto& [op, count] : reason["ops"].items()) tally.ops[op] += count.get<int64_t>();
    }
  }
  std::multimap<std::pair<int64_t, int64_t>, std::string, std::greater<>> by_cost;
  for (const auto& [reason, tally] : tallies)
    by_cost.emplace(std::pair(tally.runs_between_clusters, tally.runs), reason);
  Json costliest = Json::array();
  for (const auto& [cost, reason] : by_cost) {
    const Tally& tally = tallies[reason];
    costliest.push_back({{"reason", reason},
                         {"nodes", tally.nodes},
                         {"runs", tally.runs},
                         {"runs_between_clusters", tally.runs_between_clusters},
                         {"ops", tally.ops}});
  }
  return costliest;
}

std::string CommonestOps(const Json& ops) {
  std::multimap<int64_t, std::string, std::greater<>> by_count;
  for (const auto& [op, count] : ops.items()) by_count.emplace(count.get<int64_t>(), op);
  std::vector<std::string> names;
  for (const auto& [count, op] : by_count) {
    names.push_back(names.size() < kOpsOfAReasonShown ? op : "...");
    if (names.size() > kOpsOfAReasonShown) break;
  }
  return absl::StrJoin(names, ", ");
}

void ShowRuns(Report& report) {
  const Json& json = report.json;
  const auto row = [&](const char* label, const char* key, double unit, int digits) {
    report.Line("%-18s%10.*f%10.*f", label, digits, json["off"][key].get<double>() / unit, digits,
                json["on"][key].get<double>() / unit);
  };
  report.Line("%-18s%10s%10s", "", "Frit off", "Frit on");
  row("time, s", "seconds", 1, 2);
  row("CPU time, s", "cpu_seconds", 1, 2);
  row("peak memory, MiB", "peak_bytes", 1 << 20, 0);
}

void ShowCompiled(Report& report) {
  const auto count = [&](const char* name) { return report.json["stats"][name].get<int64_t>(); };
  if (count("launches") == 0) {
    report.Line("\nNothing ran compiled, so any difference is noise or Frit's overhead.");
  } else {
    report.Line("\nWith Frit, the whole command ran %.2f times as fast.",
                report.json["speedup"].get<double>());
    report.Line("clusters: %d, holding %d of %d nodes", count("clusters"), count("nodes_clustered"),
                count("nodes"));
    report.Line("launches: %d, and %d runs uncompiled", count("launches"), count("fallback_runs"));
    report.Line("compiling: %.2f s, for %d new kernels and %d from a cache",
                report.json["stats"]["compile_ms"].get<double>() / 1e3, count("kernels_compiled"),
                count("kernels_from_disk") + count("kernels_from_remote"));
  }
  const Json& outside = report.json["outside"];
  if (outside.empty()) return;
  report.Line("\nWhat stayed out, with what splits clusters first:\n%10s%10s  reason", "node runs",
              "splitting");
  for (size_t i = 0; i < std::min(outside.size(), kReasonsShown); ++i) {
    const Json& row = outside[i];
    report.Line("%10d%10d  %s\n%22s%s", row["runs"].get<int64_t>(),
                row["runs_between_clusters"].get<int64_t>(), row["reason"].get<std::string>(), "",
                CommonestOps(row["ops"]));
  }
}

void CompareOffAndOn(const CommandLine& line, Report& report) {
  for (const std::string& flag : line.flags()) {
    if (flag.starts_with("--report")) throw UsageError("--report: compare writes its own");
  }
  const int64_t rounds = line.WholeNumber("rounds", 1);
  const ChildRunner runner;
  std::vector<Outcome> on;
  std::vector<Outcome> off;
  for (int64_t round = 0; round < rounds; ++round) {
    // Frit goes first, so that reading files for the first time never flatters it.
    for (const bool is_on : {true, false}) {
      const char* setting = is_on ? "with Frit on" : "with Frit off";
      std::fprintf(stderr, "frit: running %s\n", setting);
      Outcome run =
          is_on ? runner.RunOn(line.program(), line.flags()) : runner.RunOff(line.program());
      if (!run.failure.empty()) {
        throw Error(FRIT_ABORTED,
                    absl::StrCat(setting, ", '", line.program()[0], "' ", run.failure));
      }
      if (is_on && !run.report) {
        throw Error(FRIT_FAILED_PRECONDITION,
                    "Frit wrote no report: the command used neither TensorFlow nor JAX, they did "
                    "not load Frit, or it left by _exit. 'frit doctor' checks the second");
      }
      (is_on ? on : off).push_back(std::move(run));
    }
  }
  Json stats = *on.front().report;
  const Json outside = CostliestOutside(stats["graphs"]);
  stats.erase("graphs");
  report.json = {{"off", TypicalRun(off)}, {"on", TypicalRun(on)}};
  const double speedup =
      report.json["off"]["seconds"].get<double>() / report.json["on"]["seconds"].get<double>();
  report.json.update({{"speedup", speedup}, {"stats", stats}, {"outside", outside}});
  ShowRuns(report);
  ShowCompiled(report);
}

}  // namespace

Command CompareCommand() {
  return {.name = "compare",
          .usage = "[--rounds N] -- COMMAND...",
          .summary = "Run a script with Frit on and off, and show what it gained",
          .options = {{"rounds", "N", "How often to run each. The medians count (default: 1)"}},
          .run = CompareOffAndOn,
          .runs_program = true};
}

}  // namespace frit::cli
