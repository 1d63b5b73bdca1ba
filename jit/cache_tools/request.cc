#include "jit/cache_tools/request.h"

#include <map>
#include <memory>
#include <utility>

#include "jit/cache_tools/commands.h"
#include "jit/engine/remote/remote_cache.h"
#include "runtime/base/status.h"
#include "runtime/files/write_queue.h"

namespace frit {
namespace {

using namespace cache_tools;

absl::Status Dispatch(const CacheRequest& request, Output& output) {
  const std::map<std::string, decltype(&List)> readers = {{"ls", List},         {"show", Show},
                                                          {"stats", Summarize}, {"why", Why},
                                                          {"verify", Verify},   {"export", Export}};
  const std::map<std::string, decltype(&Prune)> writers = {
      {"prune", Prune}, {"clear", Clear}, {"import", Import}};
  const bool writes = writers.contains(request.command);
  if (!writes && !readers.contains(request.command)) {
    return InvalidArgument("unknown cache command '", request.command, "'");
  }
  if (request.remote) {
    if (request.flags.remote.cache_url.empty())
      return FailedPrecondition("there is no --remote_cache");
    if (writes) return Unimplemented("'", request.command, "' works only on a directory");
    return readers.at(request.command)(request, *OpenRemoteStore(request.flags.remote), output);
  }
  if (request.flags.cache.directory.empty()) {
    return FailedPrecondition("the disk cache is off: name a directory with --cache_dir");
  }
  if ((writes || request.remove_damaged) && !request.dry_run && request.flags.cache.read_only) {
    return FailedPrecondition("'", request.command,
                              "' changes the cache, and --cache_read_only is set");
  }
  if (writes) return writers.at(request.command)(request, output);
  FRIT_ASSIGN_OR_RETURN(const std::unique_ptr<EntryStore> store,
                        OpenDirectoryStore(request.flags.cache));
  return readers.at(request.command)(request, *store, output);
}

}  // namespace

absl::StatusOr<CacheAnswer> RunCacheRequest(const CacheRequest& request) {
  WriteQueue::ForDisk().Flush();  // So that a program sees what its own sessions have compiled.
  Output output;
  FRIT_RETURN_IF_ERROR(Dispatch(request, output));
  if (request.json) {
    output.text = output.json_text.empty() ? JsonText(output.json) : std::move(output.json_text);
    output.text += "\n";
  }
  return CacheAnswer{std::move(output.text), output.problems};
}

}  // namespace frit
