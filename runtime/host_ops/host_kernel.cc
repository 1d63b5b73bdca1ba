#include "runtime/host_ops/host_kernel.h"

#include <utility>

#include "runtime/base/status.h"

namespace frit {
namespace {

// The shared_name with which TensorFlow asks for a new resource on every run.
constexpr absl::string_view kAnonymousName = "cd2c89b7-88b7-44c8-ad83-06c2a9158347";

class FunctionKernel final : public OpKernel {
 public:
  FunctionKernel(const Node& node, HostFunction compute, bool is_cheap)
      : node_(node), compute_(std::move(compute)), is_cheap_(is_cheap) {}

  absl::Status Compute(KernelContext& context) override { return compute_(node_, context); }
  bool IsCheap() const override { return is_cheap_; }

 private:
  const Node& node_;
  HostFunction compute_;
  bool is_cheap_;
};

class NamedHandleKernel final : public OpKernel {
 public:
  explicit NamedHandleKernel(ResourceHandle slot) : handle_(Tensor::Scalar(std::move(slot))) {}

  absl::Status Compute(KernelContext& context) override {
    context.outputs[0] = handle_;
    return absl::OkStatus();
  }
  bool IsCheap() const override { return true; }
  bool IsConstant() const override { return true; }

 private:
  Tensor handle_;
};

KernelFactory FunctionKernelFactory(HostFunction compute, bool is_cheap) {
  return [compute = std::move(compute), is_cheap](const Node& node, const KernelEnvironment&) {
    return std::make_unique<FunctionKernel>(node, compute, is_cheap);
  };
}

}  // namespace

KernelFactory HostKernel(HostFunction compute) {
  return FunctionKernelFactory(std::move(compute), false);
}

KernelFactory CheapHostKernel(HostFunction compute) {
  return FunctionKernelFactory(std::move(compute), true);
}

KernelFactory HandleKernel(ResourceFactory create) {
  const auto make_anonymous = [create](const Node& node, KernelContext& context) -> absl::Status {
    FRIT_ASSIGN_OR_RETURN(const RefPtr<Resource> resource, create(node, node.name));
    context.outputs[0] = AnonymousHandle(node.name, resource);
    return absl::OkStatus();
  };
  return [create = std::move(create), make_anonymous](
             const Node& node,
             const KernelEnvironment& environment) -> absl::StatusOr<std::unique_ptr<OpKernel>> {
    const auto& shared_name = node.attr<std::string>("shared_name");
    if (shared_name == kAnonymousName) return CheapHostKernel(make_anonymous)(node, environment);
    const std::string& name = shared_name.empty() ? node.name : shared_name;
    FRIT_ASSIGN_OR_RETURN(RefPtr<Resource> fresh, create(node, name));
    ResourceHandle slot = environment.resources->Slot(node.attr<std::string>("container"), name);
    FRIT_RETURN_IF_ERROR(slot->GetOrCreate<Resource>([&] { return fresh; }).status());
    return std::make_unique<NamedHandleKernel>(std::move(slot));
  };
}

absl::StatusOr<int64_t> ScalarInteger(const Tensor& tensor, absl::string_view what) {
  if (tensor.rank() != 0) {
    return InvalidArgument(what, " must be a scalar, got ", tensor.TypeToString());
  }
  return tensor.IntegerAt(0);
}

absl::Status ScalarShapes(const Node&, std::span<const StaticValue>,
                          std::span<StaticValue> outputs) {
  for (StaticValue& output : outputs) output.shape.dims.emplace();
  return absl::OkStatus();
}

}  // namespace frit
