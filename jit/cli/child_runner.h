#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "frit/environment.h"
#include "jit/cli/report.h"

namespace frit::cli {

// Throws frit::Error.
Json Describe(FritSubject subject, const std::vector<std::string>& flags = {});

// How another program's run went.
struct Outcome {
  std::string failure;  // "exited with status 3", or empty.
  double seconds = 0;
  double cpu_seconds = 0;
  int64_t peak_bytes = 0;      // Resident, of its largest process.
  std::optional<Json> report;  // What --report wrote, if Frit started.
};

// Runs other programs with Frit off or on, and owns a directory for their files.
class ChildRunner {
 public:
  ChildRunner();
  ~ChildRunner();
  ChildRunner(const ChildRunner&) = delete;
  ChildRunner& operator=(const ChildRunner&) = delete;

  std::string PathOf(const std::string& name) const { return directory_ / name; }
  // Nothing, unless the file is whole.
  std::optional<Json> ReadJson(const std::string& name) const;

  // Both send the program's output to the file `log`, or else to our standard error. They throw
  // if it cannot be started.
  Outcome RunOff(const std::vector<std::string>& program, const std::string& log = "") const;
  // `flags` override FRIT_FLAGS.
  Outcome RunOn(const std::vector<std::string>& program, const std::vector<std::string>& flags,
                const std::string& log = "") const;

 private:
  std::filesystem::path directory_;
};

}  // namespace frit::cli
