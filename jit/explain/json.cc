#include "jit/explain/json.h"

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>

#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "jit/engine/reporting/stats.h"
#include "jit/explain/explanation.h"
#include "jit/profile/json_text.h"
#include "jit/profile/profile.h"

namespace frit {

// The files in page/, joined by the build.
extern const char* const kExplanationPage;

namespace {

// Amounts are for one of `steps`, which is zero for a kernel that was not timed.
Json ToJson(const KernelSummary& kernel, int64_t steps) {
  const double each = 1.0 / static_cast<double>(std::max<int64_t>(steps, 1));
  Json json = {{"kernel", kernel.description}, {"name", kernel.name}};
  if (steps > 0) {
    const double nanoseconds = std::max(1e9 * kernel.seconds, 1.0);
    json["ms"] = 1e3 * kernel.seconds * each;
    json["runs"] = static_cast<double>(kernel.runs) * each;
    json["gflops_per_second"] = kernel.flops / nanoseconds;
    json["gbytes_per_second"] = kernel.bytes / nanoseconds;
  }
  json["flops"] = std::llround(kernel.flops * each);
  json["bytes"] = std::llround(kernel.bytes * each);
  json["nodes"] = kernel.nodes;
  return json;
}

Json ToJson(const Explanation::ClusterDetail& cluster, int64_t steps) {
  const ClusterSummary& summary = cluster.summary;
  Json json = {{"name", summary.name},
               {"nodes", summary.nodes},
               {"constants", summary.constants},
               {"arguments", summary.arguments},
               {"variables", summary.resources},
               {"results", summary.results},
               {"ops", cluster.ops},
               {"input_names", cluster.inputs},
               {"variables_read", cluster.variables_read},
               {"variables_written", cluster.variables_written},
               {"result_names", cluster.results},
               {"kernels", Json::array()}};
  if (cluster.plans > 0) {
    json.update({{"plans", cluster.plans},
                 {"launches", cluster.launches},
                 {"run_ms", cluster.running_ms},
                 {"compile_ms", cluster.compiling_ms}});
  }
  for (const KernelSummary& kernel : cluster.kernels)
    json["kernels"].push_back(ToJson(kernel, steps));
  return json;
}

Json ToJson(const Explanation& explanation) {
  Json json = {{"title", explanation.title},
               {"clusters", Json::array()},
               {"refusals", Json::array()},
               {"reasons", Json::array()}};
  for (const Explanation::ClusterDetail& cluster : explanation.clusters) {
    json["clusters"].push_back(ToJson(cluster, explanation.steps));
  }
  for (const auto& [node, op, reason, holds_up_control_flow] : explanation.report.refusals) {
    json["refusals"].push_back({{"node", node}, {"op", op}, {"reason", reason}});
  }
  for (const auto& [reason, ops, nodes, between_clusters, working] : explanation.reasons) {
    json["reasons"].push_back({{"reason", reason},
                               {"count", nodes.size()},
                               {"between_clusters", between_clusters},
                               {"working", working},
                               {"ops", ops},
                               {"nodes", nodes}});
  }
  return json;
}

// The same, with what only the page shows.
Json ToPageJson(const Explanation& explanation) {
  Json json = ToJson(explanation);
  json["vertices"] = Json::array();
  for (const auto& [name, op, cluster, refusal, inputs, controls] : explanation.vertices) {
    json["vertices"].push_back(Json::array({name, op, cluster, refusal, inputs, controls}));
  }
  std::map<std::string, std::string> ir;
  for (const Explanation::ClusterDetail& cluster : explanation.clusters) {
    for (const KernelSummary& kernel : cluster.kernels) ir[kernel.name] = kernel.ir;
  }
  json["ir"] = ir;
  return json;
}

Json SlowestFirst(std::vector<Json> rows) {
  std::multimap<double, Json*, std::greater<>> order;
  for (Json& row : rows) order.emplace(row["ms"].get<double>(), &row);
  Json sorted = Json::array();
  for (const auto& [ms, row] : order) sorted.push_back(std::move(*row));
  return sorted;
}

Json ToJson(const ProfileData::Event& event, const ProfileData& profile) {
  const auto microseconds = [](std::chrono::nanoseconds time) {
    return std::chrono::duration<double, std::micro>(time).count();
  };
  Json json = {{"ph", "X"},
               {"pid", getpid()},
               {"tid", event.thread},
               {"ts", microseconds(event.start)},
               {"dur", microseconds(event.elapsed)},
               {"cat", event.is_kernel ? "kernel" : "node"}};
  if (event.is_kernel) {
    const auto& [launch, key, kernel] = profile.kernels[event.row];
    json["name"] = kernel.description;
    json["args"] = {{"launch", launch}, {"nodes", JoinSome(kernel.nodes, 8)}};
  } else {
    json["name"] = profile.nodes[event.row].name;
    json["args"] = {{"op", profile.nodes[event.row].op}};
  }
  return json;
}

}  // namespace

std::string ExplanationJson(const Explanation& explanation) { return Dump(ToJson(explanation)); }

std::string ReportJson(const Stats& stats, std::span<const Explanation> graphs) {
  Json json = Json::object();
  for (int i = 0; i < kCounterCount; ++i) {
    const char* name = CounterName(Counter(i));
    const double value = stats.Get(Counter(i));
    json[name] = absl::EndsWith(name, "_ms") ? Json(value) : Json(static_cast<int64_t>(value));
  }
  json["graphs"] = Json::array();
  for (const Explanation& graph : graphs) json["graphs"].push_back(ToJson(graph));
  return Dump(json) + "\n";
}

std::string ExplanationHtml(std::span<const Explanation> graphs) {
  Json json = Json::array();
  for (const Explanation& graph : graphs) json.push_back(ToPageJson(graph));
  // Only a '<' can end the element that holds the data, and the page reads it as text alone.
  const std::string data = absl::StrReplaceAll(Dump(json), {{"<", "\\u003c"}});
  return absl::StrReplaceAll(kExplanationPage, {{"FRIT_GRAPHS", data}});
}

std::string ProfileJson(const ProfileData& profile) {
  std::vector<Json> nodes;
  nodes.reserve(profile.nodes.size());
  for (const auto& [name, op, seconds] : profile.nodes) {
    nodes.push_back(
        {{"node", name}, {"op", op}, {"ms", 1e3 * seconds / static_cast<double>(profile.steps)}});
  }
  std::vector<Json> kernels;
  kernels.reserve(profile.kernels.size());
  for (const auto& [launch, key, kernel] : profile.kernels) {
    kernels.push_back({{"launch", launch}});
    kernels.back().update(ToJson(kernel, profile.steps));
  }
  return Dump(
      {{"nodes", SlowestFirst(std::move(nodes))}, {"kernels", SlowestFirst(std::move(kernels))}});
}

std::string TraceJson(const ProfileData& profile) {
  const Json process = {
      {"ph", "M"}, {"pid", getpid()}, {"name", "process_name"}, {"args", {{"name", "frit"}}}};
  std::string text = "{\"traceEvents\":[\n" + Dump(process);
  for (const ProfileData::Event& event : profile.events)
    text += ",\n" + Dump(ToJson(event, profile));
  return text + "\n]}\n";
}

}  // namespace frit
