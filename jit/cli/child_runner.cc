#include "jit/cli/child_runner.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <fstream>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"

namespace frit::cli {
namespace {

using Strings = std::vector<std::string>;

Strings EnvironmentWithoutFlags() {
  Strings variables;
  for (char** variable = environ; *variable != nullptr; ++variable) {
    if (!std::string_view(*variable).starts_with("FRIT_FLAGS=")) variables.emplace_back(*variable);
  }
  return variables;
}

std::vector<char*> NullTerminated(Strings& strings) {
  std::vector<char*> pointers(strings.size() + 1);
  std::ranges::transform(strings, pointers.begin(), [](std::string& text) { return text.data(); });
  return pointers;
}

pid_t StartProgram(Strings program, Strings environment, const std::string& log) {
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  const absl::Cleanup destroy = [&] { posix_spawn_file_actions_destroy(&files); };
  if (!log.empty()) {
    posix_spawn_file_actions_addopen(&files, STDERR_FILENO, log.c_str(),
                                     O_WRONLY | O_CREAT | O_TRUNC, 0600);
  }
  posix_spawn_file_actions_adddup2(&files, STDERR_FILENO, STDOUT_FILENO);
  pid_t child = 0;
  const int error =
      posix_spawnp(&child, program[0].c_str(), &files, nullptr, NullTerminated(program).data(),
                   NullTerminated(environment).data());
  if (error != 0) {
    throw Error(FRIT_NOT_FOUND, absl::StrCat("cannot run '", program[0], "': ", strerror(error)));
  }
  return child;
}

Outcome RunToItsEnd(const Strings& program, const Strings& environment, const std::string& log) {
  std::signal(SIGCHLD, SIG_DFL);  // If our parent ignored it, there would be no status to collect.
  const auto start = std::chrono::steady_clock::now();
  const pid_t child = StartProgram(program, environment, log);
  // Ctrl-C reaches the child too. Outliving it lets us remove our files.
  const auto handler = std::signal(SIGINT, SIG_IGN);
  int status = 0;
  rusage usage = {};
  wait4(child, &status, 0, &usage);
  std::signal(SIGINT, handler);
  if (WIFSIGNALED(status) && WTERMSIG(status) == SIGINT) throw Error(FRIT_CANCELLED, "interrupted");

  const auto seconds = [](timeval time) {
    return static_cast<double>(time.tv_sec) + 1e-6 * static_cast<double>(time.tv_usec);
  };
  Outcome outcome{
      .seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count(),
      .cpu_seconds = seconds(usage.ru_utime) + seconds(usage.ru_stime),
      .peak_bytes = int64_t{usage.ru_maxrss} * 1024};
  if (WIFSIGNALED(status)) {
    outcome.failure = absl::StrCat("was ended by a signal (", strsignal(WTERMSIG(status)), ")");
  } else if (WEXITSTATUS(status) != 0) {
    outcome.failure = absl::StrCat("exited with status ", WEXITSTATUS(status));
  }
  return outcome;
}

}  // namespace

Json Describe(FritSubject subject, const Strings& flags) {
  const Tensor text = Tensor::Adopt(detail::Make<FritTensor>(
      frit_environment_describe, subject, detail::CStrings(flags).data(), flags.size()));
  return Json::parse(text.string(0));
}

ChildRunner::ChildRunner() {
  std::error_code error;
  const std::filesystem::path parent = std::filesystem::temp_directory_path(error);
  std::string path = error ? "" : std::filesystem::absolute(parent) / "frit-XXXXXX";
  if (error || mkdtemp(path.data()) == nullptr) {
    throw Error(FRIT_FAILED_PRECONDITION,
                absl::StrCat("cannot make a temporary directory: ",
                             error ? error.message() : strerror(errno), "; set TMPDIR"));
  }
  directory_ = path;
}

ChildRunner::~ChildRunner() {
  std::error_code ignored;
  std::filesystem::remove_all(directory_, ignored);
}

std::optional<Json> ChildRunner::ReadJson(const std::string& name) const {
  Json json = Json::parse(std::ifstream(PathOf(name)), nullptr, /*allow_exceptions=*/false);
  if (!json.is_object()) return std::nullopt;
  return std::optional<Json>(std::in_place, std::move(json));
}

Outcome ChildRunner::RunOff(const Strings& program, const std::string& log) const {
  Strings environment = EnvironmentWithoutFlags();
  // That is the other way to switch Frit on.
  std::erase_if(environment, [](const std::string& variable) {
    return variable.starts_with("JAX_PLATFORMS=") && variable.find("frit") != std::string::npos;
  });
  return RunToItsEnd(program, environment, log);
}

Outcome ChildRunner::RunOn(const Strings& program, const Strings& flags,
                           const std::string& log) const {
  const Json given = Describe(FRIT_SUBJECT_FLAGS, flags);
  Strings words = given["words"];
  words.insert(words.end(), flags.begin(), flags.end());
  if (!given["auto_jit"]) words.emplace_back("--auto_jit=on");
  words.push_back("--report=" + PathOf("report.json"));
  std::string variable = "FRIT_FLAGS=";
  for (const std::string& word : words) {
    // The dashes stay outside the quotes, since a value that starts otherwise names a file.
    absl::StrAppend(&variable, "--\"",
                    absl::StrReplaceAll(word.substr(2), {{"\\", "\\\\"}, {"\"", "\\\""}}), "\" ");
  }
  Strings environment = EnvironmentWithoutFlags();
  environment.push_back(variable);
  std::filesystem::remove(PathOf("report.json"));
  Outcome outcome = RunToItsEnd(program, environment, log);
  outcome.report = ReadJson("report.json");
  return outcome;
}

}  // namespace frit::cli
