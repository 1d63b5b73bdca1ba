#include "jit/cli/workload.h"

#include "absl/strings/str_split.h"

namespace frit::cli {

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

Workload::Workload(const CommandLine& line) {
  run_options_.timeout = std::chrono::duration<double>(line.PositiveNumber("timeout", 0));
  for (const std::string& path : line.All("inputs")) {
    InputSet& set = sets_.emplace_back(InputSet{CallSpecFrom(line)});
    for (auto& [name, value] : ReadNpz(path)) {
      set.spec.feeds.push_back(name);
      set.inputs.push_back(std::move(value));
    }
  }
  if (sets_.empty()) sets_.push_back({CallSpecFrom(line)});

  const Stopwatch stopwatch;
  session_.emplace(line.model(), SessionOptionsFrom(line));
  for (const std::string& target : line.All("init")) {
    session_->Run({}, {.targets = {target}}, run_options_);
  }
  if (line.Has("restore")) session_->Restore(line.Text("restore"));
  load_ms_ = stopwatch.ElapsedMs();
}

double Workload::Step(size_t set) {
  last_outputs_.clear();
  const Stopwatch stopwatch;
  auto& [spec, inputs, call] = sets_[set];
  if (!call) call = session_->Prepare(spec);
  last_outputs_ = call->Run(inputs, run_options_);
  last_set_ = set;
  return stopwatch.ElapsedMs();
}

Tensors Workload::outputs() const {
  const std::vector<std::string> names = sets_[last_set_].call->output_names();
  Tensors outputs;
  for (size_t i = 0; i < names.size(); ++i) outputs.emplace(names[i], last_outputs_[i]);
  return outputs;
}

}  // namespace frit::cli
