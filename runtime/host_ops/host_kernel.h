#pragma once

#include <functional>
#include <string>

#include "runtime/ops/op_def.h"
#include "runtime/ops/op_kernel.h"
#include "runtime/resources/resource_manager.h"

namespace frit {

// The kernel of an op that keeps no state in it.
using HostFunction = std::function<absl::Status(const Node& node, KernelContext& context)>;

KernelFactory HostKernel(HostFunction compute);
// See OpKernel::IsCheap.
KernelFactory CheapHostKernel(HostFunction compute);

// The kernel of an op whose one output is a handle to the resource that its `container` and
// `shared_name` name, or else the node itself. `create` makes the resource if there is none.
using ResourceFactory =
    std::function<absl::StatusOr<RefPtr<Resource>>(const Node& node, const std::string& name)>;
KernelFactory HandleKernel(ResourceFactory create);

// The value of an input that must be a scalar integer or boolean. `what` names it in the error.
absl::StatusOr<int64_t> ScalarInteger(const Tensor& tensor, absl::string_view what);

// A shape function for an op whose outputs are all scalars.
absl::Status ScalarShapes(const Node& node, std::span<const StaticValue> inputs,
                          std::span<StaticValue> outputs);

}  // namespace frit
