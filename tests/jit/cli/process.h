#pragma once

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <frit/frit.hpp>
#include <fstream>
#include <functional>
#include <nlohmann/json.hpp>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

#include "tests/support/runtime/scratch_directory.h"

namespace frit {

inline std::string FileText(const std::string& path) {
  return (std::ostringstream() << std::ifstream(path).rdbuf()).str();
}

// A command that runs in `directory`, without the user's flags and cache. It is killed if it
// outlives this object or the test.
class Process {
 public:
  // `prepare` runs in the child.
  Process(
      const std::string& directory, const std::string& command,
      const std::function<void()>& prepare = [] {}) {
    const std::string line = "exec env FRIT_FLAGS= XDG_CACHE_HOME=\"$PWD/xdg\" " + command;
    pid_ = fork();
    if (pid_ != 0) return;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(open(logs_.Path("out").c_str(), O_WRONLY | O_CREAT, 0600), STDOUT_FILENO);
    dup2(open(logs_.Path("err").c_str(), O_WRONLY | O_CREAT, 0600), STDERR_FILENO);
    prepare();
    if (chdir(directory.c_str()) == 0) execl("/bin/sh", "sh", "-c", line.c_str(), nullptr);
    _exit(127);
  }
  ~Process() {
    Signal(SIGKILL);
    Wait();
  }

  pid_t pid() const { return pid_; }
  void Signal(int signal) const {
    if (pid_ > 0) kill(pid_, signal);
  }
  // The exit status, or -1 after a signal.
  int Wait() {
    if (pid_ > 0) waitpid(std::exchange(pid_, 0), &status_, 0);
    return WIFEXITED(status_) ? WEXITSTATUS(status_) : -1;
  }
  std::string out() const { return FileText(logs_.Path("out")); }
  std::string err() const { return FileText(logs_.Path("err")); }

 private:
  ScratchDirectory logs_;
  pid_t pid_ = 0;
  int status_ = 0;
};

// Runs the program beside copies of the example models.
class ProgramTest : public testing::Test {
 protected:
  using Json = nlohmann::json;
  static constexpr const char* kProgram = "'" FRIT_PROGRAM "' ";

  ProgramTest() {
    std::filesystem::copy(FRIT_SOURCE_DIR "/examples/models", scratch_.root(),
                          std::filesystem::copy_options::recursive);
  }

  int Frit(const std::string& arguments) {
    Process process(scratch_.root(), environment_ + kProgram + arguments, prepare_);
    const int status = process.Wait();
    out_ = process.out();
    err_ = process.err();
    return status;
  }

  Json Ask(const std::string& arguments, int status = 0) {
    EXPECT_EQ(Frit(arguments + " --json"), status) << arguments << "\n" << err_;
    return Json::parse(out_);
  }

  static std::string RunCommand(const std::string& output) {
    return "run encoder --inputs encoder/inputs.npz --outputs " + output + " ";
  }

  // Runs the encoder, checks each bit of its output, and returns the stats.
  Json Run(const std::string& flags = "") {
    Json stats = Ask(RunCommand("y.npz") + flags)["stats"];
    ExpectRightAnswer("y.npz");
    return stats;
  }

  void ExpectRightAnswer(const std::string& file) {
    const auto values = [&](const std::string& name) {
      const Tensor y = ReadNpz(scratch_.Path(name)).at("encoded");
      return std::vector<float>(y.values<float>().begin(), y.values<float>().end());
    };
    static const std::vector<float> kUncached = [&] {
      Process(scratch_.root(), kProgram + RunCommand("right.npz") + "--cache_dir=").Wait();
      return values("right.npz");
    }();
    EXPECT_TRUE(values(file) == kUncached);
  }

  // From now on the program uses a copy of the library that has another build ID.
  void BecomeAnotherBuild() {
    const std::string compiler = Ask("cache stats")["compiler"];
    std::string id;
    for (size_t i = compiler.find('+') + 1; i < compiler.size(); i += 2) {
      id += static_cast<char>(std::stoi(compiler.substr(i, 2), nullptr, 16));
    }
    std::string library = FileText(FRIT_LIBRARY);
    ++library.at(library.find(id));
    scratch_.Write("lib/libfrit.so.0", library);
    environment_ = "LD_LIBRARY_PATH=lib ";
  }

  size_t Warnings() const {
    size_t count = 0;
    for (size_t at = 0; (at = err_.find("warning:", at)) != std::string::npos; ++at) ++count;
    return count;
  }

  ScratchDirectory scratch_;
  std::string environment_;
  std::function<void()> prepare_ = [] {};
  std::string out_, err_;
};

}  // namespace frit
