#include "codegen/plan/plan.h"

#include "absl/strings/cord.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "codegen/backend.h"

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

std::string Plan::Describe(const PlanStep& step) const {
  return absl::StrCat(KernelName(kernels[step.kernel]), " ", step.origin);
}

std::string StepRun::Describe() const {
  std::string text = plan.Describe(*steps[0]);
  if (steps.size() > 1) absl::StrAppend(&text, " and ", steps.size() - 1, " more");
  return text;
}

constexpr absl::string_view kFailedCheckMark = "frit/failed_check";

absl::Status Plan::Outcome(uint32_t failed_check) const {
  if (failed_check == kNoFailedCheck) return absl::OkStatus();
  absl::Status error = check_errors.at(failed_check);
  error.SetPayload(kFailedCheckMark, absl::Cord());
  return error;
}

bool IsFailedCheck(const absl::Status& error) {
  return error.GetPayload(kFailedCheckMark).has_value();
}

std::string PlanText(const Plan& plan) {
  std::string text = absl::StrCat("arena: ", plan.arena_bytes, " bytes\n");
  for (size_t i = 0; i < plan.outputs.size(); ++i) {
    const Plan::Output& output = plan.outputs[i];
    absl::StrAppend(&text, "output", i, ": ", output.type.ToString());
    if (output.may_overwrite >= 0) absl::StrAppend(&text, " over parameter", output.may_overwrite);
    text += "\n";
  }
  const auto append_buffer = [&](std::string* out, const BufferRef& buffer) {
    out->append(BufferName(plan, buffer));
  };
  for (size_t i = 0; i < plan.waves.size(); ++i) {
    for (const PlanStep& step : plan.waves[i]) {
      absl::StrAppend(&text, "wave ", i, ": ", KernelName(plan.kernels[step.kernel]), "(",
                      absl::StrJoin(step.buffers, ", ", append_buffer), ") [",
                      absl::StrJoin(step.parameters, ","), "] items=", step.work.items,
                      " cycles=", step.work.cycles,
                      step.stripes.empty() ? "" : absl::StrCat(" stripes=", step.stripes.size()),
                      "  # ", step.origin, "\n");
    }
  }
  for (const Kernel& kernel : plan.kernels) {
    absl::StrAppend(&text, "\n", KernelName(kernel), " = ", KernelText(kernel));
  }
  return text;
}

}  // namespace frit
