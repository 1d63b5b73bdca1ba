#include "jit/tensorflow/launch_op.h"

#include <array>
#include <atomic>
#include <initializer_list>
#include <memory>
#include <mutex>
#include <utility>

#include "jit/api/failure.h"
#include "jit/tensorflow/deferred_run.h"
#include "jit/tensorflow/gpu_launch.h"

namespace frit::plugin {
namespace {

void SetOutput(int index, const TF_Tensor* tensor, TF_OpKernelContext* context, TF_Status* status) {
  tf.SetOutput(context, index, tensor, status);
  Check(status);
}

void SetOutputs(const Tensors& outputs, TF_OpKernelContext* context, TF_Status* status) {
  for (int i = 0; i < std::ssize(outputs); ++i) SetOutput(i, outputs[i].get(), context, status);
}

class LaunchOpKernel {
 public:
  LaunchOpKernel(Owned<TF_Buffer> node_def, bool is_deferred)
      : is_deferred_(is_deferred), node_def_(std::move(node_def)) {}

  void Run(TF_OpKernelContext* context, TF_Status* status) {
    NodeLaunch& launch = kept(context)->launch;
    if (!is_deferred_) {
      const LaunchInputs inputs(launch.layout(), context, status);
      return SetOutputs(launch.Run(inputs, nullptr), context, status);
    }
    auto inputs = std::make_unique<LaunchInputs>(launch.layout(), context, status);
    SetOutput(0, DeferredRun::Start(kept_, std::move(inputs)).get(), context, status);
  }

  // TensorFlow looks at its TF32 setting in each run of a product, so there is a launch for either.
  void RunOnGpu(TF_OpKernelContext* context, TF_Status* status) {
    const bool uses_tf32 = tf.IsTf32Enabled != nullptr && tf.IsTf32Enabled();
    std::unique_ptr<GpuLaunch>& launch = on_gpu_[uses_tf32 ? 1 : 0];
    if (const std::scoped_lock lock(mutex_); launch == nullptr) {
      launch = std::make_unique<GpuLaunch>(*node_def_, context, uses_tf32);
    }
    SetOutputs(launch->Run(context, status), context, status);
  }

 private:
  // Only a running kernel can see the thread settings, so the launch is made on the first run.
  KeptLaunch* kept(TF_OpKernelContext* context) {
    if (!is_made_.load(std::memory_order_acquire)) {
      const std::scoped_lock lock(mutex_);
      if (kept_ == nullptr) {
        kept_ = std::make_shared<KeptLaunch>(*node_def_, ReadThreadSettings(context));
        node_def_.reset();
        is_made_.store(true, std::memory_order_release);
      }
    }
    return kept_.get();
  }

