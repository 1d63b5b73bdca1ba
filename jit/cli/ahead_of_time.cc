#include "jit/cli/ahead_of_time.h"

#include <string>

#include "frit/aot.h"
#include "jit/cli/report.h"
#include "jit/cli/workload.h"

namespace frit::cli {

std::vector<Option> AheadOfTimeOptions() {
  return {
      {"aot", "DIR", "Write a static library, its header, a test and a benchmark here"},
      {"name", "NAME", "With --aot: what to call the files (default: as the model)"},
      {"class", "NAME", "With --aot: the C++ class, such as vision::Net (default: as the files)"}};
}

bool IsAheadOfTime(const CommandLine& line) {
  if (line.Has("aot")) return true;
  if (line.Has("name") || line.Has("class")) throw UsageError("--name and --class need --aot DIR");
  return false;
}

void CompileAheadOfTime(const CommandLine& line, Report& report) {
  const std::string directory = line.Text("aot");
  const std::string name = line.Text("name");
  const std::string class_name = line.Text("class");
  if (directory.empty()) throw UsageError("--aot: expected the directory to write");
  if (line.All("inputs").size() > 1) {
    throw UsageError("--aot compiles for one set of shapes, so it takes one --inputs");
  }
  Workload workload(line, {"--auto_jit=on"});
  workload.MakeUpMissingInputs(line, report);
  workload.progress().Set("compiling");

  std::vector<const FritTensor*> inputs;
  inputs.reserve(workload.inputs(0).size());
  for (const Tensor& input : workload.inputs(0)) inputs.push_back(input.handle());
  const FritAotOptions options = {sizeof(options), directory.c_str(), name.c_str(),
                                  class_name.c_str()};
  const Tensor text =
      Tensor::Adopt(detail::Make<FritTensor>(frit_call_compile_ahead, workload.Prepare(0).handle(),
                                             &options, inputs.data(), inputs.size()));

  const Json summary = Json::parse(text.string(0));
  const auto word = [](const Json& value) { return value.get<std::string>(); };
  report.Line("class %s, for %s: %d kernels, and a workspace of %d bytes", word(summary["class"]),
              word(summary["target"]), summary["kernels"].get<int64_t>(),
              summary["workspace_bytes"].get<int64_t>());
  for (const Json& argument : summary["arguments"]) {
    if (!argument["fixed"].get<bool>()) continue;
    report.Line("shapes depend on the argument %s, so it may only have the value that it has now",
                word(argument["identifier"]));
  }
  for (const Json& file : summary["files"]) report.Line("wrote %s", word(file));
  report.json.update(summary);
}

}  // namespace frit::cli
