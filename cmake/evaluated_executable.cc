// Runs clusters on the evaluator, in a tree that has no code generator.

#include "codegen/evaluator/evaluator.h"
#include "codegen/executable.h"
#include "runtime/base/status.h"
#include "runtime/device/cpu_device.h"

namespace frit {
namespace {

class Evaluated final : public Executable {
 public:
  explicit Evaluated(ir::Function function) : function_(std::move(function)) {}
  absl::Status Run(std::span<const Tensor* const> arguments, std::span<Tensor> results) override {
    std::vector<Tensor> copies;
    for (const Tensor* argument : arguments) copies.push_back(*argument);
    FRIT_ASSIGN_OR_RETURN(std::vector<Tensor> values, ir::Evaluate(function_, copies));
    std::ranges::move(values, results.begin());
    return absl::OkStatus();
  }
  int64_t byte_size() const override { return 0; }

 private:
  ir::Function function_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Executable>> Executable::Compile(ir::Function function,
                                                                const Backend&,
                                                                const CompileOptions&) {
  return std::make_unique<Evaluated>(std::move(function));
}
std::shared_ptr<PreparedStore> MakePreparedStore() { return nullptr; }
std::string KernelText(const Kernel&) { FRIT_UNREACHABLE(); }
absl::StatusOr<std::unique_ptr<Backend>> CreateCpuBackend(CpuDevice&) { return nullptr; }

}  // namespace frit
