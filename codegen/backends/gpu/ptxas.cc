#include "codegen/backends/gpu/ptxas.h"

#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Program.h>

#include <llvm/ADT/SmallString.h>
#include <re2/re2.h>
#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <tuple>
#include <vector>

#include "runtime/base/status.h"
#include "runtime/files/file_io.h"

namespace frit {
namespace {

class TemporaryFile {
 public:
  // If it cannot be made, its first use fails.
  explicit TemporaryFile(const char* suffix) {
    std::ignore = llvm::sys::fs::createTemporaryFile("frit-ptxas", suffix, path_);
  }
  ~TemporaryFile() { std::ignore = llvm::sys::fs::remove(path_); }

  std::string path() const { return std::string(path_); }

 private:
  llvm::SmallString<128> path_;
};

// Gives all that the program prints.
absl::StatusOr<std::string> RunProgram(const std::vector<llvm::StringRef>& arguments) {
  const llvm::ErrorOr<std::string> program = llvm::sys::findProgramByName(arguments[0]);
  if (!program || !llvm::sys::fs::can_execute(*program))
    return NotFound("cannot run ", arguments[0].str());
  const TemporaryFile file("txt");
  const std::string log = file.path();
  const int status = llvm::sys::ExecuteAndWait(*program, arguments, std::nullopt, {"", log, log});
  FRIT_ASSIGN_OR_RETURN(std::string output, ReadFile(log));
  // If the host program ignores SIGCHLD there is no exit status, and the output has to tell.
  if (status > 0) return Internal(*program, " failed: ", output);
  return output;
}

// The largest number that comes just before `unit` in ptxas's report.
int64_t LargestFigure(absl::string_view report, absl::string_view unit) {
  int64_t largest = 0;
  re2::StringPiece rest(report.data(), report.size());
  const RE2 pattern(absl::StrCat("(\\d+)", unit));
  for (int64_t figure = 0; RE2::FindAndConsume(&rest, pattern, &figure);)
    largest = std::max(largest, figure);
  return largest;
}

}  // namespace

absl::StatusOr<Ptxas> Ptxas::Find() {
  const char* chosen = std::getenv("FRIT_PTXAS");
  absl::StatusOr<Ptxas> ptxas = At(chosen == nullptr || *chosen == 0 ? "ptxas" : chosen);
  if (ptxas.ok()) return ptxas;
  return NotFound(ptxas.status().message(),
                  ": put the ptxas of CUDA 12 or later on the PATH, or name it in FRIT_PTXAS");
}

absl::StatusOr<Ptxas> Ptxas::At(const std::string& path) {
  FRIT_ASSIGN_OR_RETURN(const std::string banner, RunProgram({path, "--version"}));
  int major = 0;
  int minor = 0;
  if (!RE2::PartialMatch(banner, R"(release (\d{1,3})\.(\d{1,2}))", &major, &minor)) {
    return NotFound(path, " does not give its version as ptxas does");
  }
  if (major < 12) return NotFound(path, " is from CUDA ", major, ".", minor, ", which is too old");
  return Ptxas(path, 1000 * major + 10 * minor);
}

absl::StatusOr<Cubin> Ptxas::Assemble(absl::string_view ptx, const Target& target) const {
  const TemporaryFile input("ptx");
  const TemporaryFile output("cubin");
  if (!(std::ofstream(input.path()) << ptx << std::flush))
    return Unavailable("cannot write a temporary file for ptxas");
  FRIT_ASSIGN_OR_RETURN(
      const std::string report,
      RunProgram({path_, "-v", "-arch=" + target.processor, "-o", output.path(), input.path()}));
  FRIT_ASSIGN_OR_RETURN(std::string bytes, ReadFile(output.path()));
  if (bytes.empty()) return Internal(path_, " wrote no cubin: ", report);
  return Cubin{.bytes = std::move(bytes),
               .registers = LargestFigure(report, " registers"),
               .spill_bytes = LargestFigure(report, " bytes spill stores") +
                              LargestFigure(report, " bytes spill loads"),
               .stack_bytes = LargestFigure(report, " bytes stack frame"),
               .shared_bytes = LargestFigure(report, " bytes smem")};
}

}  // namespace frit
