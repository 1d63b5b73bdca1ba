#pragma once

#include <functional>
#include <memory>
#include <span>

#include "absl/status/status.h"
#include "runtime/tensor/tensor.h"

namespace frit {

class CpuDevice;
class FunctionLibrary;
class Graph;
class OpRegistry;
class ResourceManager;
struct RunContext;

// What a session lends to its kernels. All of it outlives them.
struct KernelEnvironment {
  const OpRegistry* registry = nullptr;
  ResourceManager* resources = nullptr;
  CpuDevice* host = nullptr;
  std::shared_ptr<const FunctionLibrary> library;  // May be null.
  // Applied to the inlined and resolved body of an If, Case or While before it first runs. This is
  // where a session clusters it. May be empty; called from any thread.
  std::function<absl::Status(Graph& body)> optimize_body;
};

// One run of one node.
struct KernelContext {
  // The kernel's own references, which it may move from.
  std::span<Tensor> inputs;
  // To be set, every one.
  std::span<Tensor> outputs;
  // To be passed on to any graph that the kernel runs. May be null.
  const RunContext* run = nullptr;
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
  // Whether every run gives the same outputs and has no further effect, although the op is
  // stateful: a named resource's handle. The executor then runs it only once.
  virtual bool IsConstant() const { return false; }
  // True of kernels that run a graph, whose errors already name the user's node.
  virtual bool NamesItsErrors() const { return false; }
};

}  // namespace frit
