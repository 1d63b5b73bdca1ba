// The commands that describe entries: ls, show and stats.

#include <algorithm>
#include <compare>
#include <map>
#include <numeric>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "jit/cache_tools/commands.h"
#include "jit/cache_tools/wording.h"
#include "jit/engine/entries/kernel_source.h"
#include "jit/engine/entries/key.h"
#include "runtime/base/status.h"
#include "runtime/device/thread_pool.h"

namespace frit::cache_tools {
namespace {

using Rows = std::vector<std::vector<std::string>>;
using Entry = const ListedEntry&;

double Milliseconds(int64_t nanoseconds) { return static_cast<double>(nanoseconds) / 1e6; }
double Seconds(int64_t nanoseconds) { return static_cast<double>(nanoseconds) / 1e9; }

std::string KindOf(Entry entry) {
  if (entry.problem.ok()) return entry.label.kind;
  if (absl::IsPermissionDenied(entry.problem)) return "untrusted";
  return absl::IsUnimplemented(entry.problem) ? "newer" : "damaged";
}

// Numbers sort with the largest first.
absl::Status Sort(const CacheRequest& request, std::vector<const ListedEntry*>& entries) {
  const std::map<std::string, std::strong_ordering (*)(Entry, Entry)> orders = {
      {"used", [](Entry a, Entry b) { return b.last_use_ns <=> a.last_use_ns; }},
      {"created", [](Entry a, Entry b) { return b.label.created_ns <=> a.label.created_ns; }},
      {"size", [](Entry a, Entry b) { return b.bytes <=> a.bytes; }},
      {"time", [](Entry a, Entry b) { return b.label.compile_ns <=> a.label.compile_ns; }},
      {"model", [](Entry a, Entry b) { return a.label.model <=> b.label.model; }},
      {"key", [](Entry a, Entry b) { return a.label.key <=> b.label.key; }}};
  const auto order = orders.find(request.sort.empty() ? "used" : request.sort);
  if (order == orders.end()) return InvalidArgument("cannot sort by '", request.sort, "'");
  std::ranges::sort(entries, [&](const ListedEntry* a, const ListedEntry* b) {
    const std::strong_ordering first = order->second(*a, *b);
    return first != 0 ? first < 0 : a->label.key < b->label.key;
  });
  if (request.reverse) std::ranges::reverse(entries);
  return absl::OkStatus();
}

std::string FirstOps(absl::string_view ops) {
  constexpr size_t kWidth = 40;
  if (ops.size() <= kWidth) return std::string(ops);
  return absl::StrCat(ops.substr(0, std::min(ops.rfind(' ', kWidth), kWidth)), " ...");
}

std::string ListingText(const std::vector<const ListedEntry*>& entries) {
  Rows rows = {{"KEY", "KIND", "TARGET", "SIZE", "COMPILE", "LAST USE", "MODEL", "OPS"}};
  rows.reserve(entries.size() + 1);
  for (const ListedEntry* entry : entries) {
    const EntryLabel& label = entry->label;
    rows.push_back({std::string(ShortKey(label.key)), KindOf(*entry), label.target,
                    SizeText(entry->bytes), DurationText(label.compile_ns),
                    AgeText(entry->last_use_ns), Tail(label.model, 32), FirstOps(label.ops)});
  }
  return TableText(rows);
}

std::string ListingJson(const std::vector<const ListedEntry*>& entries) {
  constexpr int64_t kEntriesPerPart = 256;
  std::vector<std::string> parts((entries.size() / kEntriesPerPart) + 1);
  ThreadPool(0).ParallelFor(std::ssize(parts), [&](int64_t part) {
    const int64_t end = std::min((part + 1) * kEntriesPerPart, std::ssize(entries));
    for (int64_t i = part * kEntriesPerPart; i < end; ++i) {
      absl::StrAppend(&parts[part], i > 0 ? "," : "", JsonText(LabelToJson(*entries[i])));
    }
  });
  parts.front().insert(0, R"({"entries":[)");
  parts.back() += "]}";
  return absl::StrJoin(parts, "");
}

void AddSection(Output& output, const char* key, const char* title, absl::string_view text) {
  if (text.empty()) return;
  output.json[key] = std::string(text);
  absl::StrAppend(&output.text, "\n== ", title, "\n", Printable(text, /*keep_layout=*/true));
}

// Storing these would slow every compilation, so they are made again from the kernel.
void AddGeneratedCode(const CacheEntry& entry, Output& output) {
  const absl::string_view code = entry.section(kCodeSection);
  if (absl::StrContains(entry.section(kMachineSection), "nvptx")) {
    const size_t end = std::min(code.find('\0'), code.size());
    AddSection(output, "ptx", "PTX", code.substr(0, end));
    output.json["cubin_bytes"] = code.size() - std::min(end + 1, code.size());
  }
  if (entry.label.compiler != CompilerIdentity()) {
    absl::StrAppend(&output.text,
                    "\nOnly the build that made this entry can show its LLVM IR and "
                    "assembly. This is ",
                    CompilerIdentity(), ".\n");
    return;
  }
  std::string llvm_ir;
  std::string assembly;
  const auto keep = [&](const std::string& name, const std::string& text) {
    if (name.ends_with(".ll")) llvm_ir = text;
    if (name.ends_with(".s")) assembly = text;
  };
  if (const absl::Status made = CompileSource(entry.section(kSourceSection), keep).status();
      !made.ok()) {
    absl::StrAppend(&output.text, "\nIts kernel cannot be compiled again: ", made.message(), "\n");
  }
  AddSection(output, "llvm_ir", "LLVM IR", llvm_ir);
  AddSection(output, "assembly", "Assembly", assembly);
}

// A cluster has a plan for each signature, machine and build that it was compiled for.
void AddRecompilations(const std::vector<ListedEntry>& entries, size_t limit, Output& output) {
  std::map<std::tuple<std::string, std::string, std::string>, std::vector<const EntryLabel*>>
      by_cluster;
  for (Entry entry : entries) {
    const EntryLabel& label = entry.label;
    if (label.kind != kPlanEntry) continue;
    by_cluster[{label.model, label.cluster, label.structure}].push_back(&label);
  }
  std::vector<std::vector<const EntryLabel*>> clusters;
  for (auto& [name, plans] : by_cluster) {
    // The blocks of a cluster with a loop are planned apart, in one compilation.
    std::ranges::sort(plans, {}, &EntryLabel::created_ns);
    plans.erase(std::ranges::unique(plans, {}, &EntryLabel::created_ns).begin(), plans.end());
    if (plans.size() > 1) clusters.push_back(std::move(plans));
  }
  std::ranges::sort(clusters, std::greater(), &std::vector<const EntryLabel*>::size);
  clusters.resize(std::min(clusters.size(), limit));

  Json& json = output.json["recompiled"] = Json::array();
  Rows rows = {{"PLANS", "LATEST", "CLUSTER", "MODEL"}};
  for (const std::vector<const EntryLabel*>& plans : clusters) {
    const EntryLabel& latest = *plans.back();
    json.push_back({{"model", latest.model},
                    {"cluster", latest.cluster},
                    {"plans", plans.size()},
                    {"latest", latest.key}});
    rows.push_back({absl::StrCat(plans.size()), std::string(ShortKey(latest.key)), latest.cluster,
                    latest.model});
  }
  if (clusters.empty()) return;
  absl::StrAppend(&output.text,
                  "\nThe clusters that recompile most ('frit cache why KEY' says why):\n",
                  TableText(rows));
}

std::string HitsText(int64_t hits, int64_t misses) {
  const double rate = 100 * static_cast<double>(hits) /
                      std::max(static_cast<double>(hits) + static_cast<double>(misses), 1.0);
  return absl::StrFormat("%d hits, %d misses (%.0f%% hits)", hits, misses, rate);
}

}  // namespace

Json LabelToJson(const ListedEntry& entry) {
  const EntryLabel& label = entry.label;
  Json json = Json::object();
  auto& fields = json.get_ref<Json::object_t&>();
  fields.reserve(13);  // Growing would copy each field, and a listing may have 100,000 of these.
  fields.emplace_back("key", label.key);
  fields.emplace_back("kind", KindOf(entry));
  fields.emplace_back("target", label.target);
  fields.emplace_back("bytes", entry.bytes);
  fields.emplace_back("compile_ms", Milliseconds(label.compile_ns));
  fields.emplace_back("last_use", Seconds(entry.last_use_ns));
  fields.emplace_back("created", Seconds(label.created_ns));
  fields.emplace_back("model", label.model);
  fields.emplace_back("cluster", label.cluster);
  fields.emplace_back("ops", label.ops);
  fields.emplace_back("compiler", label.compiler);
  fields.emplace_back("path", entry.path);
  if (!entry.problem.ok()) fields.emplace_back("problem", std::string(entry.problem.message()));
  return json;
}

absl::Status List(const CacheRequest& request, const EntryStore& store, Output& output) {
  FRIT_ASSIGN_OR_RETURN(const std::vector<ListedEntry> entries,
                        Select(store, request.filter, request.operand));
  std::vector<const ListedEntry*> shown;
  shown.reserve(entries.size());
  int64_t bytes = 0;
  for (Entry entry : entries) {
    shown.push_back(&entry);
    bytes += entry.bytes;
  }
  FRIT_RETURN_IF_ERROR(Sort(request, shown));
  if (request.limit > 0 && request.limit < shown.size()) shown.resize(request.limit);

  if (request.json) {
    output.json_text = ListingJson(shown);
    return absl::OkStatus();
  }
  if (!shown.empty()) output.text = ListingText(shown);
  absl::StrAppend(&output.text, EntriesText(std::ssize(entries)), ", ", SizeText(bytes), ", in ",
                  store.location(), "\n");
  return absl::OkStatus();
}

absl::Status Show(const CacheRequest& request, const EntryStore& store, Output& output) {
  FRIT_ASSIGN_OR_RETURN(const ListedEntry listed, ResolveKey(store, request.operand));
  const absl::StatusOr<CacheEntry> entry = store.Read(listed.label.key);
  FRIT_RETURN_IF_ERROR(Annotate(entry.status(), listed.path));
  const EntryLabel& label = entry->label;
  output.json = LabelToJson(listed);
  output.text = TableText({{"key", label.key},
                           {"kind", label.kind},
                           {"path", listed.path},
                           {"size", SizeText(listed.bytes)},
                           {"compiler", label.compiler},
                           {"compile time", DurationText(label.compile_ns)},
                           {"created", AgeText(label.created_ns)},
                           {"last use", AgeText(listed.last_use_ns)},
                           {"model", label.model},
                           {"cluster", label.cluster},
                           {"ops", label.ops}});
  AddSection(output, "machine", "Machine", entry->section(kMachineSection));
  AddSection(output, "signature", "Signature", entry->section(kSignatureSection));
  AddSection(output, "nodes", "Source nodes", entry->section(kNodesSection));
  AddSection(output, "ir", "Frit's IR", entry->section(kIrSection));
  AddSection(output, "kernels", "Kernels, which have the code", entry->section(kKernelsSection));
  if (label.kind == kKernelEntry) AddGeneratedCode(*entry, output);
  return absl::OkStatus();
}

absl::Status Summarize(const CacheRequest& request, const EntryStore& store, Output& output) {
  FRIT_ASSIGN_OR_RETURN(const std::vector<ListedEntry> entries, Select(store, {}));
  FRIT_ASSIGN_OR_RETURN(const CacheUsage usage, store.usage());
  const auto count = [&](const EntryFilter& filter) {
    return std::ranges::count_if(entries, [&](Entry entry) { return Passes(entry, filter); });
  };
  const int64_t bytes = std::accumulate(entries.begin(), entries.end(), int64_t{0},
                                        [](int64_t sum, Entry entry) { return sum + entry.bytes; });
  const int64_t plans = count({.kind = kPlanEntry});
  const int64_t kernels = count({.kind = kKernelEntry});
  const int64_t stale = count({.other_compilers = true});
  output.json = {{"location", store.location()},
                 {"compiler", CompilerIdentity()},
                 {"entries", entries.size()},
                 {"plans", plans},
                 {"kernels", kernels},
                 {"of_other_compilers", stale},
                 {"bytes", bytes},
                 {"max_bytes", store.max_bytes()},
                 {"hits", static_cast<uint64_t>(usage.plan_hits) + usage.kernel_hits},
                 {"misses", static_cast<uint64_t>(usage.plan_misses) + usage.kernel_misses},
                 {"plan_hits", usage.plan_hits},
                 {"plan_misses", usage.plan_misses},
                 {"kernel_hits", usage.kernel_hits},
                 {"kernel_misses", usage.kernel_misses},
                 {"saved_ms", Milliseconds(usage.saved_ns)}};
  output.text =
      TableText({{"location", store.location()},
                 {"compiler", CompilerIdentity()},
                 {"size", SizeText(bytes) +
                              (store.max_bytes() > 0 ? " of " + SizeText(store.max_bytes()) : "")},
                 {"entries", absl::StrFormat("%d (plans: %d; kernels: %d; of other compilers: %d)",
                                             entries.size(), plans, kernels, stale)},
                 {"plans", HitsText(usage.plan_hits, usage.plan_misses)},
                 {"kernels", HitsText(usage.kernel_hits, usage.kernel_misses)},
                 {"time saved", DurationText(usage.saved_ns) + " of processor time"}});
  AddRecompilations(entries, request.limit > 0 ? request.limit : 10, output);
  return absl::OkStatus();
}

}  // namespace frit::cache_tools
