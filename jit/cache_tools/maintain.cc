// The commands that check and remove entries: verify, prune and clear.

#include <algorithm>
#include <iterator>
#include <set>
#include <utility>
#include <vector>

#include "jit/cache_tools/commands.h"
#include "jit/cache_tools/wording.h"
#include "jit/engine/disk/size_bound.h"
#include "runtime/base/status.h"

namespace frit::cache_tools {
namespace {

// The files that the request's key and filter choose. With neither, it chooses none.
absl::StatusOr<std::set<std::string>> ChosenNames(const CacheRequest& request) {
  std::set<std::string> names;
  if (request.filter == EntryFilter() && request.operand.empty()) return names;
  FRIT_ASSIGN_OR_RETURN(const auto store, OpenDirectoryStore(request.flags.cache));
  // A short key that fits several entries is more likely a slip than a wish.
  if (!request.operand.empty()) FRIT_RETURN_IF_ERROR(ResolveKey(*store, request.operand).status());
  FRIT_ASSIGN_OR_RETURN(const auto entries, Select(*store, request.filter, request.operand));
  for (const ListedEntry& entry : entries) names.insert(CacheFile::Of(entry.label.key).name);
  return names;
}

absl::StatusOr<std::vector<CacheFile>> ChooseForPruning(const CacheRequest& request,
                                                        std::vector<CacheFile> files) {
  FRIT_ASSIGN_OR_RETURN(const std::set<std::string> names, ChosenNames(request));
  const auto others = std::ranges::partition(
      files, [&](const CacheFile& file) { return names.contains(file.name); });
  const bool trims = request.trim || (request.filter == EntryFilter() && request.operand.empty());
  std::vector<CacheFile> chosen = ChooseEvictions(
      {others.begin(), others.end()}, trims ? request.flags.cache.max_bytes : INT64_MAX);
  std::move(files.begin(), others.begin(), std::back_inserter(chosen));
  return chosen;
}

absl::Status RemoveFiles(const CacheRequest& request, bool all, Output& output) {
  const absl::StatusOr<CacheDirectory> directory =
      CacheDirectory::Open(request.flags.cache.directory);
  if (!absl::IsNotFound(directory.status())) FRIT_RETURN_IF_ERROR(directory.status());
  std::vector<CacheFile> files = directory.ok() ? directory->Scan() : std::vector<CacheFile>();
  if (!all) {
    FRIT_ASSIGN_OR_RETURN(files, ChooseForPruning(request, std::move(files)));
  }

  int64_t bytes = 0;
  Json keys = Json::array();
  for (const CacheFile& file : files) {
    if (!request.dry_run) FRIT_RETURN_IF_ERROR(directory->Remove(file));
    bytes += file.bytes;
    if (file.is_unfinished) continue;
    keys.push_back(std::string(file.key()));
    if (request.dry_run) absl::StrAppend(&output.text, directory->PathOf(file.key()), "\n");
  }
  if (directory.ok() && !request.dry_run) {
    ForgetTally(*directory);
    if (all) ForgetUsage(*directory);
  }
  absl::StrAppend(&output.text, request.dry_run ? "Would remove " : "Removed ",
                  EntriesText(static_cast<int64_t>(keys.size())), ", ", SizeText(bytes), ", from ",
                  request.flags.cache.directory, "\n");
  output.json = {{"removed", keys.size()}, {"bytes", bytes}, {"dry_run", request.dry_run}};
  output.json["keys"] = std::move(keys);
  return absl::OkStatus();
}

}  // namespace

absl::Status Verify(const CacheRequest& request, const EntryStore& store, Output& output) {
  FRIT_ASSIGN_OR_RETURN(std::vector<ListedEntry> entries, Select(store, {}, request.operand));
  std::ranges::sort(entries, {}, &ListedEntry::path);
  Json damaged = Json::array();
  int64_t newer = 0;
  for (ListedEntry& entry : entries) {
    entry.problem = store.Read(entry.label.key).status();
    if (absl::IsUnavailable(entry.problem)) return entry.problem;
    newer += absl::IsUnimplemented(entry.problem) ? 1 : 0;
    if (entry.problem.ok() || absl::IsUnimplemented(entry.problem) ||
        absl::IsNotFound(entry.problem))
      continue;
    if (request.remove_damaged) FRIT_RETURN_IF_ERROR(store.Remove(entry.label.key));
    damaged.push_back(LabelToJson(entry));
    absl::StrAppend(&output.text, entry.path, ": ", entry.problem.message(), "\n");
  }
  output.problems = static_cast<int64_t>(damaged.size());
  absl::StrAppend(&output.text, "Checked ", EntriesText(std::ssize(entries)), ": ", damaged.size(),
                  request.remove_damaged ? " damaged and removed" : " damaged");
  if (newer > 0) absl::StrAppend(&output.text, ", and ", newer, " of a later format, unread");
  output.text += "\n";
  output.json = {{"checked", entries.size()}, {"newer", newer}, {"damaged", std::move(damaged)}};
  return absl::OkStatus();
}

absl::Status Prune(const CacheRequest& request, Output& output) {
  return RemoveFiles(request, /*all=*/false, output);
}

absl::Status Clear(const CacheRequest& request, Output& output) {
  return RemoveFiles(request, /*all=*/true, output);
}

}  // namespace frit::cache_tools
