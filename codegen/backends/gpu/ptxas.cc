#include "codegen/backends/gpu/ptxas.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/numbers.h"
#include "runtime/base/status.h"

namespace frit {
namespace {

std::string Environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::string ReadToEnd(int descriptor) {
  std::string text;
  char block[4096];
  for (ssize_t size = 0; (size = read(descriptor, block, sizeof(block))) != 0;) {
    if (size > 0) text.append(block, size);
    if (size < 0 && errno != EINTR) break;
  }
  return text;
}

// Gives all that the program prints.
absl::StatusOr<std::string> RunProgram(std::vector<std::string> arguments) {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) return Unavailable("cannot make a pipe: ", std::strerror(errno));
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
  std::vector<char*> argv(arguments.size() + 1);
  for (size_t i = 0; i < arguments.size(); ++i) argv[i] = arguments[i].data();
  pid_t child = 0;
  const int error = posix_spawnp(&child, argv[0], &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  std::string output = ReadToEnd(ends[0]);
  close(ends[0]);
  if (error != 0) return NotFound("cannot run ", arguments[0], ": ", std::strerror(error));

  // If the host program ignores SIGCHLD there is no exit status, and the output has to tell.
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  if (status != 0) return Internal(arguments[0], " failed: ", output);
  return output;
}

// The largest number that comes just before `unit` in ptxas's report.
int64_t LargestFigure(absl::string_view report, absl::string_view unit) {
  int64_t largest = 0;
  for (size_t end = report.find(unit); end != absl::string_view::npos;
       end = report.find(unit, end + 1)) {
    const size_t start = report.find_last_not_of("0123456789", end - 1) + 1;
    int64_t figure = 0;
    if (absl::SimpleAtoi(report.substr(start, end - start), &figure)) {
      largest = std::max(largest, figure);
    }
  }
  return largest;
}

}  // namespace

absl::StatusOr<Ptxas> Ptxas::Find() {
  const std::string chosen = Environment("FRIT_PTXAS");
  absl::StatusOr<Ptxas> ptxas = At(chosen.empty() ? "ptxas" : chosen);
  if (ptxas.ok()) return ptxas;
  return NotFound(ptxas.status().message(),
                  ": put the ptxas of CUDA 12 or later on the PATH, or name it in FRIT_PTXAS");
}

absl::StatusOr<Ptxas> Ptxas::At(const std::string& path) {
  FRIT_ASSIGN_OR_RETURN(const std::string banner, RunProgram({path, "--version"}));
  constexpr absl::string_view kLabel = "release ";
  const size_t label = banner.find(kLabel.data());
  if (label == std::string::npos) return NotFound(path, " does not give its version as ptxas does");
  char* end = nullptr;
  const int64_t major = std::strtol(banner.c_str() + label + kLabel.size(), &end, 10);
  const int64_t minor = *end == '.' ? std::strtol(end + 1, nullptr, 10) : 0;
  if (major < 12) return NotFound(path, " is from CUDA ", major, ".", minor, ", which is too old");
  return Ptxas(path, static_cast<int>(1000 * major + 10 * minor));
}

absl::StatusOr<Cubin> Ptxas::Assemble(absl::string_view ptx, const Target& target) const {
  const std::string temporary = Environment("TMPDIR");
  std::string directory = (temporary.empty() ? "/tmp" : temporary) + "/frit-ptxas-XXXXXX";
  if (mkdtemp(directory.data()) == nullptr) {
    return Unavailable("cannot create ", directory, " for ptxas: ", std::strerror(errno));
  }
  const absl::Cleanup remove_directory = [&] {
    std::error_code ignored;
    std::filesystem::remove_all(directory, ignored);
  };
  const std::string input = directory + "/kernel.ptx";
  const std::string output = directory + "/kernel.cubin";
  if (!(std::ofstream(input) << ptx << std::flush)) return Unavailable("cannot write ", input);
  FRIT_ASSIGN_OR_RETURN(
      const std::string report,
      RunProgram({path_, "-v", "-arch=" + target.processor, "-o", output, input}));
  std::ostringstream bytes;
  if (!(bytes << std::ifstream(output, std::ios::binary).rdbuf())) {
    return Internal(path_, " wrote no cubin: ", report);
  }
  return Cubin{.bytes = std::move(bytes).str(),
               .registers = LargestFigure(report, " registers"),
               .spill_bytes = LargestFigure(report, " bytes spill stores") +
                              LargestFigure(report, " bytes spill loads"),
               .stack_bytes = LargestFigure(report, " bytes stack frame"),
               .shared_bytes = LargestFigure(report, " bytes smem")};
}

}  // namespace frit
