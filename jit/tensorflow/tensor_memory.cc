// The C API does not say whether a tensor owns its memory, so this reads TensorFlow's own objects.
// It does so only in releases whose layout is known, and once that has passed a trial. In any
// other, no memory is trusted, which costs a copy of each weight and a comparison in each launch.

#include "jit/tensorflow/tensor_memory.h"

#include <atomic>
#include <new>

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

}  // namespace

Owned<TF_Tensor> Adopt(FritTensor* result) {
  return Owned<TF_Tensor>(tf.NewTensor(library.tensor_dtype(result), library.tensor_shape(result),
                                       static_cast<int>(library.tensor_rank(result)),
                                       const_cast<void*>(library.tensor_data(result)),
                                       library.tensor_byte_size(result), FreeResult, result));
}

Owned<TF_Tensor> Share(const TF_Tensor* tensor) {
  constexpr int64_t kEmpty = 0;
  const std::vector<int64_t> shape = ShapeOf(tensor);
  Owned<TF_Tensor> shared(tf.AllocateTensor(FRIT_UINT8, &kEmpty, 1, 0));
  if (shared == nullptr) throw std::bad_alloc();
  const Owned<TF_Status> status(tf.NewStatus());
  tf.TensorBitcastFrom(tensor, tf.TensorType(tensor), shared.get(), shape.data(),
                       static_cast<int>(shape.size()), status.get());
  Check(status.get());
  return shared;
}

bool MayBeOverwritten(const TF_Tensor* tensor) {
  if (ManagedMethods() == nullptr) return true;
  const Buffer* buffer = BufferOf(tensor);
  if (buffer == nullptr) return false;
  const Buffer* root = buffer->methods->root(buffer);
  return !root->methods->owns_memory(root) &&
         (root->methods != ManagedMethods() ||
          reinterpret_cast<const ManagedBuffer*>(root)->deallocator != FreeResult);
}

bool IsLastReference(TF_Tensor* tensor) {
  // This call says no of all memory that TensorFlow does not own.
  if (ManagedMethods() == nullptr) return tf.TensorMaybeMove(tensor) != nullptr;
  const Buffer* buffer = BufferOf(tensor);
  return buffer->references == 1 && buffer->methods->root(buffer)->references == 1;
}

}  // namespace frit::plugin