  const bool is_deferred_;
  std::mutex mutex_;
  std::atomic<bool> is_made_ = false;
  Owned<TF_Buffer> node_def_;
  std::shared_ptr<KeptLaunch> kept_;
  std::array<std::unique_ptr<GpuLaunch>, 2> on_gpu_;
};

void* CreateKernel(TF_OpKernelConstruction* construction) {
  const Owned<TF_Status> status(tf.NewStatus());
  LaunchOpKernel* kernel = nullptr;
  const auto failure = Attempt([&] {
    Owned<TF_Buffer> node_def(tf.OpKernelConstruction_GetNodeDef(construction, status.get()));
    Check(status.get());
    unsigned char is_deferred = 0;
    tf.OpKernelConstruction_GetAttrBool(construction, "deferred", &is_deferred, status.get());
    Check(status.get());
    kernel = new LaunchOpKernel(std::move(node_def), is_deferred != 0);
  });
  if (failure) {
    tf.SetStatus(status.get(), failure->code, failure->what());
    tf.OpKernelConstruction_Failure(construction, status.get());
  }
  return kernel;
}

void DeleteKernel(void* kernel) { delete static_cast<LaunchOpKernel*>(kernel); }

Owned<TF_Tensor> TicketOf(TF_OpKernelContext* context, TF_Status* status) {
  TF_Tensor* ticket = nullptr;
  tf.GetInput(context, 0, &ticket, status);
  Check(status);
  return Owned<TF_Tensor>(ticket);
}

void Launch(void* kernel, TF_OpKernelContext* context, TF_Status* status) {
  static_cast<LaunchOpKernel*>(kernel)->Run(context, status);
}

void LaunchOnGpu(void* kernel, TF_OpKernelContext* context, TF_Status* status) {
  static_cast<LaunchOpKernel*>(kernel)->RunOnGpu(context, status);
}

void Await(void* /*kernel*/, TF_OpKernelContext* context, TF_Status* status) {
  const bool is_pending = DeferredRun::Of(TicketOf(context, status).get()).Await();
  const Owned<TF_Tensor> answer(tf.AllocateTensor(FRIT_BOOL, nullptr, 0, sizeof(bool)));
  *static_cast<bool*>(tf.TensorData(answer.get())) = is_pending;
  SetOutput(0, answer.get(), context, status);
}

void Finish(void* /*kernel*/, TF_OpKernelContext* context, TF_Status* status) {
  SetOutputs(DeferredRun::Of(TicketOf(context, status).get()).Finish(), context, status);
}

template <void (*kWork)(void* kernel, TF_OpKernelContext*, TF_Status*)>
void Compute(void* kernel, TF_OpKernelContext* context) {
  const Owned<TF_Status> status(tf.NewStatus());
  if (const auto failure = Attempt([&] { kWork(kernel, context, status.get()); })) {
    tf.SetStatus(status.get(), failure->code, failure->what());
    tf.OpKernelContext_Failure(context, status.get());
  }
}

using Specs = std::initializer_list<const char*>;

void Register(const char* name, Specs inputs, const char* output, Specs attrs,
              void (*compute)(void*, TF_OpKernelContext*),
              void* (*create)(TF_OpKernelConstruction*) = nullptr) {
  TF_OpDefinitionBuilder* op = tf.NewOpDefinitionBuilder(name);
  for (const char* input : inputs) tf.OpDefinitionBuilderAddInput(op, input);
  tf.OpDefinitionBuilderAddOutput(op, output);
  for (const char* attr : attrs) tf.OpDefinitionBuilderAddAttr(op, attr);
  // Or TensorFlow would fold, merge or prune launches that write variables or check their inputs.
  tf.OpDefinitionBuilderSetIsStateful(op, true);
  tf.OpDefinitionBuilderSetShapeInferenceFunction(op, tf.ShapeInferenceContextSetUnknownShape);

  const Owned<TF_Status> status(tf.NewStatus());
  tf.RegisterOpDefinition(op, status.get());
  Check(status.get());
  tf.RegisterKernelBuilder(name, tf.NewKernelBuilder(name, "CPU", create, compute, DeleteKernel),
                           status.get());
  Check(status.get());
}

}  // namespace

// The nodes are described in jit/embed/embedded_node.h.
void RegisterLaunchOp() {
  constexpr const char* kResultTypes = "Tresults: list(type) >= 0";
  Register(
      "_FritLaunch",
      {"constants: Tconstants", "arguments: Targuments", "variables: Tvariables",
       "guards: Nguards * bool"},
      "results: Tresults",
      {"Tconstants: list(type) >= 0", "Targuments: list(type) >= 0", "Tvariables: list(type) >= 0",
       "Nguards: int >= 0", kResultTypes, "kinds: list(int)", "value_types: list(type) >= 0",
       "users: list(string)", "user_ops: list(string)", "containers: list(string)",
       "names: list(string)", "guarded: list(bool)", "deferred: bool", "Tdeferred: list(type) >= 0",
       "body: string", "literals: list(tensor)", "must_compile: bool"},
      Compute<Launch>, CreateKernel);
  Register("_FritAwait", {"ticket: uint8"}, "pending: bool", {}, Compute<Await>);
  Register("_FritFinish", {"ticket: uint8"}, "results: Tresults", {kResultTypes}, Compute<Finish>);
}

// Handles are on the host in any case.
void RegisterGpuKernel() {
  TF_KernelBuilder* kernel =
      tf.NewKernelBuilder("_FritLaunch", "GPU", CreateKernel, Compute<LaunchOnGpu>, DeleteKernel);
  tf.KernelBuilder_HostMemory(kernel, "constants");
  tf.KernelBuilder_HostMemory(kernel, "guards");
  const Owned<TF_Status> status(tf.NewStatus());
  tf.RegisterKernelBuilder("_FritLaunch", kernel, status.get());
  Check(status.get());
}

}  // namespace frit::plugin
