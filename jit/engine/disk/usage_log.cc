#include "jit/engine/disk/usage_log.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <string>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"

namespace frit {
namespace {

constexpr const char* kLogName = "frit.usage";
constexpr int64_t kMaxLogBytes = 2048;

// A later release may add columns.
constexpr std::array kColumns = {&CacheUsage::plan_hits, &CacheUsage::plan_misses,
                                 &CacheUsage::kernel_hits, &CacheUsage::kernel_misses,
                                 &CacheUsage::saved_ns};

std::string LineFor(const CacheUsage& usage) {
  std::string line = "\n";  // Ends whatever a full disk has cut short.
  for (const auto column : kColumns) absl::StrAppend(&line, usage.*column, " ");
  return line;
}

CacheUsage SumLines(int file) {
  std::string text;
  if (lseek(file, 0, SEEK_SET) != 0 || !ReadUpTo(file, 64 * kMaxLogBytes, text)) return {};
  CacheUsage sum;
  for (const absl::string_view line : absl::StrSplit(text, '\n')) {
    const std::vector<absl::string_view> words = absl::StrSplit(line, ' ');
    if (words.size() <= kColumns.size()) continue;
    for (size_t i = 0; i < kColumns.size(); ++i) {
      int64_t number = 0;
      int64_t& total = sum.*kColumns[i];
      if (absl::SimpleAtoi(words[i], &number) && number > 0 && number < INT64_MAX - total) {
        total += number;
      }
    }
  }
  return sum;
}

FileDescriptor Append(const CacheDirectory& directory, const CacheUsage& usage) {
  FileDescriptor file = directory.OpenOwnFile(kLogName, O_RDWR | O_CREAT | O_APPEND);
  WriteAll(file.get(), LineFor(usage));
  return file;
}

}  // namespace

void RecordUsage(const CacheDirectory& directory, const CacheUsage& usage) {
  if (lseek(Append(directory, usage).get(), 0, SEEK_END) <= kMaxLogBytes) return;
  // Only one process can rename the file, so no line is counted twice.
  const std::string taken = absl::StrCat(kLogName, ".", NanosecondsSince1970());
  const int root = directory.descriptor();
  if (renameat(root, kLogName, root, taken.c_str()) != 0) return;
  const FileDescriptor lines = directory.OpenOwnFile(taken, O_RDONLY);
  unlinkat(root, taken.c_str(), 0);
  Append(directory, SumLines(lines.get()));
}

CacheUsage ReadUsage(const CacheDirectory& directory) {
  return SumLines(directory.OpenOwnFile(kLogName, O_RDONLY).get());
}

void ForgetUsage(const CacheDirectory& directory) { unlinkat(directory.descriptor(), kLogName, 0); }

}  // namespace frit
