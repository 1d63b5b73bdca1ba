// Runs a program that is in a shared library, with every buffer of the caller's against an
// inaccessible page. processors_test.cc compiles this for each architecture.
//
//   fenced_driver LIBRARY ARGUMENTS RESULTS
//
// The two files hold tensors end to end. The exit status is the run's code.

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <fstream>
#include <iostream>
#include <string>
#include <vector>

#include "jit/aot/runtime/instance.h"

namespace frit::aot {
namespace {

constexpr int kInternal = 13;

// Filled with NaNs, which spread if they are read before they are written.
Instance::WritableBytes Fenced(size_t bytes, bool fence_after) {
  const size_t page = sysconf(_SC_PAGESIZE);
  const size_t usable = (bytes + page - 1) / page * page;
  void* mapping = mmap(nullptr, usable + (2 * page), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  std::byte* start = static_cast<std::byte*>(mapping) + page;
  mprotect(start, usable, PROT_READ | PROT_WRITE);
  std::memset(start, 0xff, usable);
  return {start + (fence_after ? usable - bytes : 0), bytes};
}

int Drive(void* library, const char* arguments_path, bool fence_after, ParallelHook* threads,
          std::string& output) {
  const auto* data = static_cast<const std::byte*>(dlsym(library, "fenced_data"));
  const auto* kernels = static_cast<const cpu::KernelFunction*>(dlsym(library, "fenced_kernels"));
  const auto program = ReadDescription<Library>(data);
  std::ifstream file(arguments_path, std::ios::binary);
  std::vector<Instance::Bytes> arguments(program.arguments.size());
  for (size_t i = 0; i < arguments.size(); ++i) {
    const Instance::WritableBytes memory = Fenced(program.arguments[i].bytes, fence_after);
    file.read(reinterpret_cast<char*>(memory.data()), std::ssize(memory));
    arguments[i] = memory;
  }
  std::vector<Instance::WritableBytes> results(program.results.size());
  for (size_t i = 0; i < results.size(); ++i)
    results[i] = Fenced(program.results[i].bytes, fence_after);

  Instance instance(data, kernels,
                    {threads, Fenced((program.script.arena_bytes + 15) & -16, fence_after)});
  const Status status = instance.Run(arguments, results);
  std::cout << status.message;
  for (const Instance::Bytes result : results) {
    output.append(reinterpret_cast<const char*>(result.data()), result.size());
  }
  return static_cast<int>(status.code);
}

int Main(const char* library_path, const char* arguments_path, const char* results_path) {
  void* library = dlopen(library_path, RTLD_NOW);
  if (library == nullptr) {
    std::cout << dlerror();
    return kInternal;
  }
  Threads threads(3);
  std::string alone;
  std::string shared;
  if (const int code = Drive(library, arguments_path, true, nullptr, alone)) return code;
  if (Drive(library, arguments_path, false, &threads, shared) != 0 || shared != alone) {
    std::cout << "threads or addresses changed the results";
    return kInternal;
  }
  std::ofstream(results_path, std::ios::binary) << alone;
  return 0;
}

}  // namespace
}  // namespace frit::aot

int main(int /*argc*/, char** argv) { return frit::aot::Main(argv[1], argv[2], argv[3]); }
