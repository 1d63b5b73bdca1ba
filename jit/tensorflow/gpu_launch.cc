#include "jit/tensorflow/gpu_launch.h"

#include <bit>
#include <cstdint>
#include <span>
#include <unordered_map>
#include <vector>

#include "jit/api/failure.h"
#include "jit/tensorflow/library.h"
#include "jit/tensorflow/tensor_memory.h"

namespace frit::plugin {
namespace {

// The C API gives only a pluggable device's stream. The built-in one's is two of TensorFlow's own
// calls away, whose names may change. Failing that, each launch waits for the whole context.
void* StreamOf(TF_OpKernelContext* context) {
  void* const unnamed = std::bit_cast<void*>(uintptr_t{1});
  const Owned<TF_Status> status(tf.NewStatus());
  void* const pluggable = tf.GetStream(context, status.get());
  if (tf.GetCode(status.get()) == FRIT_OK) return pluggable != nullptr ? pluggable : unnamed;
  if (tf.EigenGpuDevice == nullptr || tf.StreamOfEigenDevice == nullptr ||
      tf.methods_of_eigen_stream == nullptr)
    return unnamed;
  // An Eigen::GpuDevice starts with its stream interface. An object points past two words of its
  // table.
  const void* const* interface = *tf.EigenGpuDevice(context);
  if (*interface != static_cast<const void*>(tf.methods_of_eigen_stream + 2)) return unnamed;
  return *tf.StreamOfEigenDevice(static_cast<const void*>(interface));
}

Owned<TF_Tensor> AllocateOnGpu(TF_OpKernelContext* context, int dtype,
                               std::span<const int64_t> shape) {
  const Owned<TF_Status> status(tf.NewStatus());
  TF_AllocatorAttributes attributes{.struct_size = sizeof(attributes), .on_host = 0};
  Owned<TF_Tensor> tensor(tf.AllocateTemp(
      context, dtype, shape.data(), static_cast<int>(shape.size()), &attributes, status.get()));
  Check(status.get());
  return tensor;
}

// What one run takes from TensorFlow's allocator.
class Allocations {
 public:
  explicit Allocations(TF_OpKernelContext* context) : context_(context) {}

  static void* Allocate(void* self, size_t bytes, void** address) {
    auto& allocations = *static_cast<Allocations*>(self);
    TF_Tensor* allocation = nullptr;
    Attempt([&] {
      const auto size = static_cast<int64_t>(bytes);
      Owned<TF_Tensor> tensor = AllocateOnGpu(allocations.context_, FRIT_UINT8, {&size, 1});
      *address = tf.TensorData(tensor.get());
      allocations.latest_[*address] = tensor.get();
      allocation = tensor.release();
    });
    return allocation;
  }

  // TensorFlow's tensor for a result, over the same memory.
  Owned<TF_Tensor> TensorFor(const FritTensor* result, const LaunchInputs& inputs) const {
    const int dtype = library.tensor_dtype(result);
    const std::span shape(library.tensor_shape(result), library.tensor_rank(result));
    const size_t bytes = library.tensor_byte_size(result);
    if (bytes == 0) return AllocateOnGpu(context_, dtype, shape);
    const void* const address = library.tensor_data(result);
    for (size_t i = 0; i < inputs.buffers().size(); ++i) {
      const FritBuffer& input = inputs.buffers()[i];
      if (input.data == address && BytesOf(input) == bytes && inputs.value(i) != nullptr)
        return ShareAs(inputs.value(i), dtype, shape);
    }
    return ShareAs(latest_.at(address), dtype, shape);
  }

 private:
  TF_OpKernelContext* context_;
  // By address. Those that no result holds may be gone.
  std::unordered_map<const void*, const TF_Tensor*> latest_;
};

}  // namespace

GpuLaunch::GpuLaunch(const TF_Buffer& node_def, TF_OpKernelContext* context, bool uses_tf32)
    : engine_(EngineOnGpu(StreamOf(context), tf.GetDeviceId(context), uses_tf32)),
      launch_(CreateLaunch(engine_, node_def), library.launch_free),
      layout_(launch_.get(), engine_),
      fallback_(launch_.get(), layout_, ReadThreadSettings(context, /*is_on_gpu=*/true)) {}

Tensors GpuLaunch::Run(TF_OpKernelContext* context, TF_Status* status) {
  LaunchInputs inputs(layout_, context, status);
  std::optional<Tensors> outputs = RunCompiled(inputs, context);
  return outputs ? *std::move(outputs) : RunFallback(inputs, context);
}

std::optional<Tensors> GpuLaunch::RunCompiled(const LaunchInputs& inputs,
                                              TF_OpKernelContext* context) {
  std::vector<FritTensor*> results(library.launch_output_count(launch_.get()));
  std::vector<std::unique_ptr<FritTensor, void (*)(FritTensor*)>> owned;
  owned.reserve(results.size());
  Allocations allocations(context);
  FritLaunchRun run = inputs.RunInto(results);
  run.user_data = &allocations;
  run.allocate = Allocations::Allocate;
  int32_t ran = 0;
  Check(library.launch_run(launch_.get(), &run, &ran));
  if (ran == 0) return std::nullopt;

  for (FritTensor* result : results) owned.emplace_back(result, library.tensor_free);
  Tensors outputs;
  for (const FritTensor* result : results) outputs.push_back(allocations.TensorFor(result, inputs));
  fallback_.Rest();
  return outputs;
}

// A session takes and gives only tensors on the host, wherever it runs its nodes.
Tensors GpuLaunch::RunFallback(LaunchInputs& inputs, TF_OpKernelContext* context) {
  inputs.Download();
  Tensors results;
  const auto failure = Attempt([&] { results = fallback_.Run(inputs, nullptr); });
  inputs.UploadVariables();
  if (failure) throw Failure(*failure);
  for (Owned<TF_Tensor>& result : results) {
    Owned<TF_Tensor> copy =
        AllocateOnGpu(context, tf.TensorType(result.get()), ShapeOf(result.get()));
    Check(library.engine_copy(engine_, tf.TensorData(copy.get()), tf.TensorData(result.get()),
                              ByteSize(result.get()), FRIT_COPY_TO_GPU));
    result = std::move(copy);
  }
  return results;
}

}  // namespace frit::plugin
