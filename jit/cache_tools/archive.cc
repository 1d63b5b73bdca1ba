// Export and import. An archive is a magic line, a 32-bit version, each entry after its 64-bit
// size, and a size of zero.

#include <fcntl.h>

#include <set>
#include <vector>

#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "jit/cache_tools/commands.h"
#include "jit/cache_tools/wording.h"
#include "jit/engine/disk/size_bound.h"
#include "jit/engine/entries/key.h"
#include "runtime/base/status.h"
#include "runtime/files/bytes.h"

namespace frit::cache_tools {
namespace {

constexpr absl::string_view kMagic = "FRITEXP\n";
constexpr uint32_t kVersion = 1;

class ArchiveWriter {
 public:
  ArchiveWriter(const EntryStore& store, AtomicFile& file) : store_(store), file_(file) {}

  // A plan brings its kernels, though another model may have compiled them first.
  absl::Status Add(const std::string& key, bool with_kernels) {
    if (!IsKey(key) || !seen_.insert(key).second) return absl::OkStatus();
    const absl::StatusOr<CacheEntry> entry = store_.Read(key);
    if (absl::IsUnavailable(entry.status())) return entry.status();
    if (!entry.ok()) {
      ++left_out;
      return absl::OkStatus();
    }
    const std::string encoded = EncodeEntry(*entry);
    std::string size;
    AppendFixed<uint64_t>(size, encoded.size());
    FRIT_RETURN_IF_ERROR(file_.Append(size + encoded));
    ++entries;
    bytes += std::ssize(encoded);
    if (!with_kernels) return absl::OkStatus();
    for (const absl::string_view kernel : absl::StrSplit(entry->section(kKernelsSection), '\n')) {
      FRIT_RETURN_IF_ERROR(Add(std::string(kernel), /*with_kernels=*/false));
    }
    return absl::OkStatus();
  }

  int64_t entries = 0;
  int64_t bytes = 0;
  int64_t left_out = 0;

 private:
  const EntryStore& store_;
  AtomicFile& file_;
  std::set<std::string> seen_;
};

absl::Status CheckStart(int file, const std::string& path) {
  std::string start;
  if (!ReadUpTo(file, kMagic.size() + sizeof(kVersion), start)) return FileError("read", path);
  absl::string_view rest = start;
  if (!absl::ConsumePrefix(&rest, kMagic) || rest.size() != sizeof(kVersion)) {
    return InvalidArgument("'", path, "' is not from 'frit cache export'");
  }
  if (TakeFixed<uint32_t>(rest) != kVersion) {
    return Unimplemented("'", path, "' was exported by a later version of Frit");
  }
  return absl::OkStatus();
}

// Empty at the end.
absl::StatusOr<std::string> ReadNext(int file, const std::string& path) {
  std::string bytes;
  if (!ReadUpTo(file, sizeof(uint64_t), bytes)) return FileError("read", path);
  absl::string_view head = bytes;
  const uint64_t size = TakeFixed<uint64_t>(head).value_or(UINT64_MAX);
  if (size <= kMaxEntryBytes && !ReadUpTo(file, size, bytes)) return FileError("read", path);
  if (bytes.size() != size) return DataLoss("'", path, "' is truncated or damaged");
  return bytes;
}

}  // namespace

absl::Status Export(const CacheRequest& request, const EntryStore& store, Output& output) {
  FRIT_ASSIGN_OR_RETURN(const std::vector<ListedEntry> chosen, Select(store, request.filter));
  FRIT_ASSIGN_OR_RETURN(AtomicFile file, AtomicFile::Create(request.operand));
  std::string start(kMagic);
  AppendFixed(start, kVersion);
  FRIT_RETURN_IF_ERROR(file.Append(start));
  ArchiveWriter writer(store, file);
  for (const ListedEntry& entry : chosen) {
    FRIT_RETURN_IF_ERROR(writer.Add(entry.label.key, request.filter.kind.empty()));
  }
  FRIT_RETURN_IF_ERROR(file.Append(std::string(sizeof(uint64_t), '\0')));
  FRIT_RETURN_IF_ERROR(file.Commit());

  output.json = {{"file", request.operand},
                 {"exported", writer.entries},
                 {"bytes", writer.bytes},
                 {"left_out", writer.left_out}};
  output.text = absl::StrCat("Exported ", EntriesText(writer.entries), ", ", SizeText(writer.bytes),
                             ", to ", request.operand, "\n");
  if (writer.left_out > 0) {
    absl::StrAppend(&output.text, "Missing or unreadable, and left out: ", writer.left_out, "\n");
  }
  return absl::OkStatus();
}

absl::Status Import(const CacheRequest& request, Output& output) {
  const std::string& path = request.operand;
  const CacheFlags& flags = request.flags.cache;
  const FileDescriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (file.get() < 0) return FileError("open", path);
  FRIT_RETURN_IF_ERROR(CheckStart(file.get(), path));
  FRIT_ASSIGN_OR_RETURN(const CacheDirectory directory,
                        CacheDirectory::OpenOrCreate(flags.directory));

  int64_t entries = 0;
  int64_t bytes = 0;
  int64_t stale = 0;
  while (true) {
    FRIT_ASSIGN_OR_RETURN(const std::string next, ReadNext(file.get(), path));
    if (next.empty()) break;
    const absl::StatusOr<CacheEntry> entry = DecodeEntry(next, "");
    if (!entry.ok()) {
      ++output.problems;
      absl::StrAppend(&output.text, "Left out an entry: ", entry.status().message(), "\n");
      continue;
    }
    FRIT_RETURN_IF_ERROR(WriteWithinBound(directory, entry->label.key, next, flags.max_bytes));
    ++entries;
    bytes += std::ssize(next);
    stale += entry->label.compiler != CompilerIdentity() ? 1 : 0;
  }

  output.json = {{"imported", entries},
                 {"bytes", bytes},
                 {"left_out", output.problems},
                 {"of_other_compilers", stale}};
  absl::StrAppend(&output.text, "Imported ", EntriesText(entries), ", ", SizeText(bytes), ", into ",
                  flags.directory, "\n");
  if (stale > 0) {
    absl::StrAppend(&output.text, "This build, ", CompilerIdentity(), ", will not use the ", stale,
                    " that another made.\n");
  }
  if (bytes > flags.max_bytes)
    output.text += "That is over --cache_max_bytes, so some are gone again.\n";
  return absl::OkStatus();
}

}  // namespace frit::cache_tools
