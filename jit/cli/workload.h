#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "frit/frit.hpp"
#include "jit/cli/command_line.h"
#include "jit/cli/progress.h"

namespace frit::cli {

class Stopwatch {
 public:
  double ElapsedMs() const {
    return std::chrono::duration<double, std::milli>(Clock::now() - start_).count();
  }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

SessionOptions SessionOptionsFrom(const CommandLine& line);
// Without feeds.
CallSpec CallSpecFrom(const CommandLine& line);

// The prefix of the files that `frit check` may write.
std::string ReproducerOf(const CommandLine& line);

// A session with the sets of inputs that the command line names. With none named, there is one
// empty set.
class Workload {
 public:
  // `flags` override those of the command line.
  explicit Workload(const CommandLine& line, const std::vector<std::string>& flags = {});

  // Without --inputs, makes seeded ones, and says so. It is for before the first step.
  void MakeUpMissingInputs(const CommandLine& line, Report& report);
  // Drops every other set. Further feeds have no values, so with any it cannot run.
  void KeepLastSet(const std::vector<std::string>& further_feeds);

  const Session& session() const { return *session_; }
  double load_ms() const { return load_ms_; }
  Progress& progress() { return progress_; }
  RunOptions& run_options() { return run_options_; }
  size_t input_sets() const { return sets_.size(); }
  const std::vector<Tensor>& inputs(size_t set) const { return sets_[set].inputs; }

  const Call& Prepare(size_t set);
  // Runs one set, and returns how many milliseconds that took.
  double Step(size_t set);
  // Of the last step.
  Tensors outputs() const;

 private:
  struct InputSet {
    CallSpec spec;
    std::vector<Tensor> inputs;
    std::optional<Call> call;  // Prepared by the first step.
  };

  Progress progress_{"loading"};
  std::vector<InputSet> sets_;
  RunOptions run_options_;
  std::optional<Session> session_;
  double load_ms_ = 0;
  size_t last_set_ = 0;
  std::vector<Tensor> last_outputs_;
};

// Takes the file that `option` names.
void WriteFile(const CommandLine& line, const char* option, const std::string& text,
               Report& report);

// Steps through all the sets of inputs for `ms`, at least `least` times, and returns each time.
std::vector<double> Repeat(Workload& workload, double ms, size_t least);

// The first step compiles, and so does the one that finds that a variable keeps changing.
void WarmUp(Workload& workload, double ms);

}  // namespace frit::cli
