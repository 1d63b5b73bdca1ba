#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <type_traits>
#include <utility>
#include <vector>

// The part of TensorFlow's C API that the plugin uses. It is declared here and found at run time,
// because TensorFlow's symbols are not global, and so that one binary serves every release.

struct TFE_Context;
struct TF_DeprecatedSession;
struct TF_Graph;
struct TF_GraphProperties;
struct TF_GrapplerItem;
struct TF_KernelBuilder;
struct TF_OpDefinitionBuilder;
struct TF_OpKernelConstruction;
struct TF_OpKernelContext;
struct TF_SessionOptions;
struct TF_ShapeInferenceContext;
struct TF_Status;
struct TF_Tensor;
struct TF_VariableInputLockHolder;

struct TF_Buffer {
  const void* data;
  size_t length;
  void (*free)(void* data, size_t length);
};

// Which of TensorFlow's own passes to run. Zero leaves it to the user.
struct TP_OptimizerConfigs {
  size_t struct_size;
  void* extension;
  int passes[19];

  static constexpr int kRemapper = 13;
  static constexpr int kOff = 1;
};

struct TF_AllocatorAttributes {
  size_t struct_size;
  unsigned char on_host;
};

struct TP_Optimizer {
  size_t struct_size;
  void* extension;
  void* (*create)();
  void (*optimize)(void* optimizer, const TF_Buffer* graph, const TF_GrapplerItem* item,
                   TF_Buffer* optimized, TF_Status* status);
  void (*destroy)(void* optimizer);
};

struct TP_OptimizerRegistrationParams {
  size_t struct_size;
  void* extension;
  int32_t major_version;
  int32_t minor_version;
  int32_t patch_version;
  const char* device_type;
  TP_OptimizerConfigs* configs;
  TP_Optimizer* optimizer;
};

