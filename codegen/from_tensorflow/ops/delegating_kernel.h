#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "runtime/graph/graph.h"
#include "runtime/ops/op_kernel.h"

namespace frit::ops {

// The base of kernels that do most of their work by evaluating a lowered op with their node's
// attributes.
class DelegatingKernel : public OpKernel {
 public:
  // `op` must be registered, and take the node's inputs and `extra_inputs` more.
  absl::Status DelegateTo(const std::string& op, int extra_inputs, const Node& node,
                          const KernelEnvironment& environment);

 protected:
  OpKernel& delegate() const { return *delegate_; }

 private:
  Node node_;
  std::unique_ptr<OpKernel> delegate_;
};

}  // namespace frit::ops
