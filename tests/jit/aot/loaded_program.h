#pragma once

#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "codegen/backends/cpu/cpu_compiler.h"
#include "codegen/backends/cpu/cpu_target.h"
#include "codegen/backends/cpu/object_loader.h"
#include "codegen/compile.h"
#include "jit/aot/describe_library.h"
#include "jit/aot/runtime/instance.h"
#include "runtime/base/status.h"
#include "tests/support/jit/test_session.h"

namespace frit::aot {

inline absl::Status AsAbsl(const Status& status) {
  return {static_cast<absl::StatusCode>(status.code), status.message};
}

inline Instance::Bytes BytesOf(const Tensor& tensor) {
  return {static_cast<const std::byte*>(tensor.data()), static_cast<size_t>(tensor.byte_size())};
}

inline Instance::WritableBytes WritableBytesOf(Tensor& tensor) {
  return {static_cast<std::byte*>(tensor.mutable_data()), static_cast<size_t>(tensor.byte_size())};
}

// Prepares the call that feeds these, and returns it with their values.
inline absl::StatusOr<std::pair<const Call*, std::vector<Tensor>>> PrepareWith(
    TestSession& session, const NamedTensors& feeds, CallSpec spec) {
  std::vector<Tensor> inputs;
  inputs.reserve(feeds.size());
  for (const auto& [name, value] : feeds) {
    spec.feeds.push_back(name);
    inputs.push_back(value);
  }
  FRIT_ASSIGN_OR_RETURN(const Call* call, session->Prepare(spec));
  return std::pair(call, std::move(inputs));
}

// What a library would hold, loaded into this process without a linker.
class LoadedProgram {
 public:
  static absl::StatusOr<LoadedProgram> Build(TestSession& session, const NamedTensors& feeds,
                                             std::vector<std::string> fetches,
                                             std::vector<std::string> targets = {}) {
    FRIT_ASSIGN_OR_RETURN(const auto prepared, PrepareWith(session, feeds,
                                                           {.fetches = std::move(fetches),
                                                            .targets = std::move(targets)}));
    LoadedProgram loaded;
    FRIT_ASSIGN_OR_RETURN(loaded.capture_, CaptureCall(*session, *prepared.first, prepared.second));
    FRIT_ASSIGN_OR_RETURN(const Program program,
                          Compile(std::move(loaded.capture_.module), HostCpuTarget()));
    const LibraryData data = DescribeLibrary(loaded.capture_, program, HostCpuTarget());
    FRIT_ASSIGN_OR_RETURN(loaded.data_, Tensor::Allocate(DType::kUInt8, {std::ssize(data.bytes)}));
    CopyBytes(loaded.data_.mutable_data(), data.bytes.data(), std::ssize(data.bytes));
    for (const Kernel& kernel : program.kernels) {
      FRIT_ASSIGN_OR_RETURN(loaded.kernels_.emplace_back(), Load(kernel));
    }
    loaded.workspace_bytes_ = data.workspace_bytes;
    return loaded;
  }

  const Capture& capture() const { return capture_; }
  int64_t workspace_bytes() const { return workspace_bytes_; }

  Instance Instantiate(const Options& options = {}) const {
    return {BytesOf(data_).data(), kernels_.data(), options};
  }

  absl::StatusOr<std::vector<Tensor>> Run(Instance& instance, const NamedTensors& feeds) const {
    std::vector<Instance::Bytes> arguments(feeds.size());
    for (size_t i = 0; i < feeds.size(); ++i) arguments[i] = BytesOf(feeds[i].second);
    std::vector<Tensor> outputs(capture_.results.size());
    std::vector<Instance::WritableBytes> results(outputs.size());
    for (size_t i = 0; i < outputs.size(); ++i) {
      const Tensor& sample = capture_.results[i].value;
      FRIT_ASSIGN_OR_RETURN(outputs[i], Tensor::Zeros(sample.dtype(), sample.shape()));
      results[i] = WritableBytesOf(outputs[i]);
    }
    FRIT_RETURN_IF_ERROR(AsAbsl(instance.Run(arguments, results)));
    return outputs;
  }

  // Throws if there is none.
  size_t VariableIndex(const std::string& name) const {
    size_t index = 0;
    while (capture_.variables.at(index).name != name) ++index;
    return index;
  }

  Tensor Read(const Instance& instance, const std::string& name) const {
    const size_t index = VariableIndex(name);
    Tensor value = *capture_.variables[index].value.Clone();
    CopyBytes(value.mutable_data(), instance.Get(index).data(), value.byte_size());
    return value;
  }

 private:
  static absl::StatusOr<cpu::KernelFunction> Load(const Kernel& kernel) {
    static auto& kept = *new std::map<std::string, std::shared_ptr<const LoadedObject>>;
    std::shared_ptr<const LoadedObject>& code = kept[KernelText(kernel)];
    if (code == nullptr) {
      FRIT_ASSIGN_OR_RETURN(const std::string object,
                            cpu::CompileKernel(kernel, HostCpuTarget(), {}));
      FRIT_ASSIGN_OR_RETURN(code, LoadObject(object, cpu::kEntryName));
    }
    return reinterpret_cast<cpu::KernelFunction>(code->entry());
  }

  Capture capture_;
  Tensor data_;
  std::vector<cpu::KernelFunction> kernels_;
  int64_t workspace_bytes_ = 0;
};

}  // namespace frit::aot
