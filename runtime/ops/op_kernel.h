#pragma once

#include <memory>
#include <span>

#include "absl/status/status.h"
#include "runtime/tensor/tensor.h"

namespace frit {

class CpuDevice;
class FunctionLibrary;
class OpRegistry;
class ResourceManager;

// What a session lends to its kernels. All of it outlives them.
struct KernelEnvironment {
  const OpRegistry* registry = nullptr;
  ResourceManager* resources = nullptr;
  CpuDevice* host = nullptr;
  std::shared_ptr<const FunctionLibrary> library;  // May be null.
};

// One run of one node.
struct KernelContext {
  // The kernel's own references, which it may move from.
  std::span<Tensor> inputs;
  // To be set, every one.
  std::span<Tensor> outputs;
};

// Runs a node. Made once per node and executor, by OpDef::make_kernel; the node outlives it.
class OpKernel {
 public:
  virtual ~OpKernel() = default;

  // Called from many threads at once, under ScopedFloatMode. The executor adds the node's name to
  // an error, unless NamesItsErrors.
  virtual absl::Status Compute(KernelContext& context) = 0;

  // Whether it always takes less time than handing it to another thread would.
  virtual bool IsCheap() const { return false; }
  // True of kernels that run a graph, whose errors already name the user's node.
  virtual bool NamesItsErrors() const { return false; }
};

}  // namespace frit
