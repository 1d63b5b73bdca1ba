#pragma once

#include <sys/types.h>

#include <chrono>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "jit/engine/entries/entry.h"
#include "runtime/files/file_io.h"

namespace frit {

// The life of a worker process: compiles each kernel that arrives on the socket that is its
// standard input, until that closes.
void WorkForService();

// A process that compiles, so that a kernel which crashes or hangs LLVM costs only that process.
class WorkerProcess {
 public:
  // `command` starts a program that calls WorkForService.
  explicit WorkerProcess(std::vector<std::string> command) : command_(std::move(command)) {}
  ~WorkerProcess() { Stop(); }

  // Does nothing if the process is running.
  absl::Status Start();
  // Takes a KernelSource. After any failure, the next call starts another process.
  absl::StatusOr<CacheEntry> Compile(const std::string& source, std::chrono::milliseconds timeout);

 private:
  void Stop();

  std::vector<std::string> command_;
  pid_t pid_ = 0;
  std::optional<FileDescriptor> socket_;
};

}  // namespace frit
