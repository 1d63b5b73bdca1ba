#include "jit/aot/describe_library.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "codegen/ir/check_message.h"
#include "jit/aot/data_writer.h"

namespace frit::aot {
namespace {

// Only the evaluator can fill in a message's placeholders.
std::string WithoutPlaceholders(absl::string_view message) {
  const auto pieces = ir::ParseCheckMessage(message);
  if (!pieces) return std::string(message);
  std::string text;
  for (const ir::MessagePiece& piece : *pieces) {
    text += piece.kind == ir::MessagePiece::kText ? piece.text : "?";
  }
  return text;
}

// A library has no origins, so its checks name theirs, and its steps nothing.
void SpellOutOrigins(const Program& program, Plan& plan) {
  for (Plan::Check& check : plan.checks) {
    check.message = WithoutPlaceholders(check.message);
    if (check.origin < 0) continue;
    check.message = absl::StrCat(program.origins[check.origin]->ToString(), ": ", check.message);
  }
  for (Wave& wave : plan.waves) {
    for (PlanStep& step : wave) {
      step.label.clear();
      step.sources.clear();
    }
  }
}

void AddPorts(const Capture& capture, DataWriter& data, Library& library) {
  const auto describe = [](const Capture::Port& port) {
    return Library::Port{port.name, port.value.byte_size(), port.parameter};
  };
  const std::vector<int>& results = library.script.results;
  for (const Capture::Port& argument : capture.arguments) {
    Library::Port& port = library.arguments.emplace_back(describe(argument));
    if (argument.parameter < 0) port.offset = data.Add(argument.value);
  }
  for (size_t i = 0; i < capture.results.size(); ++i) {
    library.results.emplace_back(describe(capture.results[i])).source = results[i];
  }
  for (const Capture::Port& variable : capture.variables) {
    Library::Port& port = library.variables.emplace_back(describe(variable));
    port.offset = data.Add(variable.value);
    port.is_unseeded = variable.is_unseeded;
    if (variable.successor >= 0) port.successor = results[variable.successor];
  }
}

// Nothing follows the last command, so it can write straight into the caller's memory.
void WriteResultsInPlace(Library& library) {
  const Script& script = library.script;
  if (script.commands.empty() || script.commands.back().op != Command::Op::kRun) return;
  const Command& last = script.commands.back();
  library.final_plan = script.blocks[last.block].plan;
  const Plan& plan = script.plans[library.final_plan];
  library.destinations.assign(plan.outputs.size(), -1);
  for (int i = 0; i < std::ssize(library.results); ++i) {
    const auto found = std::ranges::find(last.outputs, library.results[i].source);
    if (found == last.outputs.end()) continue;
    const int output = plan.results[found - last.outputs.begin()] - plan.first_output_slot();
    if (output >= 0 && plan.outputs[output].bytes == library.results[i].bytes) {
      library.destinations[output] = i;
    }
  }
}

}  // namespace

LibraryData DescribeLibrary(const Capture& capture, const Program& program, const Target& target) {
  Library library{.script = program.script,
                  .kernel_count = static_cast<int>(program.kernels.size())};
  for (absl::string_view feature : absl::StrSplit(target.features, ',')) {
    if (absl::ConsumePrefix(&feature, "+")) library.features.emplace_back(feature);
  }
  for (Plan& plan : library.script.plans) {
    SpellOutOrigins(program, plan);
    // Weights are prepared in the workspace too.
    library.script.arena_bytes = std::max(library.script.arena_bytes, plan.arena_bytes);
  }
  DataWriter data;
  for (const Tensor& constant : program.constants)
    library.constant_offsets.push_back(data.Add(constant));
  AddPorts(capture, data, library);
  WriteResultsInPlace(library);
  return {std::move(data).Finish(library), library.script.arena_bytes};
}

}  // namespace frit::aot
