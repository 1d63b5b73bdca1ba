#include "jit/cli/diagnosis.h"

#include <algorithm>
#include <cstdio>
#include <optional>
#include <vector>

#include "absl/strings/str_cat.h"
#include "frit/inspect.hpp"
#include "jit/cli/quantization.h"
#include "jit/cli/report.h"
#include "jit/cli/workload.h"

namespace frit::cli {
namespace {

// Made-up inputs may leave a model waiting on a queue, or looping, for ever.
constexpr std::chrono::seconds kExplainTimeout(30);
constexpr double kExplainMs = 200;

// Returns the number of steps.
int64_t Record(Workload& workload, double ms, const Profile& profile) {
  workload.progress().Set("profiling");
  workload.run_options().profile = profile.handle();
  return std::ssize(Repeat(workload, ms, 1));
}

// Kernels exist only for shapes, so the model is run. Without that there is still much to say.
std::optional<Profile> TryToProfile(Workload& workload, Report& report) {
  if (workload.run_options().timeout.count() == 0) workload.run_options().timeout = kExplainTimeout;
  try {
    WarmUp(workload, 0);
    Profile profile;
    Record(workload, kExplainMs, profile);
    return profile;
  } catch (const Error& error) {
    report.Line("no kernels are shown, because the run failed: %s", error.what());
    report.json["run_error"] = {{"code", error.code_name()}, {"message", error.what()}};
    return std::nullopt;
  }
}

}  // namespace

void Bench(const CommandLine& line, Report& report) {
  const double ms = 1e3 * line.PositiveNumber("seconds", 1);
  Workload workload(line);
  workload.MakeUpMissingInputs(line, report);
  WarmUp(workload, ms / 10);
  workload.progress().Set("measuring");
  const std::vector<double> step_ms = Repeat(workload, ms, 3);

  const double median = Median(step_ms);
  const double least = std::ranges::min(step_ms);
  report.Line("step: %.4f ms (median), %.4f ms (least), over %d steps", median, least,
              step_ms.size());
  report.json["median_ms"] = median;
  report.json["min_ms"] = least;
  report.json["steps"] = step_ms.size();
  report.AddStats(workload.session().stats());
  if (!line.Has("profile") && !line.Has("trace")) return;

  const Profile profile;
  const int64_t steps = Record(workload, ms / 2, profile);
  if (line.Has("profile")) {
    report.text += "\n" + profile.Report(Format::kText, steps);
    report.json["profile"] = Json::parse(profile.Report(Format::kJson, steps));
  }
  if (line.Has("trace")) WriteFile(line, "trace", profile.Report(Format::kTrace), report);
}

void ExplainModel(const CommandLine& line, Report& report) {
  Workload workload(line, {"--compile=strict"});
  // A feed that is only named has no value to run with.
  const bool runs = !line.Has("no_run") && !line.Has("feed");
  workload.KeepLastSet(line.All("feed"));
  workload.MakeUpMissingInputs(line, report);
  const Call call = workload.Prepare(0);
  // The counters describe the graph, and not the runs that time it.
  report.AddStats(workload.session().stats());

  const std::optional<Profile> profile = runs ? TryToProfile(workload, report) : std::nullopt;
  const Profile* times = profile ? &*profile : nullptr;
  report.text += "\n" + Explain(call, Format::kText, times);
  report.json.update(Json::parse(Explain(call, Format::kJson, times)));
  if (line.Has("html")) WriteFile(line, "html", Explain(call, Format::kHtml, times), report);
}

void CheckModel(const CommandLine& line, Report& report) {
  if (AsksToQuantize(line)) return CheckQuantization(line, report);
  if (line.Has("max_error") || line.Has("html"))
    throw UsageError("--max_error and --html are for use with --quantize");
  const int64_t steps = line.WholeNumber("steps", 1);
  const Checker checker(line.PositiveNumber("tolerance", 0));
  Workload workload(line, {"--compile=strict", "--quantize=off"});
  workload.MakeUpMissingInputs(line, report);
  workload.progress().Set("comparing");
  workload.run_options().checker = checker.handle();
  try {
    for (int64_t step = 0; step < steps && !checker.differs(); ++step) Repeat(workload, 0, 1);
  } catch (const Error&) {
    // A wrong value may well make a later node fail.
    if (!checker.differs()) throw;
  }
  report.AddStats(workload.session().stats());

  workload.progress().Set("looking for the first node that differs");
  checker.Narrow(workload.session(), ReproducerOf(line));
  report.text += checker.Report();
  report.json.update(Json::parse(checker.Report(Format::kJson)));
  report.found_problems = checker.differs();
}

}  // namespace frit::cli
