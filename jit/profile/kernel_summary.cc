#include "jit/profile/kernel_summary.h"

#include <algorithm>

#include "absl/hash/hash.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "codegen/plan/program.h"

namespace frit {

KernelSummary SummarizeKernel(const Program& program, std::span<const PlanStep* const> steps) {
  const Kernel& kernel = program.kernels[steps[0]->kernel];
  KernelSummary summary{KernelName(kernel), program.DescribeRun(steps), steps[0]->label,
                        KernelText(kernel)};
  AddSteps(program, steps, summary);
  return summary;
}

void AddSteps(const Program& program, std::span<const PlanStep* const> steps,
              KernelSummary& kernel) {
  for (const PlanStep* step : steps) {
    kernel.flops += static_cast<double>(step->flops);
    kernel.bytes += static_cast<double>(step->bytes);
    for (const int origin : step->sources) {
      const std::string& name = program.origins[origin]->node;
      if (std::ranges::count(kernel.nodes, name) == 0) kernel.nodes.push_back(name);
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
