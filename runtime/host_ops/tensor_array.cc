#include "runtime/host_ops/tensor_array.h"

#include <utility>

#include "runtime/base/status.h"
#include "runtime/host_ops/tensor_rows.h"
#include "runtime/tensor/tensor_limits.h"

namespace frit {

absl::Status TensorArray::CheckSize(int64_t size) {
  if (size < 0) return InvalidArgument("an array cannot have ", size, " elements");
  return CheckItemLimit(size, sizeof(Element));
}

int64_t TensorArray::size() const {
  const std::lock_guard lock(mutex_);
  return std::ssize(elements_);
}

PartialShape TensorArray::element_shape() const {
  const std::lock_guard lock(mutex_);
  return options_.element_shape;
}

absl::Status TensorArray::Expect(DType dtype, const PartialShape& element_shape) {
  const std::lock_guard lock(mutex_);
  if (dtype != options_.dtype) {
    return InvalidArgument("the array holds ", DTypeName(options_.dtype), ", not ",
                           DTypeName(dtype));
  }
  if (!element_shape.dims) return absl::OkStatus();
  FRIT_ASSIGN_OR_RETURN(options_.element_shape, MergeShapes(options_.element_shape, element_shape));
  return absl::OkStatus();
}

absl::Status TensorArray::CheckIndex(int64_t index) const {
  if (index >= 0 && index < std::ssize(elements_)) return absl::OkStatus();
  return InvalidArgument("there is no element ", index, " in an array of ", elements_.size());
}

absl::Status TensorArray::Write(int64_t index, Tensor value) {
  const std::lock_guard lock(mutex_);
  if (options_.grows && index >= std::ssize(elements_)) {
    FRIT_RETURN_IF_ERROR(ResizeWithinLimits(elements_, index + 1));
  }
  FRIT_RETURN_IF_ERROR(CheckIndex(index));
  if (value.dtype() != options_.dtype || !options_.element_shape.Accepts(value.shape())) {
    return InvalidArgument("cannot write ", value.TypeToString(), " to an array of ",
                           DTypeName(options_.dtype), options_.element_shape.ToString());
  }
  if (options_.has_identical_shapes) options_.element_shape.dims = value.shape();
  Element& element = elements_[index];
  if (element.was_read || (element.value.valid() && !options_.adds_writes)) {
    return InvalidArgument("element ", index, " has already been ",
                           element.was_read ? "read" : "written");
  }
  if (element.value.valid()) {
    FRIT_ASSIGN_OR_RETURN(value, AddTensors(element.value, value));
  }
  element.shape = value.shape();
  element.value = std::move(value);
  return absl::OkStatus();
}

absl::StatusOr<Tensor> TensorArray::Read(int64_t index) {
  const std::lock_guard lock(mutex_);
  FRIT_RETURN_IF_ERROR(CheckIndex(index));
  Element& element = elements_[index];
  if (element.was_cleared) {
    return InvalidArgument("element ", index, " was already read, and clear_after_read is set");
  }
  if (!element.value.valid()) {
    if (!element.shape && !options_.element_shape.IsFullyKnown()) {
      return InvalidArgument("element ", index, " was never written, and its shape is only known ",
                             "to be ", options_.element_shape.ToString());
    }
    if (!element.shape) element.shape = options_.element_shape.dims;
    FRIT_ASSIGN_OR_RETURN(element.value, Tensor::Zeros(options_.dtype, *element.shape));
  }
  element.was_read = true;
  element.was_cleared = options_.clears_after_read;
  return element.was_cleared ? std::exchange(element.value, {}) : element.value;
}

RefPtr<TensorArray> TensorArray::Gradient(const std::string& source) {
  const std::lock_guard lock(mutex_);
  RefPtr<TensorArray>& gradient = gradients_[source];
  if (gradient) return gradient;
  options_.grows = false;
  Options options = options_;
  options.adds_writes = options.clears_after_read = true;
  gradient = MakeRef<TensorArray>(std::move(options), std::ssize(elements_));
  for (size_t i = 0; i < elements_.size(); ++i) gradient->elements_[i].shape = elements_[i].shape;
  return gradient;
}

}  // namespace frit
