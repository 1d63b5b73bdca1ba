#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "codegen/backend.h"
#include "codegen/ir/ir.h"

namespace frit {

struct Blueprint;
class Cancellation;

// Finds or compiles the code of each kernel, in order. The kernel cache implements it.
using KernelProvider =
    std::function<absl::StatusOr<std::vector<std::shared_ptr<const LoadedKernel>>>(
        std::span<const Kernel* const> kernels)>;

// Results of prepare steps, such as packed weights, which executables share. It keeps each for as
// long as some executable uses it. Thread-safe.
class PreparedStore;
std::shared_ptr<PreparedStore> MakePreparedStore();

// Hears of a prepared value that is being handed out, and of its size.
using PreparedListener =
    std::function<void(const std::shared_ptr<const void>& value, int64_t bytes)>;
// The same contents as `store`, with a listener that learns which of them its users hold.
std::shared_ptr<PreparedStore> ListenTo(const PreparedStore& store, PreparedListener listener);

// Makes every executable that uses `store` let go of these buffers, and of what it made from them.
void ReleaseSources(PreparedStore& store, std::span<const RefPtr<Buffer>> sources);

struct CompileOptions {
  // A result that may overwrite a parameter of its type: a variable's new and old values.
  struct Update {
    int result;
    int parameter;
  };
  std::vector<Update> updates;
  KernelProvider kernels;                   // If empty, each is compiled afresh.
  std::shared_ptr<PreparedStore> prepared;  // If null, nothing is shared.
  DumpSink dump;
};

// A function compiled for one device. Thread-safe.
class Executable {
 public:
  // Unimplemented if the back end cannot compile the function. `backend` must outlive the result.
  static absl::StatusOr<std::unique_ptr<Executable>> Compile(ir::Function function,
                                                             const Backend& backend,
                                                             const CompileOptions& options);
  // The second half of Compile, for a blueprint whose target the back end's device can run.
  static absl::StatusOr<std::unique_ptr<Executable>> Bind(Blueprint blueprint,
                                                          const Backend& backend,
                                                          const CompileOptions& options);
  virtual ~Executable() = default;

  // Takes a tensor on the device for each parameter, and sets each result. An argument named in
  // `updates` is overwritten, and becomes that result, if the plan allows and it IsExclusive().
  // After an error, no argument has changed. A failed check gives its code and origin; only the
  // evaluator fills in the details of its message. `cancellation` is asked between turns and
  // kernels, except in a plan that overwrites an argument.
  virtual absl::Status Run(std::span<const Tensor* const> arguments, std::span<Tensor> results,
                           const StepObserver* observer = nullptr,
                           const Cancellation* cancellation = nullptr) = 0;

  // Roughly the memory that it keeps alive, code and shared prepared results apart.
  virtual int64_t byte_size() const = 0;
};

}  // namespace frit
