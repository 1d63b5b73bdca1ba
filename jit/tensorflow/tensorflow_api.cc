#include "jit/tensorflow/tensorflow_api.h"

#include <dlfcn.h>

#include <cstdlib>

#include "jit/api/failure.h"

namespace frit::plugin {
namespace {

template <typename Function>
bool Find(const char* name, Function*& function) {
  static void* const kLibraries[] = {
      dlopen("libtensorflow_framework.so.2", RTLD_LAZY | RTLD_NOLOAD),
      dlopen("libtensorflow_cc.so.2", RTLD_LAZY | RTLD_NOLOAD),
      dlopen("libtensorflow.so.2", RTLD_LAZY | RTLD_NOLOAD)};
  for (void* library : kLibraries) {
    // A null handle is RTLD_DEFAULT, which serves a program that links TensorFlow statically.
    function = reinterpret_cast<Function*>(dlsym(library, name));
    if (function != nullptr) return true;
  }
  return false;
}

}  // namespace

#define FRIT_REQUIRE(name, ...)                                            \
  if (!Find("TF_" #name, tf.name)) {                                       \
    throw Failure(FRIT_UNIMPLEMENTED, "this TensorFlow has no TF_" #name); \
  }

void FindTensorFlow() {
  FRIT_TENSORFLOW_FUNCTIONS(FRIT_REQUIRE)

  tf.has_variable_functions = true;
#define FRIT_LOOK_FOR(name, ...) tf.has_variable_functions &= Find("TF_" #name, tf.name);
  FRIT_TENSORFLOW_VARIABLE_FUNCTIONS(FRIT_LOOK_FOR)
#undef FRIT_LOOK_FOR

  // tensorflow::GetCEagerContext(), which the C API has no name for.
  Find("_ZN10tensorflow16GetCEagerContextEv", tf.GetEagerContext);
  Find("TFE_ContextGetFunctionDef", tf.ContextGetFunctionDef);
}

void FindTensorFlowsGpu() {
  FRIT_TENSORFLOW_GPU_FUNCTIONS(FRIT_REQUIRE)
  Find("_ZN3tsl33tensor_float_32_execution_enabledEv", tf.IsTf32Enabled);
  Find("_ZNK10tensorflow15OpKernelContext12eigen_deviceIN5Eigen9GpuDeviceEEERKT_v",
       tf.EigenGpuDevice);
  Find("_ZNK10tensorflow20EigenGpuStreamDevice6streamEv", tf.StreamOfEigenDevice);
  Find("_ZTVN10tensorflow20EigenGpuStreamDeviceE", tf.methods_of_eigen_stream);
}

#undef FRIT_REQUIRE

bool IsTensorFlowGlobal() { return dlsym(dlopen(nullptr, RTLD_LAZY), "TF_NewStatus") != nullptr; }

void Deleter::operator()(TF_DeprecatedSession* session) const {
  const Owned<TF_Status> ignored(tf.NewStatus());
  tf.DeleteDeprecatedSession(session, ignored.get());
}

void Check(const TF_Status* status) {
  if (const int code = tf.GetCode(status); code != FRIT_OK) throw Failure(code, tf.Message(status));
}

std::vector<int64_t> ShapeOf(const TF_Tensor* tensor) {
  std::vector<int64_t> shape(tf.NumDims(tensor));
  for (int axis = 0; axis < std::ssize(shape); ++axis) shape[axis] = tf.Dim(tensor, axis);
  return shape;
}

std::pair<int, int> TensorFlowVersion() {
  char* minor = nullptr;
  const auto major = static_cast<int>(std::strtol(tf.Version(), &minor, 10));
  return {major, static_cast<int>(std::strtol(minor + (*minor != 0), nullptr, 10))};
}

size_t ByteSize(const TF_Tensor* tensor) {
  size_t bytes = tf.DataTypeSize(tf.TensorType(tensor));
  for (int axis = tf.NumDims(tensor); axis-- > 0;) bytes *= tf.Dim(tensor, axis);
  return bytes;
}

}  // namespace frit::plugin
