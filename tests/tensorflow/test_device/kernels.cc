// The test device's kernels, without which TensorFlow would place no arithmetic on it. Each copies
// its inputs to the host, has TensorFlow's CPU kernel compute, and copies the results back. So they
// are an oracle, and the double's tallies show whenever one has run.

#include <tensorflow/c/c_api.h>
#include <tensorflow/c/kernels.h>
#include <tensorflow/c/kernels_experimental.h>

#include <memory>
#include <mutex>
#include <sstream>
#include <string>
#include <vector>

#include "runtime/base/wire_fields.h"
#include "tests/tensorflow/test_device/driver.h"

namespace frit::test_device {
namespace {

constexpr const char* kOps =
    "Abs Add AddN AddV2 ArgMax BatchMatMulV2 BiasAdd BiasAddGrad BroadcastTo Cast CheckNumerics "
    "ConcatV2 Conv2D Cos Cumsum DivNoNan Einsum Equal Exp Fill FloorDiv FloorMod GatherV2 Greater "
    "Less Log LogSoftmax MatMul Max Maximum Mean Minimum Mul Neg Pack Pow RealDiv Reciprocal Relu "
    "ReluGrad ReverseV2 Round Rsqrt SelectV2 Sigmoid SigmoidGrad Sin Softmax Softplus "
    "SparseSoftmaxCrossEntropyWithLogits Sqrt Square SquaredDifference StridedSlice Sub Sum Tanh "
    "TanhGrad Tile TopKV2 Transpose UnsortedSegmentSum";

using Tensor =
    std::unique_ptr<TF_Tensor, decltype([](TF_Tensor* tensor) { TF_DeleteTensor(tensor); })>;
using Status =
    std::unique_ptr<TF_Status, decltype([](TF_Status* status) { TF_DeleteStatus(status); })>;

enum Field : uint8_t {
  kNode = 1,
  kName = 1,
  kOp = 2,
  kInput = 3,
  kAttr = 5,
  kKey = 1,
  kValue = 2,
  kType = 6
};

std::vector<int64_t> ShapeOf(const TF_Tensor* tensor) {
  std::vector<int64_t> shape(TF_NumDims(tensor));
  for (int axis = 0; axis < std::ssize(shape); ++axis) shape[axis] = TF_Dim(tensor, axis);
  return shape;
}

size_t BytesOf(const TF_Tensor* tensor) {
  return TF_TensorElementCount(tensor) * TF_DataTypeSize(TF_TensorType(tensor));
}

SP_Stream StreamOf(TF_OpKernelContext* context) {
  return TF_GetStream(context, Status(TF_NewStatus()).get());
}

Tensor Download(TF_OpKernelContext* context, const TF_Tensor* tensor) {
  Tensor copy(TF_AllocateTensor(TF_TensorType(tensor), ShapeOf(tensor).data(), TF_NumDims(tensor),
                                BytesOf(tensor)));
  CopyToHost(StreamOf(context), TF_TensorData(copy.get()), TF_TensorData(tensor), BytesOf(tensor));
  return copy;
}

// One node, in a session that sees no GPU.
class HostKernel {
 public:
  explicit HostKernel(std::string node_def) : node_def_(std::move(node_def)) {}
  ~HostKernel() {
    if (session_ != nullptr) TF_DeleteDeprecatedSession(session_, Status(TF_NewStatus()).get());
  }

  std::vector<Tensor> Run(const std::vector<Tensor>& inputs, int output_count, TF_Status* status) {
    std::call_once(opened_, [&] { Open(inputs, status); });
    std::vector<std::string> names;
    std::vector<TF_Tensor*> values;
    for (const Tensor& input : inputs) {
      names.push_back("input_" + std::to_string(names.size()) + ":0");
      values.push_back(input.get());
    }
    for (int i = 0; i < output_count; ++i) names.push_back("node:" + std::to_string(i));
    std::vector<const char*> pointers;
    pointers.reserve(names.size());
    for (const std::string& name : names) pointers.push_back(name.c_str());
    std::vector<TF_Tensor*> outputs(output_count);
    TF_Run(session_, nullptr, pointers.data(), values.data(), static_cast<int>(values.size()),
           &pointers[values.size()], outputs.data(), output_count, nullptr, 0, nullptr, status);
    return {outputs.begin(), outputs.end()};
  }

