#include "jit/cli/workload.h"

#include <cstring>
#include <filesystem>
#include <fstream>
#include <map>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "frit/inspect.hpp"
#include "jit/cli/report.h"

namespace frit::cli {
namespace {

std::map<std::string, Shape> ShapesFrom(const CommandLine& line) {
  std::map<std::string, Shape> shapes;
  for (const std::string& word : line.All("shape")) {
    const UsageError malformed("--shape " + word +
                               ": expected a name and sizes, such as ids=1,128");
    const size_t equals = word.rfind('=');
    if (equals == 0 || equals == std::string::npos) throw UsageError(malformed);
    Shape& shape = shapes[word.substr(0, equals)] = {};
    if (equals + 1 == word.size()) continue;
    for (const absl::string_view size : absl::StrSplit(word.substr(equals + 1), ',')) {
      if (!absl::SimpleAtoi(size, &shape.emplace_back()) || shape.back() < 0)
        throw UsageError(malformed);
    }
  }
  return shapes;
}

// Each file that the command would write, with the option that names it.
std::vector<std::pair<std::string, std::string>> OutputsOf(const CommandLine& line) {
  std::vector<std::pair<std::string, std::string>> outputs;
  for (const std::string option : {"outputs", "html", "trace"}) {
    if (line.Has(option)) outputs.emplace_back(option, line.Text(option));
  }
  if (line.command_name() == "calibrate") outputs.emplace_back("output", line.Text("output"));
  if (line.command_name() == "check") {
    for (const char* ending : {".pb", ".npz"}) {
      outputs.emplace_back("reproducer", ReproducerOf(line) + ending);
    }
  }
  for (absl::string_view flag : line.flags()) {
    if (absl::ConsumePrefix(&flag, "--report=")) outputs.emplace_back("report", flag);
  }
  return outputs;
}

void RefuseToOverwriteInputs(const CommandLine& line) {
  for (const auto& [option, path] : OutputsOf(line)) {
    for (const std::string& input : line.All("inputs")) {
      std::error_code ignored;
      if (!std::filesystem::equivalent(path, input, ignored)) continue;
      throw Error(FRIT_INVALID_ARGUMENT,
                  absl::StrCat("--", option, ": writing '", path,
                               "' would destroy the inputs; choose another name"));
    }
  }
}

void RefuseToOverwriteModel(const CommandLine& line, const Session& session) {
  const std::string checkpoint = line.Text("restore");
  for (const auto& [option, path] : OutputsOf(line)) {
    try {
      detail::Check(frit_session_check_output(
          session.handle(), checkpoint.empty() ? nullptr : checkpoint.c_str(), path.c_str()));
    } catch (const Error& error) {
      throw Error(error.code(), absl::StrCat("--", option, ": ", error.what()));
    }
  }
}

}  // namespace

std::string ReproducerOf(const CommandLine& line) {
  if (line.Has("reproducer")) return line.Text("reproducer");
  // Checking a reproducer is the natural next step, and must leave it as it is.
  const bool is_one = std::filesystem::path(line.model()).stem() == "frit_reproducer";
  return is_one ? "frit_reproducer_2" : "frit_reproducer";
}

SessionOptions SessionOptionsFrom(const CommandLine& line) {
  SessionOptions options{.flags = line.flags()};
  for (const std::string& list : line.All("tags")) {
    for (const absl::string_view tag : absl::StrSplit(list, ',', absl::SkipEmpty())) {
      options.tags.emplace_back(tag);
    }
  }
  return options;
}

CallSpec CallSpecFrom(const CommandLine& line) {
  return {.signature = line.Text("signature"),
          .fetches = line.All("fetch"),
          .targets = line.All("target")};
}

Workload::Workload(const CommandLine& line, const std::vector<std::string>& flags) {
  run_options_.timeout = std::chrono::duration<double>(line.PositiveNumber("timeout", 0));
  if (line.Has("inputs") && (line.Has("shape") || line.Has("seed"))) {
    throw UsageError("--shape and --seed are for use without --inputs");
  }
  RefuseToOverwriteInputs(line);

  const Stopwatch stopwatch;
  SessionOptions options = SessionOptionsFrom(line);
  options.flags.insert(options.flags.end(), flags.begin(), flags.end());
  session_.emplace(line.model(), options);
  RefuseToOverwriteModel(line, *session_);
  for (const std::string& target : line.All("init")) {
    session_->Run({}, {.targets = {target}}, run_options_);
  }
  if (line.Has("restore")) session_->Restore(line.Text("restore"));
  load_ms_ = stopwatch.ElapsedMs();

  for (const std::string& path : line.All("inputs")) {
    InputSet& set = sets_.emplace_back(InputSet{CallSpecFrom(line)});
    for (auto& [name, value] : ReadInputs(*session_, path, set.spec)) {
      set.spec.feeds.push_back(name);
      set.inputs.push_back(std::move(value));
    }
  }
  if (sets_.empty()) sets_.push_back({CallSpecFrom(line)});
}

void Workload::MakeUpMissingInputs(const CommandLine& line, Report& report) {
  if (line.Has("inputs")) return;
  InputSet& set = sets_[0];
  std::vector<std::string> made;
  for (auto& [name, value] : SampleInputs(*session_, set.spec, ShapesFrom(line),
                                          line.WholeNumber("seed", 1, /*least=*/0))) {
    made.push_back(
        absl::StrCat(name, " ", Name(value.dtype()), "[", absl::StrJoin(value.shape(), ","), "]"));
    report.json["seeded_inputs"][name] = {{"dtype", Name(value.dtype())}, {"shape", value.shape()}};
    set.spec.feeds.push_back(name);
    set.inputs.push_back(std::move(value));
  }
  if (!made.empty()) report.Line("seeded inputs: %s", absl::StrJoin(made, ", "));
}

void Workload::KeepLastSet(const std::vector<std::string>& further_feeds) {
  sets_.erase(sets_.begin(), sets_.end() - 1);
  std::vector<std::string>& feeds = sets_[0].spec.feeds;
  feeds.insert(feeds.end(), further_feeds.begin(), further_feeds.end());
}

const Call& Workload::Prepare(size_t set) {
  auto& [spec, inputs, call] = sets_[set];
  if (!call) call = session_->Prepare(spec);
  return *call;
}

double Workload::Step(size_t set) {
  last_outputs_.clear();
  const Stopwatch stopwatch;
  last_outputs_ = Prepare(set).Run(sets_[set].inputs, run_options_);
  last_set_ = set;
  return stopwatch.ElapsedMs();
}

Tensors Workload::outputs() const {
  const std::vector<std::string> names = sets_[last_set_].call->output_names();
  Tensors outputs;
  for (size_t i = 0; i < names.size(); ++i) outputs.emplace(names[i], last_outputs_[i]);
  return outputs;
}

void WriteFile(const CommandLine& line, const char* option, const std::string& text,
               Report& report) {
  const std::string path = line.Text(option);
  if (!(std::ofstream(path) << text << std::flush)) {
    throw Error(errno == ENOENT ? FRIT_NOT_FOUND : FRIT_PERMISSION_DENIED,
                absl::StrCat("--", option, ": cannot write '", path, "': ", std::strerror(errno)));
  }
  report.Line("wrote %s", path);
}

std::vector<double> Repeat(Workload& workload, double ms, size_t least) {
  constexpr size_t kMaxSteps = 10'000'000;
  std::vector<double> step_ms;
  const Stopwatch stopwatch;
  while (step_ms.size() < least || (stopwatch.ElapsedMs() < ms && step_ms.size() < kMaxSteps)) {
    double& total = step_ms.emplace_back();
    for (size_t set = 0; set < workload.input_sets(); ++set) total += workload.Step(set);
  }
  return step_ms;
}

void WarmUp(Workload& workload, double ms) {
  workload.progress().Set("compiling");
  Repeat(workload, 0, 1);
  Repeat(workload, ms, 1);
}

}  // namespace frit::cli
