#pragma once

#include <span>

#include "frit/frit.h"
#include "jit/tensorflow/tensorflow_api.h"

// Who owns the memory of TensorFlow's tensors.
namespace frit::plugin {

// Takes the result over. TensorFlow frees it with its last tensor over it, and never writes to it.
Owned<TF_Tensor> Adopt(FritTensor* result);

// Another reference to the same memory.
Owned<TF_Tensor> Share(const TF_Tensor* tensor);
// The same, as any tensor of as many bytes.
Owned<TF_Tensor> ShareAs(const TF_Tensor* tensor, int dtype, std::span<const int64_t> shape);

// Whether somebody outside TensorFlow may write to it: it adopts an aligned NumPy array that is
// fed, and memory that comes through DLPack.
bool MayBeOverwritten(const TF_Tensor* tensor);

bool IsLastReference(TF_Tensor* tensor);

}  // namespace frit::plugin
