// Each miss leaves an entry that says what it was made for, so a miss is explained by comparing its
// entry with the earlier ones.

#include <algorithm>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "jit/cache_tools/commands.h"
#include "jit/cache_tools/differences.h"
#include "jit/cache_tools/wording.h"
#include "jit/engine/entries/key.h"
#include "runtime/base/status.h"

namespace frit::cache_tools {
namespace {

constexpr size_t kDefaultMisses = 5;
constexpr size_t kMaxCandidates = 200;
constexpr size_t kMaxShownDifferences = 8;

struct Nearest {
  const ListedEntry* entry;
  std::vector<Difference> differences;

  // Another shape or version may hide further differences, so it loses a tie.
  std::pair<size_t, bool> Distance() const {
    return {differences.size(), std::ranges::any_of(differences, [](const Difference& difference) {
              return difference.what == "shape" || difference.what == "version";
            })};
  }
};

// The plans from before `miss`, latest first: of its cluster in any model, or else of its model.
std::vector<const ListedEntry*> Candidates(const EntryLabel& miss,
                                           const std::vector<ListedEntry>& plans) {
  std::vector<const ListedEntry*> same_structure;
  std::vector<const ListedEntry*> same_name;
  for (const ListedEntry& plan : plans) {
    const EntryLabel& label = plan.label;
    if (label.created_ns >= miss.created_ns) continue;
    if (label.structure == miss.structure) same_structure.push_back(&plan);
    if (label.model == miss.model && label.cluster == miss.cluster) same_name.push_back(&plan);
  }
  std::vector<const ListedEntry*>& candidates = same_structure.empty() ? same_name : same_structure;
  candidates.resize(std::min(candidates.size(), kMaxCandidates));
  return candidates;
}

std::optional<Nearest> FindNearest(const EntryStore& store, const CacheEntry& miss,
                                   const std::vector<ListedEntry>& plans) {
  std::optional<Nearest> nearest;
  for (const ListedEntry* candidate : Candidates(miss.label, plans)) {
    const absl::StatusOr<CacheEntry> earlier = store.Read(candidate->label.key);
    if (!earlier.ok()) continue;
    Nearest next{candidate, FindDifferences(*earlier, miss)};
    if (!nearest || next.Distance() < nearest->Distance()) nearest = std::move(next);
  }
  return nearest;
}

// A kernel that was compiled along with its plan missed for that plan's reasons.
absl::StatusOr<CacheEntry> ReadMiss(const EntryStore& store, const ListedEntry& listed) {
  absl::StatusOr<CacheEntry> entry = store.Read(listed.label.key);
  FRIT_RETURN_IF_ERROR(Annotate(entry.status(), listed.path));
  const std::string plan_key(entry->section(kPlanSection));
  if (!IsKey(plan_key)) return entry;
  absl::StatusOr<CacheEntry> plan = store.Read(plan_key);
  return plan.ok() && plan->label.created_ns == entry->label.created_ns ? plan : entry;
}

std::string ExplanationText(const EntryLabel& miss, const std::optional<Nearest>& nearest) {
  std::string text =
      Printable(absl::StrCat(ShortKey(miss.key), ": a ", miss.kind, " for ", miss.cluster, " of ",
                             miss.model, ", made ", AgeText(miss.created_ns)));
  if (!nearest) {
    return text +
           "\n  Nothing earlier is like it. It is new, or its entry was evicted or damaged.\n";
  }
  const EntryLabel& earlier = nearest->entry->label;
  absl::StrAppend(&text, "\n  The nearest earlier entry is ", ShortKey(earlier.key), ", made ",
                  AgeText(earlier.created_ns), ".\n");
  const std::vector<Difference>& differences = nearest->differences;
  if (differences.empty()) text += "  Nothing differs, so this one had been evicted or damaged.\n";
  for (size_t i = 0; i < std::min(differences.size(), kMaxShownDifferences); ++i) {
    absl::StrAppend(&text, "  ", differences[i].what, ": ", Printable(differences[i].detail), "\n");
  }
  if (differences.size() > kMaxShownDifferences) {
    absl::StrAppend(&text, "  and ", differences.size() - kMaxShownDifferences, " more\n");
  }
  return text;
}

Json ExplanationToJson(const ListedEntry& miss, const std::optional<Nearest>& nearest) {
  Json json = LabelToJson(miss);
  json["nearest"] = nearest ? LabelToJson(*nearest->entry) : Json();
  Json& differences = json["differences"] = Json::array();
  if (!nearest) return json;
  for (const auto& [what, detail] : nearest->differences) {
    differences.push_back({{"what", what}, {"detail", detail}});
  }
  return json;
}

}  // namespace

absl::Status Why(const CacheRequest& request, const EntryStore& store, Output& output) {
  FRIT_ASSIGN_OR_RETURN(std::vector<ListedEntry> plans, Select(store, {.kind = kPlanEntry}));
  std::ranges::sort(plans, std::greater(),
                    [](const ListedEntry& plan) { return plan.label.created_ns; });

  std::vector<ListedEntry> misses;
  if (request.operand.empty()) {
    for (const ListedEntry& plan : plans) {
      if (misses.size() == (request.limit > 0 ? request.limit : kDefaultMisses)) break;
      if (Passes(plan, request.filter) && store.Read(plan.label.key).ok()) misses.push_back(plan);
    }
  } else {
    FRIT_ASSIGN_OR_RETURN(misses.emplace_back(), ResolveKey(store, request.operand));
  }

  Json& explained = output.json["misses"] = Json::array();
  for (const ListedEntry& miss : misses) {
    FRIT_ASSIGN_OR_RETURN(const CacheEntry entry, ReadMiss(store, miss));
    const std::optional<Nearest> nearest = FindNearest(store, entry, plans);
    explained.push_back(ExplanationToJson(miss, nearest));
    output.text += ExplanationText(miss.label, nearest);
  }
  if (misses.empty())
    output.text = absl::StrCat("No miss has left a plan in ", store.location(), "\n");
  return absl::OkStatus();
}

}  // namespace frit::cache_tools
