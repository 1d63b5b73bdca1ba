#include "jit/aot/plan_program.h"

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "codegen/blueprint.h"
#include "codegen/ir/check_message.h"
#include "codegen/script/script_executable.h"
#include "jit/aot/data_writer.h"
#include "runtime/base/status.h"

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

class ProgramPlanner {
 public:
  ProgramPlanner(Capture& capture, const Target& target)
      : capture_(capture), script_(capture.code.script), target_(target) {}

  absl::StatusOr<PlannedProgram> Run(const DumpSink& dump) && {
    for (absl::string_view feature : absl::StrSplit(target_.features, ',')) {
      if (absl::ConsumePrefix(&feature, "+")) program_.features.emplace_back(feature);
    }
    if (dump) dump("script.txt", ScriptText(script_));
    program_.script.register_count = script_.register_count;
    program_.script.commands = script_.commands;
    program_.script.blocks.resize(capture_.code.blocks.size());
    for (const Command& command : script_.commands) {
      if (command.op == Command::Op::kRun) FRIT_RETURN_IF_ERROR(AddBlock(command, dump));
    }
    AddPorts();
    WriteResultsInPlace();
    const int64_t workspace_bytes = program_.script.arena_bytes;
    return PlannedProgram{std::move(data_).Finish(std::move(program_)), std::move(kernels_),
                          workspace_bytes};
  }

 private:
  absl::Status AddBlock(const Command& command, const DumpSink& dump) {
    auto& [function, updates] = capture_.code.blocks[command.block];
    const DumpSink dump_of_block =
        !dump ? dump : [&](const std::string& file, const std::string& text) {
          dump(absl::StrCat("block_", command.block, "_", file), text);
        };
    FRIT_ASSIGN_OR_RETURN(Blueprint blueprint,
                          MakeBlueprint(std::move(function), target_, updates, dump_of_block));
    Program::Script::Block& block = program_.script.blocks[command.block];
    block.plan = AddPlan(std::move(blueprint.main));
    for (Blueprint::PrepareStep& step : blueprint.prepare_steps) {
      Blueprint::Recipe& recipe = blueprint.recipes[step.recipe];
      const auto [plan, is_new] = recipes_.try_emplace(recipe.text);
      if (is_new) plan->second = AddPlan(std::move(recipe.plan));

      const bool is_of_weights = LocateSources(script_, command, step.sources);
      auto& steps = is_of_weights ? program_.weight_steps : program_.script.loop_steps;
      block.prepared.push_back({is_of_weights, steps.size()});
      steps.push_back({plan->second});
      for (const auto& [source, constant] : step.sources) {
        steps.back().sources.push_back({source, source < 0 ? AddConstant(constant) : 0});
      }
    }
    return absl::OkStatus();
  }

  int AddConstant(const Tensor& value) {
    program_.constant_offsets.push_back(data_.Add(value));
    return static_cast<int>(program_.constant_offsets.size()) - 1;
  }

  int AddPlan(Plan plan) {
    Program::Plan& added = program_.plans.emplace_back();
    for (Kernel& kernel : plan.kernels) {
      const auto [number, is_new] =
          kernel_numbers_.try_emplace(KernelText(kernel), kernels_.size());
      if (is_new) kernels_.push_back(std::move(kernel));
      added.kernels.push_back(number->second);
    }
    added.waves = std::move(plan.waves);
    for (Wave& wave : added.waves) {
      for (PlanStep& step : wave) {
        step.origin.clear();
        step.sources.clear();
      }
    }
    for (const Tensor& constant : plan.constants) added.constants.push_back(AddConstant(constant));
    for (const Plan::Output& output : plan.outputs) {
      added.outputs.push_back({output.type.byte_size(), output.may_overwrite});
    }
    for (const Plan::Result& result : plan.results) added.results.push_back({result.slot});
    for (const auto& [number, error] : plan.check_errors) {
      added.checks.push_back(
          {number, static_cast<Code>(error.code()), WithoutPlaceholders(error.message())});
    }
    program_.script.arena_bytes = std::max(program_.script.arena_bytes, plan.arena_bytes);
    first_output_slots_.push_back(plan.first_output_slot());
    return static_cast<int>(program_.plans.size()) - 1;
  }

  void AddPorts() {
    const auto describe = [&](const Capture::Port& port) {
      program_.parameter_count = std::max(program_.parameter_count, port.parameter + 1);
      return Program::Port{port.name, port.value.byte_size(), port.parameter};
    };
    for (const Capture::Port& argument : capture_.arguments) {
      Program::Port& port = program_.arguments.emplace_back(describe(argument));
      if (argument.parameter < 0) port.offset = data_.Add(argument.value);
    }
    for (size_t i = 0; i < capture_.results.size(); ++i) {
      program_.results.emplace_back(describe(capture_.results[i])).source =
          script_.results[i].source;
    }
    for (const Capture::Port& variable : capture_.variables) {
      Program::Port& port = program_.variables.emplace_back(describe(variable));
      port.offset = data_.Add(variable.value);
      port.is_unseeded = variable.is_unseeded;
      if (variable.successor >= 0) port.successor = script_.results[variable.successor].source;
    }
  }

  // Nothing follows the last command, so it can write straight into the caller's memory.
  void WriteResultsInPlace() {
    if (script_.commands.empty() || script_.commands.back().op != Command::Op::kRun) return;
    const Command& last = script_.commands.back();
    const int number = program_.script.blocks[last.block].plan;
    Program::Plan& plan = program_.plans[number];
    for (int i = 0; i < std::ssize(program_.results); ++i) {
      const auto found = std::ranges::find(last.outputs, program_.results[i].source);
      if (found == last.outputs.end()) continue;
      const int output =
          plan.results[found - last.outputs.begin()].slot - first_output_slots_[number];
      if (output >= 0 && plan.outputs[output].bytes == program_.results[i].bytes) {
        plan.outputs[output].result = i;
      }
    }
  }

  Capture& capture_;
  const Script& script_;
  const Target& target_;
  Program program_;
  DataWriter data_;
  std::vector<Kernel> kernels_;
  absl::flat_hash_map<std::string, int> kernel_numbers_;  // By text.
  absl::flat_hash_map<std::string, int> recipes_;         // The same.
  std::vector<int> first_output_slots_;                   // By plan.
};

}  // namespace

absl::StatusOr<PlannedProgram> PlanProgram(Capture& capture, const Target& target,
                                           const DumpSink& dump) {
  return ProgramPlanner(capture, target).Run(dump);
}

}  // namespace frit::aot
