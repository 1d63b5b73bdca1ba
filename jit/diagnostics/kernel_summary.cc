#include "jit/diagnostics/kernel_summary.h"

#include <algorithm>

#include "absl/hash/hash.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "codegen/backend.h"
#include "codegen/plan/plan.h"

namespace frit {
namespace {

// The reverse of Node::Describe.
std::string NodeName(absl::string_view origin) {
  if (absl::ConsumePrefix(&origin, "node '")) origin = origin.substr(0, origin.rfind("' ("));
  return std::string(origin);
}

}  // namespace

KernelSummary SummarizeKernel(const Plan& plan, std::span<const PlanStep* const> steps) {
  const Kernel& kernel = plan.kernels[steps[0]->kernel];
  KernelSummary summary{KernelName(kernel), StepRun{plan, steps}.Describe(), KernelText(kernel)};
  AddSteps(steps, summary);
  return summary;
}

void AddSteps(std::span<const PlanStep* const> steps, KernelSummary& kernel) {
  for (const PlanStep* step : steps) {
    kernel.flops += static_cast<double>(step->flops);
    kernel.bytes += static_cast<double>(step->bytes);
    for (const std::string& origin : step->sources) {
      std::string name = NodeName(origin);
      if (std::ranges::count(kernel.nodes, name) == 0) kernel.nodes.push_back(std::move(name));
    }
  }
}

size_t ClusterKey(const Cluster& cluster) {
  size_t hash = 0;
  for (const Node* node : cluster.body.nodes()) hash = absl::HashOf(hash, node->name);
  return hash;
}

std::string WithoutCallScopes(const std::string& text) {
  return absl::StrReplaceAll(text, {{"StatefulPartitionedCall/", ""}, {"PartitionedCall/", ""}});
}

std::string JoinSome(std::span<const std::string> names, size_t most) {
  const std::span<const std::string> shown = names.first(std::min(most, names.size()));
  std::string text = absl::StrJoin(shown, ", ");
  if (names.size() > most) absl::StrAppend(&text, " and ", names.size() - most, " more");
  return text;
}

}  // namespace frit