namespace frit::plugin {

using CopyFunction = void(TF_OpKernelContext*, TF_Tensor* source, TF_Tensor* destination);
using Deallocator = void(void* data, size_t length, void* argument);
using NodeListSize = void(const TF_GrapplerItem*, int* count, size_t* bytes, TF_Status*);
using NodeList = void(const TF_GrapplerItem*, char** names, size_t* lengths, int count,
                      void* storage, size_t bytes, TF_Status*);
using AddToOp = void(TF_OpDefinitionBuilder*, const char*);

// Each name lacks its "TF_". Codes and data types have the numbers of FritCode and FritDType.
// clang-format off
#define FRIT_TENSORFLOW_FUNCTIONS(X)                                                               \
  X(Version, const char*())                                                                        \
  X(NewStatus, TF_Status*())                                                                       \
  X(DeleteStatus, void(TF_Status*))                                                                \
  X(SetStatus, void(TF_Status*, int code, const char* message))                                    \
  X(GetCode, int(const TF_Status*))                                                                \
  X(Message, const char*(const TF_Status*))                                                        \
  X(NewBuffer, TF_Buffer*())                                                                       \
  X(DeleteBuffer, void(TF_Buffer*))                                                                \
  X(NewTensor, TF_Tensor*(int dtype, const int64_t*, int rank, void*, size_t, Deallocator*, void*))\
  X(AllocateTensor, TF_Tensor*(int dtype, const int64_t* shape, int rank, size_t bytes))           \
  X(DeleteTensor, void(TF_Tensor*))                                                                \
  X(TensorType, int(const TF_Tensor*))                                                             \
  X(NumDims, int(const TF_Tensor*))                                                                \
  X(Dim, int64_t(const TF_Tensor*, int axis))                                                      \
  X(TensorData, void*(const TF_Tensor*))                                                           \
  X(TensorMaybeMove, TF_Tensor*(TF_Tensor*))                                                       \
  X(TensorBitcastFrom,                                                                             \
    void(const TF_Tensor* from, int dtype, TF_Tensor* to, const int64_t*, int rank, TF_Status*))   \
  X(NewGraph, TF_Graph*())                                                                         \
  X(GraphGetOpDef, void(TF_Graph*, const char* op, TF_Buffer*, TF_Status*))                        \
  X(DataTypeSize, size_t(int dtype))                                                               \
  X(GetFetchNodesListSize, NodeListSize)                                                           \
  X(GetFetchNodesList, NodeList)                                                                   \
  X(GetNodesToPreserveListSize, NodeListSize)                                                      \
  X(GetNodesToPreserveList, NodeList)                                                              \
  X(NewGraphProperties, TF_GraphProperties*(const TF_GrapplerItem*))                               \
  X(DeleteGraphProperties, void(TF_GraphProperties*))                                              \
  X(InferStatically, void(TF_GraphProperties*, uint8_t, uint8_t, uint8_t, uint8_t, TF_Status*))    \
  X(GetOutputPropertiesListSize, void(TF_GraphProperties*, const char* node, int*, TF_Status*))    \
  X(GetOutputPropertiesList, void(TF_GraphProperties*, const char*, TF_Buffer**, int, TF_Status*)) \
  X(NewOpDefinitionBuilder, TF_OpDefinitionBuilder*(const char* name))                             \
  X(OpDefinitionBuilderAddAttr, AddToOp)                                                           \
  X(OpDefinitionBuilderAddInput, AddToOp)                                                          \
  X(OpDefinitionBuilderAddOutput, AddToOp)                                                         \
  X(OpDefinitionBuilderSetIsStateful, void(TF_OpDefinitionBuilder*, bool))                         \
  X(OpDefinitionBuilderSetShapeInferenceFunction,                                                  \
    void(TF_OpDefinitionBuilder*, void (*)(TF_ShapeInferenceContext*, TF_Status*)))                \
  X(ShapeInferenceContextSetUnknownShape, void(TF_ShapeInferenceContext*, TF_Status*))             \
  X(RegisterOpDefinition, void(TF_OpDefinitionBuilder*, TF_Status*))                               \
  X(NewKernelBuilder,                                                                              \
    TF_KernelBuilder*(const char* op, const char* device, void* (*)(TF_OpKernelConstruction*),     \
                      void (*)(void*, TF_OpKernelContext*), void (*)(void*)))                      \
  X(RegisterKernelBuilder, void(const char* name, TF_KernelBuilder*, TF_Status*))                  \
  X(OpKernelConstruction_GetNodeDef, TF_Buffer*(TF_OpKernelConstruction*, TF_Status*))             \
  X(OpKernelConstruction_GetAttrBool,                                                              \
    void(TF_OpKernelConstruction*, const char* name, unsigned char*, TF_Status*))                  \
  X(OpKernelConstruction_Failure, void(TF_OpKernelConstruction*, TF_Status*))                      \
  X(OpKernelContext_Failure, void(TF_OpKernelContext*, TF_Status*))                                \
  X(GetInput, void(TF_OpKernelContext*, int, TF_Tensor**, TF_Status*))                             \
  X(SetOutput, void(TF_OpKernelContext*, int, const TF_Tensor*, TF_Status*))                       \
  X(GetSerializedConfigProto, void(TF_OpKernelContext*, TF_Buffer*, TF_Status*))                   \
  X(NewSessionOptions, TF_SessionOptions*())                                                       \
  X(SetConfig, void(TF_SessionOptions*, const void* proto, size_t length, TF_Status*))             \
  X(DeleteSessionOptions, void(TF_SessionOptions*))                                                \
  X(NewDeprecatedSession, TF_DeprecatedSession*(const TF_SessionOptions*, TF_Status*))             \
  X(CloseDeprecatedSession, void(TF_DeprecatedSession*, TF_Status*))                               \
  X(DeleteDeprecatedSession, void(TF_DeprecatedSession*, TF_Status*))                              \
  X(ExtendGraph, void(TF_DeprecatedSession*, const void* proto, size_t length, TF_Status*))        \
  X(Run, void(TF_DeprecatedSession*, const TF_Buffer* options, const char** feeds, TF_Tensor**,    \
              int, const char** fetches, TF_Tensor**, int, const char** targets, int,              \
              TF_Buffer* metadata, TF_Status*))

// Some releases do not export these.
#define FRIT_TENSORFLOW_VARIABLE_FUNCTIONS(X)                                                      \
  X(MaybeLockVariableInputMutexesInOrder,                                                          \
    void(TF_OpKernelContext*, bool exclusive, bool sparse, const int* inputs, size_t count,        \
         CopyFunction*, TF_VariableInputLockHolder**, TF_Status*))                                 \
  X(GetInputTensorFromVariable,                                                                    \
    void(TF_OpKernelContext*, int input, bool lock_held, bool is_variant, bool sparse,             \
         CopyFunction*, TF_Tensor**, TF_Status*))                                                  \
  X(ReleaseVariableInputLockHolder, void(TF_VariableInputLockHolder*))

// Only a launch on a GPU needs these.
#define FRIT_TENSORFLOW_GPU_FUNCTIONS(X)                                                           \
  X(KernelBuilder_HostMemory, void(TF_KernelBuilder*, const char* argument))                       \
  X(GetStream, void*(TF_OpKernelContext*, TF_Status*))                                             \
  X(GetDeviceId, int(TF_OpKernelContext*))                                                         \
  X(AllocateTemp, TF_Tensor*(TF_OpKernelContext*, int dtype, const int64_t* shape, int rank,       \
                             TF_AllocatorAttributes*, TF_Status*))
// clang-format on

struct TensorFlowApi {
#define FRIT_DECLARE(name, ...) std::add_pointer_t<__VA_ARGS__> name = nullptr;
  FRIT_TENSORFLOW_FUNCTIONS(FRIT_DECLARE)
  FRIT_TENSORFLOW_VARIABLE_FUNCTIONS(FRIT_DECLARE)
  FRIT_TENSORFLOW_GPU_FUNCTIONS(FRIT_DECLARE)
#undef FRIT_DECLARE

