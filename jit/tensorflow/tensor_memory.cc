// The C API does not say whether a tensor owns its memory, so this reads TensorFlow's own objects.
// It does so only in releases whose layout is known, and once that has passed a trial. In any
// other, no memory is trusted, which costs a copy of each weight and a comparison in each launch.

#include "jit/tensorflow/tensor_memory.h"

#include <dlfcn.h>

#include <atomic>
#include <new>
#include <string_view>

#include "jit/tensorflow/library.h"

namespace frit::plugin {
namespace {

// tensorflow::TensorBuffer.
struct Buffer {
  struct Methods {
    void* before_root[4];
    const Buffer* (*root)(const Buffer*);
    void* before_owns_memory[2];
    bool (*owns_memory)(const Buffer*);
  };

  const Methods* methods;
  std::atomic_int_fast32_t references;
  void* data;
};

// What TF_NewTensor makes.
struct ManagedBuffer {
  Buffer buffer;
  size_t length;
  Deallocator* deallocator;
  const void* deallocator_argument;
};

// PyArrayObject, which is part of NumPy's binary interface.
struct NumpyArray {
  static constexpr int kOwnsData = 4;

  std::atomic<int64_t> references;
  const void* type;
  const void* data;
  const void* shape[3];
  const NumpyArray* base;  // Or any other Python object.
  const void* element_type;
  int flags;
  const void* weak_references;
};

// tensorflow::TensorInterface, to which a TF_Tensor points.
struct TensorObject {
  const void* methods;
  uint64_t shape[3];
  const Buffer* buffer;
};

const Buffer* BufferOf(const TF_Tensor* tensor) {
  return (*reinterpret_cast<const TensorObject* const*>(tensor))->buffer;
}

void FreeResult(void* /*data*/, size_t /*length*/, void* result) {
  library.tensor_free(static_cast<FritTensor*>(result));
}

// The methods of a ManagedBuffer, or null if the layout is not as above.
const Buffer::Methods* TryLayout() {
  if (TensorFlowVersion() < kOldestTested || TensorFlowVersion() > kNewestTested) return nullptr;
  alignas(64) static char byte;
  const Owned<TF_Tensor> lent(tf.NewTensor(FRIT_UINT8, nullptr, 0, &byte, 1, FreeResult, nullptr));
  const Owned<TF_Tensor> owned(tf.AllocateTensor(FRIT_UINT8, nullptr, 0, 1));
  const Buffer* buffer = BufferOf(lent.get());
  const Buffer::Methods* methods = buffer->methods;
  const bool fits = buffer->data == &byte && buffer->references == 1 &&
                    reinterpret_cast<const ManagedBuffer*>(buffer)->deallocator == FreeResult &&
                    methods->root(buffer) == buffer && !methods->owns_memory(buffer) &&
                    methods->owns_memory(BufferOf(owned.get()));
  return fits ? methods : nullptr;
}

const Buffer::Methods* ManagedMethods() {
  static const Buffer::Methods* const kMethods = TryLayout();
  return kMethods;
}

bool IsFromNumpy(const ManagedBuffer& buffer) {
  static std::atomic<Deallocator*> known = nullptr;  // The search below is slow.
  if (buffer.deallocator == known) return true;
  Dl_info info{};
  if (known != nullptr || dladdr(reinterpret_cast<void*>(buffer.deallocator), &info) == 0 ||
      info.dli_sname == nullptr ||
      std::string_view(info.dli_sname) != "_ZN10tensorflow18DelayedNumpyDecrefEPvmS0_") {
    return false;
  }
  known = buffer.deallocator;
  return true;
}

// Whether Python has dropped the array, as it does after loading weights. Nobody can get it back.
bool IsOnlyTensorFlows(const NumpyArray* array) {
  const void* const type = array->type;
  for (; array != nullptr && array->type == type; array = array->base) {
    if (array->references != 1 || array->weak_references != nullptr) return false;
    if ((array->flags & NumpyArray::kOwnsData) != 0) return true;
  }
  return false;
}

}  // namespace

Owned<TF_Tensor> Adopt(FritTensor* result) {
  return Owned<TF_Tensor>(tf.NewTensor(library.tensor_dtype(result), library.tensor_shape(result),
                                       static_cast<int>(library.tensor_rank(result)),
                                       const_cast<void*>(library.tensor_data(result)),
                                       library.tensor_byte_size(result), FreeResult, result));
}

Owned<TF_Tensor> Share(const TF_Tensor* tensor) {
  return ShareAs(tensor, tf.TensorType(tensor), ShapeOf(tensor));
}

Owned<TF_Tensor> ShareAs(const TF_Tensor* tensor, int dtype, std::span<const int64_t> shape) {
  constexpr int64_t kEmpty = 0;
  Owned<TF_Tensor> shared(tf.AllocateTensor(FRIT_UINT8, &kEmpty, 1, 0));
  if (shared == nullptr) throw std::bad_alloc();
  const Owned<TF_Status> status(tf.NewStatus());
  tf.TensorBitcastFrom(tensor, dtype, shared.get(), shape.data(), static_cast<int>(shape.size()),
                       status.get());
  Check(status.get());
  return shared;
}

bool MayBeOverwritten(const TF_Tensor* tensor) {
  if (ManagedMethods() == nullptr) return true;
  const Buffer* buffer = BufferOf(tensor);
  if (buffer == nullptr) return false;
  const Buffer* root = buffer->methods->root(buffer);
  if (root->methods->owns_memory(root)) return false;
  if (root->methods != ManagedMethods()) return true;
  const auto& managed = *reinterpret_cast<const ManagedBuffer*>(root);
  if (managed.deallocator == FreeResult) return false;
  return !IsFromNumpy(managed) ||
         !IsOnlyTensorFlows(static_cast<const NumpyArray*>(managed.deallocator_argument));
}

bool IsLastReference(TF_Tensor* tensor) {
  // This call says no of all memory that TensorFlow does not own.
  if (ManagedMethods() == nullptr) return tf.TensorMaybeMove(tensor) != nullptr;
  const Buffer* buffer = BufferOf(tensor);
  return buffer->references == 1 && buffer->methods->root(buffer)->references == 1;
}

}  // namespace frit::plugin
