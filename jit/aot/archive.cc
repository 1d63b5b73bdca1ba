#include "jit/aot/archive.h"

#include <utility>
#include <vector>

#include "codegen/backends/cpu/cpu_compiler.h"
#include "codegen/backends/cpu/static_library.h"
#include "runtime/base/status.h"
#include "runtime/device/thread_pool.h"

namespace frit::aot {
namespace {

// Under the default code models, all of a program must fit in 2 GiB.
constexpr size_t kMaxDataBytes = 2'000'000'000;

}  // namespace

absl::StatusOr<std::string> CompileArchive(const Program& program, absl::string_view data,
                                           absl::string_view samples, const std::string& prefix,
                                           const Target& target, ThreadPool& pool,
                                           const DumpSink& dump) {
  if (const size_t bytes = data.size() + samples.size(); bytes > kMaxDataBytes) {
    return ResourceExhausted("the weights and the test's values take ", bytes,
                             " bytes, and a program can link at most ", kMaxDataBytes);
  }
  // Named as in dumps and profiles, for the sake of debuggers and perf.
  std::vector<std::string> functions(program.kernels.size());
  std::vector<absl::StatusOr<std::string>> objects(functions.size());
  pool.ParallelFor(std::ssize(functions), [&](int64_t i) {
    functions[i] = absl::StrCat(prefix, "_", i, "_", KernelName(program.kernels[i]));
    objects[i] = cpu::CompileKernelAs(functions[i], program.kernels[i], target, dump);
  });

  std::vector<cpu::ArchiveMember> members;
  const auto add = [&](const std::string& name, absl::StatusOr<std::string> object) {
    if (!object.ok()) return object.status();
    members.push_back({name + ".o", *std::move(object)});
    return absl::OkStatus();
  };
  FRIT_RETURN_IF_ERROR(add("data", cpu::CompileBytes(prefix + "_data", data, target)));
  FRIT_RETURN_IF_ERROR(add("samples", cpu::CompileBytes(prefix + "_samples", samples, target)));
  FRIT_RETURN_IF_ERROR(
      add("kernels", cpu::CompileFunctionTable(prefix + "_kernels", functions, target)));
  for (size_t i = 0; i < objects.size(); ++i) {
    FRIT_RETURN_IF_ERROR(add(absl::StrCat("kernel_", i), std::move(objects[i])));
  }
  return cpu::MakeArchive(members);
}

}  // namespace frit::aot