  bool has_variable_functions = false;

  // Python's context, if it has one, and the functions in it. Either may be null.
  TFE_Context* (*GetEagerContext)() = nullptr;
  void (*ContextGetFunctionDef)(TFE_Context*, const char* name, TF_Buffer*, TF_Status*) = nullptr;

  // What the C API does not tell of a GPU. Any may be null.
  bool (*IsTf32Enabled)() = nullptr;
  const void* const* const* (*EigenGpuDevice)(TF_OpKernelContext*) = nullptr;
  void* const* (*StreamOfEigenDevice)(const void* stream_interface) = nullptr;
  const void** methods_of_eigen_stream = nullptr;
};

inline constinit TensorFlowApi tf;

// Fills in `tf`. Throws a Failure that names the first function which is missing.
void FindTensorFlow();

// The same for the functions of a GPU.
void FindTensorFlowsGpu();

// Whether the program links TensorFlow, which makes its symbols global.
bool IsTensorFlowGlobal();

struct Deleter {
  void operator()(TF_Tensor* tensor) const { tf.DeleteTensor(tensor); }
  void operator()(TF_Status* status) const { tf.DeleteStatus(status); }
  void operator()(TF_Buffer* buffer) const { tf.DeleteBuffer(buffer); }
  void operator()(TF_GraphProperties* properties) const { tf.DeleteGraphProperties(properties); }
  void operator()(TF_SessionOptions* options) const { tf.DeleteSessionOptions(options); }
  void operator()(TF_VariableInputLockHolder* lock) const {
    tf.ReleaseVariableInputLockHolder(lock);
  }
  void operator()(TF_DeprecatedSession* session) const;
};

template <typename T>
using Owned = std::unique_ptr<T, Deleter>;

// Throws a Failure unless the status is OK.
void Check(const TF_Status* status);

using Tensors = std::vector<Owned<TF_Tensor>>;

size_t ByteSize(const TF_Tensor* tensor);
std::vector<int64_t> ShapeOf(const TF_Tensor* tensor);

// Major and minor.
std::pair<int, int> TensorFlowVersion();
inline constexpr std::pair kOldestTested(2, 19);
inline constexpr std::pair kNewestTested(2, 22);

}  // namespace frit::plugin
