#include "jit/engine/reporting/dump.h"

#include <algorithm>
#include <atomic>
#include <filesystem>
#include <fstream>

#include "absl/strings/ascii.h"
#include "runtime/base/status.h"
#include "runtime/base/warning.h"

namespace frit {
namespace {

// Names come from the model, and must not lead out of the directory.
std::string SafeFileName(absl::string_view name) {
  constexpr size_t kMaxLength = 200;
  std::string safe(name.substr(0, kMaxLength));
  std::ranges::replace_if(safe, [](char c) { return !absl::ascii_isalnum(c) && c != '.'; }, '_');
  return safe;
}

}  // namespace

absl::Status CreateDumpRoot(const std::string& root) {
  std::error_code error;
  std::filesystem::create_directories(root, error);
  if (error) return InvalidArgument("--dump_dir: cannot create '", root, "': ", error.message());
  return absl::OkStatus();
}

DumpSink OpenDump(const std::string& root, absl::string_view subject) {
  if (root.empty()) return {};
  static std::atomic<int> next_number{0};
  const std::string directory = absl::StrCat(root, "/", absl::Dec(next_number++, absl::kZeroPad3),
                                             "_", SafeFileName(subject));
  return [directory](const std::string& name, const std::string& text) {
    std::error_code ignored;  // The write below fails too.
    std::filesystem::create_directories(directory, ignored);
    const std::string path = directory + "/" + SafeFileName(name);
    if (!(std::ofstream(path, std::ios::binary) << text << std::flush)) {
      Warn(absl::StrCat("--dump_dir: cannot write '", path, "'"));
    }
  };
}

}  // namespace frit
