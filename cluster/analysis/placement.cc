#include "cluster/analysis/placement.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "cluster/analysis/input_uses.h"

namespace frit {
namespace {

// Takes "/job:a/replica:0/task:0/device:GPU:1", any part of it, or the older "/gpu:1".
Placement ParseDevice(absl::string_view name) {
  Placement placement;
  for (absl::string_view part : absl::StrSplit(name, '/', absl::SkipEmpty())) {
    if (absl::StartsWith(part, "job:") || absl::StartsWith(part, "replica:") ||
        absl::StartsWith(part, "task:")) {
      absl::StrAppend(&placement.task, "/", part);
      continue;
    }
    absl::ConsumePrefix(&part, "device:");
    absl::ConsumeSuffix(&part, ":*");
    std::string device = absl::AsciiStrToUpper(part);
    if (!absl::StrContains(device, ':')) device += ":0";
    (absl::StartsWith(device, "CPU:") ? placement.host : placement.accelerator) = device;
  }
  return placement;
}

}  // namespace

Placement Placement::Of(const Node& node, const ClusterOptions& options) {
  Placement placement = ParseDevice(node.device);
  // A cluster with an accelerator runs there, out of reach of a variable on the CPU.
  if (!placement.host.empty() && !node.inputs.empty() && IsVariableInput(node, 0)) {
    placement.accelerator = "none";
  }
  const bool is_automatic = options.mode != ClusterMode::kOff;
  const auto* scope = node.FindAttr<std::string>(is_automatic ? "_XlaInternalScope" : "_XlaScope");
  if (scope != nullptr) placement.scope = *scope;
  return placement;
}

std::optional<Placement> Placement::Join(const Placement& other) const {
  Placement joined = *this;
  for (const auto member : {&Placement::scope, &Placement::part, &Placement::task, &Placement::host,
                            &Placement::accelerator}) {
    if ((other.*member).empty()) continue;
    if (!(joined.*member).empty() && joined.*member != other.*member) return std::nullopt;
    joined.*member = other.*member;
  }
  return joined;
}

std::vector<std::string> FindParts(std::span<Node* const> order) {
  std::vector<std::string> parts(order.size());
  // Data and its positions are partitioned by the same tensor, and their parts belong together.
  const auto part_of = [&](Output value) {
    const Node& source = *value.node;
    return source.op == "DynamicPartition" && source.inputs.size() == 2
               ? absl::StrCat(source.inputs[1].ToString(), " ", value.index)
               : parts[source.id];
  };
  for (const Node* node : order) {
    std::string only;
    const bool has_one = std::ranges::all_of(node->inputs, [&](Output input) {
      const std::string part = part_of(input);
      if (only.empty()) only = part;
      return part.empty() || part == only;
    });
    if (has_one) parts[node->id] = std::move(only);
  }
  return parts;
}

bool IsOnHost(const Node& node) { return ParseDevice(node.device).accelerator.empty(); }

bool IsOnGpu(const Node& node) { return ParseDevice(node.device).accelerator.starts_with("GPU:"); }

bool IsInTasks(const Node& node, std::span<const std::string> tasks) {
  const std::string own = ParseDevice(node.device).task + "/";
  const auto holds_it = [&](const std::string& task) {
    const std::vector<absl::string_view> parts = absl::StrSplit(task, '/', absl::SkipEmpty());
    return std::ranges::all_of(parts, [&](absl::string_view part) {
      return absl::StrContains(own, absl::StrCat("/", part, "/"));
    });
  };
  return tasks.empty() || own == "/" || std::ranges::any_of(tasks, holds_it);
}

std::string DeviceOf(std::span<Node* const> members) {
  std::string device;
  for (const Node* member : members) {
    if (!IsOnHost(*member)) return member->device;
    if (member->device.size() > device.size()) device = member->device;
  }
  return device;
}

}  // namespace frit
