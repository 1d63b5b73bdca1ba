#include <functional>
#include <map>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "jit/explain/explanation.h"

namespace frit {
namespace {

constexpr size_t kNamesShown = 4;
constexpr size_t kOpsShown = 10;
constexpr size_t kKernelsShown = 10;

// "3 MatMul, 1 Relu".
std::string CountOps(const std::map<std::string, int>& ops) {
  std::multimap<int, std::string, std::greater<>> commonest;
  for (const auto& [op, count] : ops) commonest.emplace(count, op);
  std::vector<std::string> items;
  items.reserve(ops.size());
  for (const auto& [count, op] : commonest) items.push_back(absl::StrCat(count, " ", op));
  return JoinSome(items, kOpsShown);
}

void AppendRow(std::string& text, const char* label, const std::string& value) {
  if (!value.empty()) absl::StrAppendFormat(&text, "  %-9s%s\n", label, value);
}

void AppendKernels(std::string& text, const Explanation::ClusterDetail& cluster, int64_t steps) {
  if (cluster.kernels.empty()) return;
  // Without times, a kernel's work stands in for them.
  std::multimap<double, const KernelSummary*, std::greater<>> costliest;
  for (const KernelSummary& kernel : cluster.kernels) {
    costliest.emplace(steps > 0 ? kernel.seconds : kernel.flops + kernel.bytes, &kernel);
  }
  AppendRow(text, "kernels",
            absl::StrCat(
                costliest.size(),
                cluster.plans > 1 ? absl::StrCat(" in the last of ", cluster.plans, " plans") : "",
                costliest.size() > kKernelsShown ? ", of which these cost most" : ""));
  size_t shown = 0;
  for (const auto& [cost, kernel] : costliest) {
    if (shown++ == kKernelsShown) break;
    const std::string time =
        steps > 0 ? absl::StrFormat("%9.4f ms  ", 1e3 * cost / static_cast<double>(steps)) : "";
    absl::StrAppend(&text, "    ", time, kernel->description,
                    kernel->nodes.size() > 1
                        ? absl::StrCat(", fused with ", kernel->nodes.size() - 1, " more")
                        : "",
                    "\n");
  }
}

std::string Nodes(size_t count) { return absl::StrCat(count, count == 1 ? " node" : " nodes"); }

}  // namespace

std::string ExplanationText(const Explanation& explanation) {
  std::string text;
  for (const Explanation::ClusterDetail& cluster : explanation.clusters) {
    const size_t nodes = cluster.summary.nodes.size();
    absl::StrAppend(&text, cluster.summary.name, nodes > 0 ? ": " + Nodes(nodes) : "", "\n");
    AppendRow(text, "ops", CountOps(cluster.ops));
    AppendRow(text, "inputs", JoinSome(cluster.inputs, kNamesShown));
    AppendRow(text, "reads", JoinSome(cluster.variables_read, kNamesShown));
    AppendRow(text, "writes", JoinSome(cluster.variables_written, kNamesShown));
    AppendRow(text, "results", JoinSome(cluster.results, kNamesShown));
    if (cluster.plans > 0) {
      AppendRow(text, "time",
                absl::StrFormat("%.1f ms in %d launches, and %.1f ms compiling", cluster.running_ms,
                                cluster.launches, cluster.compiling_ms));
    }
    AppendKernels(text, cluster, explanation.steps);
  }
  absl::StrAppend(&text, "outside: ", Nodes(explanation.report.refusals.size()), "\n");
  for (const Explanation::ReasonGroup& group : explanation.reasons) {
    absl::StrAppendFormat(&text, "  %5d  %s%s\n         %s: %s\n", group.nodes.size(), group.reason,
                          group.between_clusters > 0
                              ? absl::StrCat(" (", group.between_clusters, " between clusters)")
                              : "",
                          CountOps(group.ops), JoinSome(group.nodes, kNamesShown));
  }
  return WithoutCallScopes(text);
}

}  // namespace frit
