#include "tests/support/codegen/compiled_runner.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "runtime/base/status.h"
#include "tests/support/codegen/executables.h"
#include "tests/support/codegen/tensor_checks.h"

namespace frit::ir {
namespace {

using Tensors = std::vector<Tensor>;

std::vector<ir::Module::Update> PossibleUpdates(const Function& function) {
  std::vector<ir::Module::Update> updates;
  std::vector<bool> taken(function.parameters().size());
  for (int result = 0; result < std::ssize(function.results()); ++result) {
    for (int parameter = static_cast<int>(taken.size()) - 1; parameter >= 0; --parameter) {
      const Instruction& old = *function.parameters()[parameter];
      if (taken[parameter] || old.attrs<ParameterAttrs>().stable ||
          old.type != function.results()[result]->type) {
        continue;
      }
      taken[parameter] = true;
      updates.push_back({result, parameter});
      break;
    }
  }
  return updates;
}

// Memory that touches an inaccessible page at one end, so that a kernel that strays there crashes.
class FencedBuffer final : public Buffer {
 public:
  static RefPtr<Buffer> Make(int64_t bytes, bool fence_after) {
    const int64_t page = sysconf(_SC_PAGESIZE);
    const int64_t usable = RoundUp(bytes, page);
    void* mapping = mmap(nullptr, usable + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    FRIT_CHECK(mapping != MAP_FAILED);
    char* start = static_cast<char*>(mapping) + page;
    FRIT_CHECK(mprotect(start, usable, PROT_READ | PROT_WRITE) == 0);
    return MakeRef<FencedBuffer>(fence_after ? start + usable - bytes : start, bytes, mapping,
                                 usable + 2 * page);
  }

  FencedBuffer(void* data, int64_t bytes, void* mapping, int64_t mapped_bytes)
      : Buffer(data, bytes), mapping_(mapping), mapped_bytes_(mapped_bytes) {}
  ~FencedBuffer() override { munmap(mapping_, mapped_bytes_); }

 private:
  void* mapping_;
  int64_t mapped_bytes_;
};

Tensor FencedCopy(const Tensor& tensor, bool fence_after) {
  Tensor copy(tensor.dtype(), tensor.shape(), FencedBuffer::Make(tensor.byte_size(), fence_after));
  if (tensor.size() > 0) std::memcpy(copy.mutable_data(), tensor.data(), tensor.byte_size());
  return copy;
}

class Trial {
 public:
  Trial(Executable& executable, Device& device, size_t result_count)
      : executable_(executable), device_(device), result_count_(result_count) {}

  absl::StatusOr<Tensors> Run(std::span<const Tensor> arguments, bool may_overwrite) const {
    Tensors copies;
    for (const Tensor& argument : arguments) {
      const Tensor clone = FencedCopy(argument, /*fence_after=*/may_overwrite);
      FRIT_ASSIGN_OR_RETURN(copies.emplace_back(), TransferTo(device_, clone));
    }
    const Tensors other_owner = may_overwrite ? Tensors() : copies;
    std::vector<const Tensor*> pointers;
    for (const Tensor& copy : copies) pointers.push_back(&copy);

    Tensors results(result_count_);
    const absl::Status status = executable_.Run(pointers, results);
    for (size_t i = 0; i < copies.size() && !(may_overwrite && status.ok()); ++i) {
      FRIT_ASSIGN_OR_RETURN(const Tensor now, TransferToHost(copies[i]));
      if (!now.IsIdenticalTo(arguments[i])) return Internal("argument ", i, " was overwritten");
    }
    FRIT_RETURN_IF_ERROR(status);
    for (Tensor& result : results) {
      FRIT_ASSIGN_OR_RETURN(result, TransferToHost(result));
    }
    return results;
  }

 private:
  Executable& executable_;
  Device& device_;
  size_t result_count_;
};

}  // namespace

absl::StatusOr<Tensors> RunFenced(Executable& executable, Device& device,
                                  std::span<const Tensor> arguments, size_t result_count) {
  const Trial trial(executable, device, result_count);
  FRIT_RETURN_IF_ERROR(trial.Run(arguments, /*may_overwrite=*/false).status());
  return trial.Run(arguments, /*may_overwrite=*/true);
}

Runner CompiledOn(const Backend& backend) {
  return
      [&backend, kernels = std::make_shared<KernelsByText>()](
          const Function& function, std::span<const Tensor> arguments) -> absl::StatusOr<Tensors> {
        constexpr size_t kMostKept = 2000;
        if (kernels->size() > kMostKept) kernels->clear();
        FRIT_ASSIGN_OR_RETURN(
            const auto executable,
            BuildExecutable({function.Clone(), PossibleUpdates(function)}, backend, kernels.get()));
        const Trial trial(*executable, backend.device(), function.results().size());
        // Leaves behind prepared results and scratch memory that must not be trusted.
        trial.Run(RandomArguments(function, /*seed=*/~0U), /*may_overwrite=*/true).IgnoreError();

        absl::StatusOr<Tensors> fresh = trial.Run(arguments, /*may_overwrite=*/false);
        const absl::StatusOr<Tensors> in_place = trial.Run(arguments, /*may_overwrite=*/true);
        if (absl::IsInternal(fresh.status())) return fresh;
        if (fresh.status() != in_place.status())
          return Internal("in place: ", in_place.status().ToString());
        if (!fresh.ok()) return fresh;
        if (const auto same = TensorsAgree(*in_place, *fresh); !same)
          return Internal("in place: ", same.message());
        return fresh;
      };
}

}  // namespace frit::ir