 private:
  void Open(const std::vector<Tensor>& inputs, TF_Status* status) {
    using wire::Bytes;
    std::string bytes;
    std::string node =
        Bytes(kName, "node") + Bytes(kOp, std::string(wire::ReadAll(node_def_, kOp)[0]));
    for (size_t i = 0; i < inputs.size(); ++i) {
      const std::string name = "input_" + std::to_string(i);
      const std::string type = wire::Integer(kType, TF_TensorType(inputs[i].get()));
      bytes += Bytes(kNode, Bytes(kName, name) + Bytes(kOp, "Placeholder") +
                                Bytes(kAttr, Bytes(kKey, "dtype") + Bytes(kValue, type)));
      node += Bytes(kInput, name);
    }
    for (const std::string_view attr : wire::ReadAll(node_def_, kAttr)) {
      // Private attributes name other nodes.
      if (!wire::ReadAll(attr, kKey)[0].starts_with('_')) node += Bytes(kAttr, std::string(attr));
    }
    bytes += Bytes(kNode, node);
    // device_count { key: "GPU" value: 0 } use_per_session_threads: true
    const std::string config("\x0a\x07\x0a\x03GPU\x10\x00\x48\x01", 11);
    TF_SessionOptions* options = TF_NewSessionOptions();
    TF_SetConfig(options, config.data(), config.size(), status);
    session_ = TF_NewDeprecatedSession(options, status);
    TF_DeleteSessionOptions(options);
    TF_ExtendGraph(session_, bytes.data(), bytes.size(), status);
  }

  const std::string node_def_;
  std::once_flag opened_;
  TF_DeprecatedSession* session_ = nullptr;
};

void* Create(TF_OpKernelConstruction* construction) {
  TF_Buffer* node_def =
      TF_OpKernelConstruction_GetNodeDef(construction, Status(TF_NewStatus()).get());
  auto* kernel = new HostKernel({static_cast<const char*>(node_def->data), node_def->length});
  TF_DeleteBuffer(node_def);
  return kernel;
}

void Compute(void* kernel, TF_OpKernelContext* context) {
  const Status status(TF_NewStatus());
  std::vector<Tensor> inputs;
  for (int i = 0; i < TF_NumInputs(context); ++i) {
    TF_Tensor* input = nullptr;
    TF_GetInput(context, i, &input, status.get());
    inputs.push_back(Download(context, Tensor(input).get()));
  }
  const auto results =
      static_cast<HostKernel*>(kernel)->Run(inputs, TF_NumOutputs(context), status.get());
  if (TF_GetCode(status.get()) != TF_OK) return TF_OpKernelContext_Failure(context, status.get());
  for (int i = 0; i < std::ssize(results); ++i) {
    const TF_Tensor* result = results[i].get();
    const Tensor output(TF_AllocateOutput(context, i, TF_TensorType(result), ShapeOf(result).data(),
                                          TF_NumDims(result), BytesOf(result), status.get()));
    CopyToDevice(StreamOf(context), TF_TensorData(output.get()), TF_TensorData(result),
                 BytesOf(result));
  }
}

void CopyVariable(TF_OpKernelContext* context, TF_Tensor* source, TF_Tensor* destination) {
  const Tensor copy = Download(context, Tensor(source).get());
  CopyToDevice(StreamOf(context), TF_TensorData(Tensor(destination).get()),
               TF_TensorData(copy.get()), BytesOf(copy.get()));
}

void UpdateVariable(TF_OpKernelContext* context, TF_Tensor* variable, TF_Tensor* update, int sign) {
  const Tensor sums = Download(context, variable);
  const Tensor terms = Download(context, Tensor(update).get());
  for (int64_t i = 0; i < TF_TensorElementCount(variable); ++i) {
    static_cast<float*>(TF_TensorData(sums.get()))[i] +=
        static_cast<float>(sign) * static_cast<float*>(TF_TensorData(terms.get()))[i];
  }
  CopyToDevice(StreamOf(context), TF_TensorData(Tensor(variable).get()), TF_TensorData(sums.get()),
               BytesOf(sums.get()));
}

// TensorFlow's own kernel for any device would add on the host, to the device's addresses.
template <int kSign>
void RegisterUpdate(const char* op, TF_Status* status) {
  const auto compute = [](void* /*kernel*/, TF_OpKernelContext* context) {
    const Status outcome(TF_NewStatus());
    TF_AssignUpdateVariable(context, 0, 1, kSign, 0, CopyVariable, UpdateVariable, outcome.get());
    if (TF_GetCode(outcome.get()) != TF_OK) TF_OpKernelContext_Failure(context, outcome.get());
  };
  TF_KernelBuilder* builder = TF_NewKernelBuilder(op, "GPU", nullptr, compute, nullptr);
  TF_KernelBuilder_TypeConstraint(builder, "dtype", TF_FLOAT, status);
  TF_RegisterKernelBuilder(op, builder, status);
}

}  // namespace
}  // namespace frit::test_device

void TF_InitKernel() {
  using namespace frit::test_device;
  const Status status(TF_NewStatus());
  std::istringstream ops(kOps);
  for (std::string op; ops >> op;) {
    const auto destroy = [](void* kernel) { delete static_cast<HostKernel*>(kernel); };
    TF_RegisterKernelBuilder(
        op.c_str(), TF_NewKernelBuilder(op.c_str(), "GPU", Create, Compute, destroy), status.get());
  }
  RegisterUpdate<1>("AssignAddVariableOp", status.get());
  RegisterUpdate<-1>("AssignSubVariableOp", status.get());
}
