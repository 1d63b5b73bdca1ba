#pragma once

#include <sys/wait.h>

#include <cstdio>
#include <string>

#include "absl/strings/str_cat.h"
#include "runtime/base/check.h"

namespace frit::aot {

struct ShellOutcome {
  int status = 0;      // The exit status, or -1 after a signal.
  std::string output;  // Both streams.
};

inline ShellOutcome RunInShell(const std::string& directory, const std::string& command) {
  // NOLINTNEXTLINE(bugprone-command-processor): the commands are the tests' own.
  FILE* pipe = popen(absl::StrCat("exec 2>&1; cd '", directory, "' && ", command).c_str(), "r");
  FRIT_CHECK(pipe != nullptr);
  ShellOutcome outcome;
  for (int c = 0; (c = std::fgetc(pipe)) != EOF;) outcome.output += static_cast<char>(c);
  const int status = pclose(pipe);
  outcome.status = WIFEXITED(status) ? WEXITSTATUS(status) : -1;
  return outcome;
}

inline bool IsInstalled(const std::string& command) {
  return RunInShell("/", "command -v " + command.substr(0, command.find(' '))).status == 0;
}

// How to build programs for an architecture, and run them where this processor cannot.
struct Toolchain {
#if defined(__x86_64__)
  static constexpr const char* kHost = "x86_64";
#else
  static constexpr const char* kHost = "aarch64";
#endif

  explicit Toolchain(const std::string& architecture = kHost)
      : is_native(architecture == kHost),
        compiler(is_native ? "c++" : architecture + "-linux-gnu-g++"),
        emulator(absl::StrCat("qemu-", architecture,
                              is_native ? "" : " -L /usr/" + architecture + "-linux-gnu")) {}

  // For a skipped test's message; empty if nothing is.
  std::string Missing() const {
    if (IsInstalled(compiler) && (is_native || IsInstalled(emulator))) return "";
    return absl::StrCat("needs ", compiler, " and qemu-user, which `make test-all` installs");
  }

  bool is_native;
  std::string compiler;
  std::string emulator;
};

}  // namespace frit::aot
