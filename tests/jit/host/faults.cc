#include "tests/jit/host/faults.h"

#include <sys/types.h>

#include <atomic>
#include <cerrno>

#include "codegen/backends/cpu/cpu_backend.h"
#include "runtime/base/status.h"

namespace frit {
namespace {

std::atomic<FaultKind> armed_kind;
std::atomic<int> countdown = -1;

bool FailsNow(FaultKind kind) {
  if (kind != armed_kind || countdown < 0) return false;
  return countdown-- == 0;
}

class FaultyBackend final : public Backend {
 public:
  explicit FaultyBackend(std::unique_ptr<Backend> real) : real_(std::move(real)) {}

  const Target& target() const override { return real_->target(); }
  Device& device() const override { return real_->device(); }
  absl::StatusOr<std::string> Compile(const Kernel& kernel, const DumpSink& dump) const override {
    if (FailsNow(FaultKind::kCompiler)) throw std::bad_alloc();
    return real_->Compile(kernel, dump);
  }
  absl::StatusOr<std::shared_ptr<const LoadedKernel>> Load(absl::string_view code) const override {
    if (FailsNow(FaultKind::kCompiler)) return ResourceExhausted("injected");
    return real_->Load(code);
  }
  absl::StatusOr<std::unique_ptr<PlanRunner>> MakeRunner(const Program& program,
                                                         MachineCode code) const override {
    if (FailsNow(FaultKind::kCompiler)) return Internal("injected");
    return real_->MakeRunner(program, std::move(code));
  }

 private:
  std::unique_ptr<Backend> real_;
};

}  // namespace

InjectedFault::InjectedFault(FaultKind kind, int successes) {
  armed_kind = kind;
  countdown = successes;
}

InjectedFault::~InjectedFault() { countdown = -1; }

bool InjectedFault::HasHappened() { return countdown < 0; }

absl::StatusOr<std::unique_ptr<Backend>> CreateFaultyBackend(CpuDevice& host) {
  FRIT_ASSIGN_OR_RETURN(std::unique_ptr<Backend> real, CreateCpuBackend(host));
  return std::make_unique<FaultyBackend>(std::move(real));
}

// The linker sends each call of NAME to __wrap_NAME, and of __real_NAME to the original.

using Allocation = absl::StatusOr<RefPtr<Buffer>>;
Allocation RealAllocate(int64_t bytes, Lifetime lifetime) asm(
    "__real__ZN4frit18AllocateHostBufferElNS_8LifetimeE");
Allocation FaultyAllocate(int64_t bytes, Lifetime lifetime) asm(
    "__wrap__ZN4frit18AllocateHostBufferElNS_8LifetimeE");
Allocation FaultyAllocate(int64_t bytes, Lifetime lifetime) {
  if (FailsNow(FaultKind::kAllocation)) return ResourceExhausted("out of memory");
  return RealAllocate(bytes, lifetime);
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define FRIT_WRAP(Result, name, parameters, arguments)               \
  extern "C" Result __real_##name parameters;                        \
  extern "C" Result __wrap_##name parameters {                       \
    if (!FailsNow(FaultKind::kFile)) return __real_##name arguments; \
    errno = EIO;                                                     \
    return -1;                                                       \
  }
// NOLINTEND(bugprone-macro-parentheses)

FRIT_WRAP(int, open, (const char* path, int flags, int mode), (path, flags, mode))
FRIT_WRAP(int, openat, (int at, const char* path, int flags, int mode), (at, path, flags, mode))
FRIT_WRAP(ssize_t, read, (int file, void* data, size_t size), (file, data, size))
FRIT_WRAP(ssize_t, pread, (int file, void* data, size_t size, off_t at), (file, data, size, at))
FRIT_WRAP(ssize_t, write, (int file, const void* data, size_t size), (file, data, size))
FRIT_WRAP(int, fsync, (int file), (file))
FRIT_WRAP(int, rename, (const char* from, const char* to), (from, to))
FRIT_WRAP(int, renameat, (int in, const char* from, int into, const char* to), (in, from, into, to))

}  // namespace frit
