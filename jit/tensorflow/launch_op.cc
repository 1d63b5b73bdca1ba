#include "jit/tensorflow/launch_op.h"

#include <atomic>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "jit/tensorflow/failure.h"
#include "jit/tensorflow/fallback.h"
#include "jit/tensorflow/library.h"

namespace frit::plugin {
namespace {

constexpr const char* kOp = "_FritLaunch";

struct FreeTensor {
  void operator()(FritTensor* tensor) const { library.tensor_free(tensor); }
};

// TensorFlow frees it with its last tensor over it, and never writes to it.
void GiveOutput(std::unique_ptr<FritTensor, FreeTensor> output, int index,
                TF_OpKernelContext* context, TF_Status* status) {
  FritTensor* result = output.release();
  const Owned<TF_Tensor> tensor(tf.NewTensor(
      library.tensor_dtype(result), library.tensor_shape(result),
      static_cast<int>(library.tensor_rank(result)), const_cast<void*>(library.tensor_data(result)),
      library.tensor_byte_size(result),
      [](void* /*data*/, size_t /*length*/, void* owner) {
        library.tensor_free(static_cast<FritTensor*>(owner));
      },
      result));
  tf.SetOutput(context, index, tensor.get(), status);
  Check(status);
}

class NodeLaunch {
 public:
  NodeLaunch(const TF_Buffer& node_def, const ThreadSettings& threads)
      : launch_(Create(node_def, threads), library.launch_free),
        layout_(launch_.get()),
        fallback_(launch_.get(), layout_, threads) {}

  void Run(TF_OpKernelContext* context, TF_Status* status) {
    LaunchInputs inputs(layout_, context, status);
    std::vector<FritTensor*> outputs(library.launch_output_count(launch_.get()));
    const FritLaunchRun run{
        .struct_size = sizeof(run),
        .inputs = inputs.buffers().data(),
        .input_count = inputs.buffers().size(),
        .outputs = outputs.data(),
        .output_count = outputs.size(),
        // While we hold a variable's buffer, TensorFlow's writers copy it.
        .retain = [](void* from, size_t input) -> void* {
          return static_cast<LaunchInputs*>(from)->Get(static_cast<int>(input)).release();
        },
        .release = [](void* tensor) { tf.DeleteTensor(static_cast<TF_Tensor*>(tensor)); },
        .user_data = &inputs};
    int32_t ran = 0;
    Check(library.launch_run(launch_.get(), &run, &ran));
    if (ran == 0) return fallback_.Run(inputs, context, status);
    fallback_.Rest();
    std::vector<std::unique_ptr<FritTensor, FreeTensor>> owned(outputs.begin(), outputs.end());
    for (int i = 0; i < std::ssize(owned); ++i) GiveOutput(std::move(owned[i]), i, context, status);
  }

 private:
  static FritLaunch* Create(const TF_Buffer& node_def, const ThreadSettings& threads) {
    FritLaunch* launch = nullptr;
    Check(library.launch_create(EngineWith(threads.intra_op), node_def.data, node_def.length,
                                &launch));
    return launch;
  }

  const std::unique_ptr<FritLaunch, void (*)(FritLaunch*)> launch_;
  const InputLayout layout_;
  Fallback fallback_;
};

// Only a running kernel can see the thread settings, so the launch is made on the first run.
class LaunchOpKernel {
 public:
  explicit LaunchOpKernel(Owned<TF_Buffer> node_def) : node_def_(std::move(node_def)) {}

  NodeLaunch& launch(TF_OpKernelContext* context) {
    if (!is_made_.load(std::memory_order_acquire)) {
      const std::scoped_lock lock(mutex_);
      if (launch_ == nullptr) {
        launch_ = std::make_unique<NodeLaunch>(*node_def_, ReadThreadSettings(context));
        node_def_.reset();
        is_made_.store(true, std::memory_order_release);
      }
    }
    return *launch_;
  }

 private:
  std::mutex mutex_;
  std::atomic<bool> is_made_ = false;
  Owned<TF_Buffer> node_def_;
  std::unique_ptr<NodeLaunch> launch_;
};

void* CreateKernel(TF_OpKernelConstruction* construction) {
  const Owned<TF_Status> status(tf.NewStatus());
  LaunchOpKernel* kernel = nullptr;
  const auto failure = Attempt([&] {
    Owned<TF_Buffer> node_def(tf.OpKernelConstruction_GetNodeDef(construction, status.get()));
    Check(status.get());
    kernel = new LaunchOpKernel(std::move(node_def));
  });
  if (failure) {
    tf.SetStatus(status.get(), failure->code, failure->what());
    tf.OpKernelConstruction_Failure(construction, status.get());
  }
  return kernel;
}

void Compute(void* kernel, TF_OpKernelContext* context) {
  const Owned<TF_Status> status(tf.NewStatus());
  const auto failure = Attempt(
      [&] { static_cast<LaunchOpKernel*>(kernel)->launch(context).Run(context, status.get()); });
  if (failure) {
    tf.SetStatus(status.get(), failure->code, failure->what());
    tf.OpKernelContext_Failure(context, status.get());
  }
}

void DeleteKernel(void* kernel) { delete static_cast<LaunchOpKernel*>(kernel); }

}  // namespace

// The node is described in jit/embed/embedded_node.h.
void RegisterLaunchOp() {
  TF_OpDefinitionBuilder* op = tf.NewOpDefinitionBuilder(kOp);
  for (const char* input : {"constants: Tconstants", "arguments: Targuments",
                            "variables: Tvariables", "guards: Nguards * bool"}) {
    tf.OpDefinitionBuilderAddInput(op, input);
  }
  tf.OpDefinitionBuilderAddOutput(op, "results: Tresults");
  for (const char* attr :
       {"Tconstants: list(type) >= 0", "Targuments: list(type) >= 0", "Tvariables: list(type) >= 0",
        "Nguards: int >= 0", "Tresults: list(type) >= 0", "kinds: list(int)",
        "value_types: list(type) >= 0", "users: list(string)", "user_ops: list(string)",
        "body: string", "literals: list(tensor)", "must_compile: bool"}) {
    tf.OpDefinitionBuilderAddAttr(op, attr);
  }
  // Or TensorFlow would fold, merge or prune launches that write variables or check their inputs.
  tf.OpDefinitionBuilderSetIsStateful(op, true);
  tf.OpDefinitionBuilderSetShapeInferenceFunction(op, tf.ShapeInferenceContextSetUnknownShape);

  const Owned<TF_Status> status(tf.NewStatus());
  tf.RegisterOpDefinition(op, status.get());
  Check(status.get());
  tf.RegisterKernelBuilder(
      kOp, tf.NewKernelBuilder(kOp, "CPU", CreateKernel, Compute, DeleteKernel), status.get());
  Check(status.get());
}

}  // namespace frit::plugin
