#include "codegen/plan/program.h"

#include <algorithm>
#include <array>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "runtime/base/check.h"
#include "runtime/base/origin.h"

namespace frit {
namespace {

std::string BufferName(const Plan& plan, const BufferRef& buffer) {
  if (buffer.slot == plan.arena_slot()) return absl::StrCat("arena+", buffer.offset);
  if (buffer.slot >= plan.first_output_slot()) {
    return absl::StrCat("output", buffer.slot - plan.first_output_slot());
  }
  if (buffer.slot >= plan.first_constant_slot()) {
    return absl::StrCat("constant", buffer.slot - plan.first_constant_slot());
  }
  return absl::StrCat("parameter", buffer.slot);
}

}  // namespace

std::string Program::Describe(const PlanStep& step) const {
  if (step.origin < 0) return step.label;
  return absl::StrCat(step.label, " from ", origins[step.origin]->ToString());
}

std::string Program::DescribeRun(std::span<const PlanStep* const> steps) const {
  std::string text = absl::StrCat(KernelName(kernels[steps[0]->kernel]), " ", Describe(*steps[0]));
  if (steps.size() > 1) absl::StrAppend(&text, " and ", steps.size() - 1, " more");
  return text;
}

absl::Status Program::Outcome(const Plan& plan, uint32_t error_word) const {
  if (error_word == kNoFailedCheck) return absl::OkStatus();
  const auto check = std::ranges::find(plan.checks, error_word, &Plan::Check::number);
  FRIT_CHECK(check != plan.checks.end());
  return FailedCheck(static_cast<absl::StatusCode>(check->code), check->message,
                     check->origin < 0 ? nullptr : origins[check->origin], check->is_assumption);
}

int64_t Program::ByteSize() const {
  size_t bytes = script.commands.size() * sizeof(Command);
  for (const Kernel& kernel : kernels) bytes += kernel.nodes.size() * sizeof(KernelNode);
  for (const Plan& plan : script.plans) {
    bytes += sizeof(Plan);
    for (const Wave& wave : plan.waves) {
      for (const PlanStep& step : wave) {
        bytes += sizeof(PlanStep) + (step.buffers.size() * sizeof(BufferRef)) +
                 (step.parameters.size() * sizeof(int64_t));
      }
    }
  }
  // Constants that the graph holds too would stay alive anyway.
  for (const Tensor& constant : constants) bytes += std::min<int64_t>(constant.byte_size(), 4096);
  return static_cast<int64_t>(bytes);
}

std::string PlanText(const Program& program, const Plan& plan) {
  std::string text = absl::StrCat("arena: ", plan.arena_bytes, " bytes\n");
  for (size_t i = 0; i < plan.outputs.size(); ++i) {
    const Plan::Output& output = plan.outputs[i];
    absl::StrAppend(&text, "output", i, ": ", output.bytes, " bytes");
    if (output.may_overwrite >= 0) absl::StrAppend(&text, " over parameter", output.may_overwrite);
    text += "\n";
  }
  const auto append_buffer = [&](std::string* out, const BufferRef& buffer) {
    out->append(BufferName(plan, buffer));
  };
  std::set<int> kernels;
  for (size_t i = 0; i < plan.waves.size(); ++i) {
    for (const PlanStep& step : plan.waves[i]) {
      kernels.insert(step.kernel);
      absl::StrAppend(&text, "wave ", i, ": ", KernelName(program.kernels[step.kernel]), "(",
                      absl::StrJoin(step.buffers, ", ", append_buffer), ") [",
                      absl::StrJoin(step.parameters, ","), "] items=", step.work.items,
                      " cycles=", step.work.cycles,
                      step.stripes.empty() ? "" : absl::StrCat(" stripes=", step.stripes.size()),
                      "  # ", program.Describe(step), "\n");
    }
  }
  for (const int number : kernels) {
    const Kernel& kernel = program.kernels[number];
    absl::StrAppend(&text, "\n", KernelName(kernel), " = ", KernelText(kernel));
  }
  return text;
}

std::string ScriptText(const Script& script) {
  static constexpr std::array kNames = {"run",   "move", "jump", "select", "new_list", "adopt",
                                        "write", "push", "read", "pop",    "length",   "stack"};
  const auto name = [](std::string* out, int number) { absl::StrAppend(out, "r", number); };
  std::string text;
  for (size_t position = 0; position < script.commands.size(); ++position) {
    const Command& command = script.commands[position];
    absl::StrAppend(&text, position, ": ", absl::StrJoin(command.outputs, ", ", name),
                    command.outputs.empty() ? "" : " = ", kNames[static_cast<int>(command.op)]);
    if (command.op == Command::Op::kRun) absl::StrAppend(&text, " block_", command.block);
    for (const Command::Input& input : command.inputs) {
      absl::StrAppend(&text, " r", input.source, input.is_last ? "!" : "");
    }
    if (!command.targets.empty())
      absl::StrAppend(&text, " to ", absl::StrJoin(command.targets, ", "));
    text += "\n";
  }
  text += "return";
  for (const int result : script.results) absl::StrAppend(&text, " r", result);
  return text + "\n";
}

}  // namespace frit
