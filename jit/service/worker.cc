#include "jit/service/worker.h"

#include <spawn.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "absl/strings/match.h"
#include "jit/engine/entries/kernel_source.h"
#include "jit/engine/entries/key.h"
#include "runtime/base/status.h"
#include "runtime/files/bytes.h"
#include "runtime/files/file_io.h"

namespace frit {
namespace {

// A message is its size in 64 bits and its bytes. An answer is one of these letters and then an
// entry or an error's text.
constexpr char kCompiled = 'C';
constexpr char kFailed = 'F';

bool SendMessage(int socket, absl::string_view message) {
  std::string size;
  AppendFixed<uint64_t>(size, message.size());
  return WriteAll(socket, absl::StrCat(size, message));
}

std::optional<std::string> ReceiveMessage(int socket) {
  std::string bytes;
  if (!ReadUpTo(socket, sizeof(uint64_t), bytes)) return std::nullopt;
  absl::string_view head = bytes;
  const uint64_t size = TakeFixed<uint64_t>(head).value_or(UINT64_MAX);
  if (size > kMaxEntryBytes || !ReadUpTo(socket, size, bytes) || bytes.size() != size)
    return std::nullopt;
  return bytes;
}

std::string Answer(const std::string& source) {
  const int64_t start_ns = NanosecondsSince1970();
  const absl::StatusOr<CompiledSource> compiled = CompileSource(source);
  if (!compiled.ok()) return kFailed + std::string(compiled.status().message());
  return kCompiled + EncodeEntry({{.key = KernelKey(source),
                                   .kind = kKernelEntry,
                                   .compiler = CompilerIdentity(),
                                   .target = compiled->target.processor,
                                   .created_ns = start_ns,
                                   .compile_ns = NanosecondsSince1970() - start_ns},
                                  {{kCodeSection, compiled->code},
                                   {kSourceSection, source},
                                   {kIrSection, compiled->kernel_text},
                                   {kMachineSection, DescribeMachine(compiled->target)}}});
}

// A worker needs no flags, and these could lead it to the signing key.
std::vector<char*> WorkerEnvironment() {
  std::vector<char*> variables;
  for (char** variable = environ; *variable != nullptr; ++variable) {
    if (!absl::StartsWith(*variable, "FRIT_FLAGS=")) variables.push_back(*variable);
  }
  variables.push_back(nullptr);
  return variables;
}

// A malformed kernel can ask for any amount. The limit is on growth, as sanitizers start with
// terabytes.
void LimitMemory() {
  constexpr rlim_t kMaxGrowthBytes = rlim_t{2} << 30;
  std::ofstream("/proc/self/oom_score_adj") << 1000;  // If memory runs out, the service survives.
  rlim_t pages = 0;
  rlimit limit = {};
  if (!(std::ifstream("/proc/self/statm") >> pages) || getrlimit(RLIMIT_AS, &limit) != 0) return;
  limit.rlim_cur = std::min(limit.rlim_cur, (pages * getpagesize()) + kMaxGrowthBytes);
  setrlimit(RLIMIT_AS, &limit);
}

// Such as hiredis's sockets. glibc 2.28 has no closefrom.
void CloseInheritedFiles() {
  std::vector<int> descriptors;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd", ignored))
    descriptors.push_back(std::stoi(entry.path().filename()));
  for (const int descriptor : descriptors) {
    if (descriptor > STDERR_FILENO) close(descriptor);
  }
}

}  // namespace

void WorkForService() {
  CloseInheritedFiles();
  // A signal to the whole group must leave the service to drain. Its death ends even a hung worker.
  std::signal(SIGINT, SIG_IGN);
  std::signal(SIGTERM, SIG_IGN);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  prctl(PR_SET_NAME, "frit-worker");
  LimitMemory();
  while (const std::optional<std::string> source = ReceiveMessage(STDIN_FILENO)) {
    if (!SendMessage(STDIN_FILENO, Answer(*source))) return;
  }
}

absl::Status WorkerProcess::Start() {
  if (pid_ != 0 && waitpid(pid_, nullptr, WNOHANG) == 0) return absl::OkStatus();
  pid_ = 0;
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return FileError("connect to", command_[0]);
  }
  socket_.emplace(ends[0]);
  const FileDescriptor theirs(ends[1]);
  std::vector<char*> arguments(command_.size() + 1);
  for (size_t i = 0; i < command_.size(); ++i) arguments[i] = command_[i].data();
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, theirs.get(), STDIN_FILENO);
  const int error = posix_spawn(&pid_, arguments[0], &actions, nullptr, arguments.data(),
                                WorkerEnvironment().data());
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) {
    pid_ = 0;
    return Internal("cannot start the worker '", command_[0], "': ", std::strerror(error));
  }
  std::fprintf(stderr, "frit: started worker %d\n", pid_);
  return absl::OkStatus();
}

void WorkerProcess::Stop() {
  if (pid_ == 0) return;
  kill(pid_, SIGKILL);
  waitpid(std::exchange(pid_, 0), nullptr, 0);
}

absl::StatusOr<CacheEntry> WorkerProcess::Compile(const std::string& source,
                                                  std::chrono::milliseconds timeout) {
  FRIT_RETURN_IF_ERROR(Start());
  const timeval limit = {timeout.count() / 1000, timeout.count() % 1000 * 1000};
  for (const int direction : {SO_SNDTIMEO, SO_RCVTIMEO}) {
    setsockopt(socket_->get(), SOL_SOCKET, direction, &limit, sizeof(limit));
  }
  errno = 0;
  const std::optional<std::string> answer =
      SendMessage(socket_->get(), source) ? ReceiveMessage(socket_->get()) : std::nullopt;
  if (!answer || answer->empty()) {
    const bool timed_out = errno == EAGAIN;
    Stop();
    return timed_out ? absl::DeadlineExceededError("a kernel took too long to compile")
                     : absl::AbortedError("the worker died while it compiled a kernel");
  }
  const absl::string_view rest = absl::string_view(*answer).substr(1);
  if (answer->front() != kCompiled) {
    Stop();  // LLVM does not clean up after an error.
    return InvalidArgument(rest);
  }
  // The key also shows that the worker is of this build, and not of one installed since.
  return DecodeEntry(rest, KernelKey(source));
}

}  // namespace frit
