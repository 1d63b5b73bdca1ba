#include "jit/tensorflow/launch_inputs.h"

#include <cstring>
#include <string>
#include <string_view>

#include "jit/tensorflow/failure.h"
#include "jit/tensorflow/library.h"

namespace frit::plugin {
namespace {

// The launch whose variables this thread is locking. TensorFlow's callback takes no argument.
thread_local LaunchInputs* being_locked = nullptr;

}  // namespace

InputLayout::InputLayout(const FritLaunch* launch) {
  for (int i = 0; i < static_cast<int>(library.launch_input_count(launch)); ++i) {
    FritLaunchInputInfo info = FRIT_INIT(FritLaunchInputInfo);
    Check(library.launch_input(launch, i, &info));
    if (info.kind != FRIT_INPUT_GUARD) inputs.push_back(info);
    if (info.kind == FRIT_INPUT_VARIABLE) variables.push_back(i);
    if (info.written != 0) written.push_back(i);
    gathers |= info.gathered != 0;
  }
  if (!variables.empty() && !tf.has_variable_functions) {
    throw Failure(FRIT_UNIMPLEMENTED, "this TensorFlow does not let a plugin lock variables");
  }
}

LaunchInputs::LaunchInputs(const InputLayout& layout, TF_OpKernelContext* context,
                           TF_Status* status)
    : layout_(layout),
      context_(context),
      status_(status),
      values_(layout.inputs.size()),
      buffers_(layout.inputs.size()) {
  extents_.reserve(4 * buffers_.size());
  for (int i = 0; i < std::ssize(buffers_); ++i) {
    if (layout.inputs[i].kind == FRIT_INPUT_VARIABLE) continue;
    values_[i] = Get(i);
    Describe(i, values_[i].get());
  }
  if (!layout.variables.empty()) {
    CheckGuards();
    LockVariables();
  }
  const int64_t* next = extents_.data();
  for (const bool of_values : {true, false}) {
    for (size_t i = 0; i < buffers_.size(); ++i) {
      if ((values_[i] != nullptr) != of_values) continue;
      buffers_[i].shape = next;
      next += buffers_[i].rank;
    }
  }
}

Owned<TF_Tensor> LaunchInputs::Get(int input) const {
  TF_Tensor* tensor = nullptr;
  tf.GetInput(context_, input, &tensor, status_);
  if (tensor == nullptr) Check(status_);
  return Owned<TF_Tensor>(tensor);
}

// Locking a variable that does not exist would fail the step with an internal error.
void LaunchInputs::CheckGuards() const {
  int guard = static_cast<int>(buffers_.size());
  for (const int variable : layout_.variables) {
    if (*static_cast<const bool*>(tf.TensorData(Get(guard++).get()))) continue;
    const FritLaunchInputInfo& info = layout_.inputs[variable];
    // The codes are those of TensorFlow's own kernels.
    const bool is_read = std::string_view(info.user_op) == "ReadVariableOp";
    throw Failure(is_read ? FRIT_FAILED_PRECONDITION : FRIT_NOT_FOUND,
                  std::string("Could not find variable: it is uninitialized, or has been "
                              "deleted.\n\t [[{{node ") +
                      info.user + "}}]]");
  }
}

void LaunchInputs::LockVariables() {
  being_locked = this;
  const bool sparse = layout_.gathers;
  const bool exclusive = !sparse || !layout_.has_gathered.load(std::memory_order_acquire);
  TF_VariableInputLockHolder* lock = nullptr;
  tf.MaybeLockVariableInputMutexesInOrder(context_, exclusive, sparse, layout_.variables.data(),
                                          layout_.variables.size(), CopyVariable, &lock, status_);
  lock_.reset(lock);
  Check(status_);
  if (sparse && exclusive) layout_.has_gathered.store(true, std::memory_order_release);

  for (const int variable : layout_.variables) {
    TF_Tensor* tensor = nullptr;
    tf.GetInputTensorFromVariable(context_, variable, /*lock_held=*/true, /*is_variant=*/false,
                                  sparse, CopyVariable, &tensor, status_);
    // The lock keeps the memory alive. Were we to hold it, the same variable under a second handle
    // would be copied, and one of the two updates lost.
    const Owned<TF_Tensor> released(tensor);
    Check(status_);
    Describe(variable, tensor);
  }
}

void LaunchInputs::Describe(int input, const TF_Tensor* tensor) {
  FritBuffer& buffer = buffers_[input];
  buffer = {.struct_size = sizeof(FritBuffer),
            .dtype = tf.TensorType(tensor),
            .rank = tf.NumDims(tensor),
            .data = tf.TensorData(tensor),
            .stable = layout_.inputs[input].kind == FRIT_INPUT_WEIGHT ? 1 : 0};
  for (int axis = 0; axis < buffer.rank; ++axis) extents_.push_back(tf.Dim(tensor, axis));
}

// TensorFlow gives a variable a buffer of its own if a reader still has the old one, and in sparse
// mode every time.
void LaunchInputs::CopyVariable(TF_OpKernelContext* /*context*/, TF_Tensor* source,
                                TF_Tensor* destination) {
  const Owned<TF_Tensor> from(source);
  const Owned<TF_Tensor> to(destination);
  const size_t bytes = ByteSize(source);
  if (bytes == 0) return;
  std::memcpy(tf.TensorData(destination), tf.TensorData(source), bytes);
  for (const int variable : being_locked->layout_.variables) {
    void*& data = being_locked->buffers_[variable].data;
    if (data == tf.TensorData(source)) data = tf.TensorData(destination);
  }
}

}  // namespace frit::plugin
