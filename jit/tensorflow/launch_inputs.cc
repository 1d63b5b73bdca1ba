#include "jit/tensorflow/launch_inputs.h"

#include <algorithm>
#include <cstring>
#include <random>

#include "jit/api/failure.h"
#include "jit/tensorflow/library.h"
#include "jit/tensorflow/tensor_memory.h"

namespace frit::plugin {
namespace {

// The launch whose variables this thread is locking. TensorFlow's callback takes no argument.
thread_local LaunchInputs* being_locked = nullptr;

std::array<int64_t, 3> FirstCounter(const FritLaunchInputInfo& info) {
  if (info.seeds[0] != 0 || info.seeds[1] != 0) return {0, info.seeds[1], info.seeds[0]};
  std::random_device entropy;
  std::uniform_int_distribution<int64_t> any(INT64_MIN);
  return {0, any(entropy), any(entropy)};
}

}  // namespace

size_t BytesOf(const FritBuffer& buffer) {
  size_t bytes = tf.DataTypeSize(buffer.dtype);
  for (int axis = 0; axis < buffer.rank; ++axis) bytes *= buffer.shape[axis];
  return bytes;
}

InputLayout::InputLayout(const FritLaunch* launch, FritEngine* engine_on_gpu) : gpu(engine_on_gpu) {
  for (int i = 0; i < static_cast<int>(library.launch_input_count(launch)); ++i) {
    FritLaunchInputInfo info = FRIT_INIT(FritLaunchInputInfo);
    Check(library.launch_input(launch, i, &info));
    if (info.kind != FRIT_INPUT_GUARD) inputs.push_back(info);
    if (info.kind == FRIT_INPUT_GUARD) guarded.push_back(static_cast<int>(info.variable));
    if (info.kind == FRIT_INPUT_VARIABLE) variables.push_back(i);
    if (info.kind == FRIT_INPUT_COUNTER) counters.push_back(FirstCounter(info));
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
      values_(layout.inputs.size(), &memory_),
      buffers_(layout.inputs.size(), &memory_) {
  // Locking a variable that does not exist would fail the step with an internal error.
  std::vector<int> missing;
  const auto passed = static_cast<int>(buffers_.size() - layout.counters.size());
  int guard = passed;
  for (const int variable : layout.guarded) {
    if (!*static_cast<const bool*>(tf.TensorData(Get(guard++).get()))) missing.push_back(variable);
  }

  locked_.reserve(layout.variables.size());
  extents_.reserve(4 * buffers_.size());
  for (int i = 0; i < passed; ++i) {
    if (std::ranges::binary_search(missing, i)) {
      buffers_[i] = {.struct_size = sizeof(FritBuffer), .dtype = FRIT_DTYPE_UNKNOWN};
    } else if (layout.inputs[i].kind == FRIT_INPUT_VARIABLE) {
      locked_.push_back(i);
    } else {
      values_[i] = Get(i);
      Describe(i, values_[i].get());
    }
  }
  if (!locked_.empty()) LockVariables();
  if (!layout.counters.empty()) LockCounters();

  const int64_t* next = extents_.data();
  for (const bool of_values : {true, false}) {
    for (size_t i = 0; i < buffers_.size(); ++i) {
      if ((values_[i] != nullptr) != of_values) continue;
      buffers_[i].shape = next;
      next += buffers_[i].rank;
    }
  }
}

FritLaunchRun LaunchInputs::RunInto(std::span<FritTensor*> results) const {
  return {.struct_size = sizeof(FritLaunchRun),
          .inputs = buffers_.data(),
          .input_count = buffers_.size(),
          .outputs = results.data(),
          .output_count = results.size(),
          .release = [](void* tensor) { tf.DeleteTensor(static_cast<TF_Tensor*>(tensor)); }};
}

Owned<TF_Tensor> LaunchInputs::Get(int input) const {
  TF_Tensor* tensor = nullptr;
  tf.GetInput(context_, input, &tensor, status_);
  if (tensor == nullptr) Check(status_);
  return Owned<TF_Tensor>(tensor);
}

Owned<TF_Tensor> LaunchInputs::GetVariable(int input) const {
  TF_Tensor* tensor = nullptr;
  tf.GetInputTensorFromVariable(context_, input, /*lock_held=*/true, /*is_variant=*/false,
                                layout_.gathers, CopyVariable, &tensor, status_);
  Owned<TF_Tensor> owned(tensor);
  Check(status_);
  return owned;
}

void LaunchInputs::Unlock() {
  for (const int variable : locked_) values_[variable] = GetVariable(variable);
  lock_.reset();
}

void LaunchInputs::LockVariables() {
  being_locked = this;
  const bool sparse = layout_.gathers;
  const bool exclusive = !sparse || !layout_.has_gathered.load(std::memory_order_acquire);
  TF_VariableInputLockHolder* lock = nullptr;
  tf.MaybeLockVariableInputMutexesInOrder(context_, exclusive, sparse, locked_.data(),
                                          locked_.size(), CopyVariable, &lock, status_);
  lock_.reset(lock);
  Check(status_);
  if (sparse && exclusive && locked_.size() == layout_.variables.size())
    layout_.has_gathered.store(true, std::memory_order_release);

  // The lock keeps the memory alive. Were we to hold it, the same variable under a second handle
  // would be copied, and one of the two updates lost.
  for (const int variable : locked_) Describe(variable, GetVariable(variable).get());
  Check(std::exchange(copy_error_, nullptr));
}

void LaunchInputs::Download() {
  for (size_t i = 0; i < buffers_.size(); ++i) {
    FritBuffer& buffer = buffers_[i];
    if (IsMissing(i) || layout_.inputs[i].is_constant != 0) continue;
    const auto twin = std::ranges::find(downloaded_variables_, buffer.data,
                                        [](const auto& entry) { return entry.first; });
    if (values_[i] == nullptr && twin != downloaded_variables_.end()) {
      buffer.data = tf.TensorData(twin->second.get());
      continue;
    }
    Owned<TF_Tensor> copy(
        tf.AllocateTensor(buffer.dtype, buffer.shape, buffer.rank, BytesOf(buffer)));
    if (copy == nullptr) throw std::bad_alloc();
    void* const on_gpu = std::exchange(buffer.data, tf.TensorData(copy.get()));
    Check(
        library.engine_copy(layout_.gpu, buffer.data, on_gpu, BytesOf(buffer), FRIT_COPY_TO_HOST));
    (values_[i] == nullptr ? downloaded_variables_.emplace_back(on_gpu, nullptr).second
                           : values_[i]) = std::move(copy);
  }
}

void LaunchInputs::UploadVariables() const {
  for (const auto& [on_gpu, copy] : downloaded_variables_) {
    const void* const data = tf.TensorData(copy.get());
    if (std::ranges::none_of(layout_.written,
                             [&](int input) { return buffers_[input].data == data; }))
      continue;
    Check(library.engine_copy(layout_.gpu, on_gpu, data, ByteSize(copy.get()), FRIT_COPY_TO_GPU));
  }
}

void LaunchInputs::LockCounters() {
  counters_lock_ = std::unique_lock(layout_.counters_mutex);
  auto buffer = buffers_.end() - std::ssize(layout_.counters);
  for (auto& counter : layout_.counters) {
    *buffer++ = {
        .struct_size = sizeof(FritBuffer), .dtype = FRIT_INT64, .rank = 1, .data = counter.data()};
    extents_.push_back(std::ssize(counter));
  }
}

void LaunchInputs::Describe(int input, const TF_Tensor* tensor) {
  const bool is_weight = layout_.inputs[input].kind == FRIT_INPUT_WEIGHT;
  FritBuffer& buffer = buffers_[input];
  buffer = {.struct_size = sizeof(FritBuffer),
            .dtype = tf.TensorType(tensor),
            .rank = tf.NumDims(tensor),
            .data = tf.TensorData(tensor),
            .stable = is_weight ? 1 : 0,
            .may_be_overwritten = is_weight && MayBeOverwritten(tensor) ? 1 : 0};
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
  if (FritEngine* const gpu = being_locked->layout_.gpu; gpu == nullptr) {
    std::memcpy(tf.TensorData(destination), tf.TensorData(source), bytes);
  } else if (being_locked->copy_error_ == nullptr) {
    being_locked->copy_error_ = library.engine_copy(gpu, tf.TensorData(destination),
                                                    tf.TensorData(source), bytes, FRIT_COPY_ON_GPU);
  }
  for (const int variable : being_locked->layout_.variables) {
    void*& data = being_locked->buffers_[variable].data;
    if (data == tf.TensorData(source)) data = tf.TensorData(destination);
  }
}

}  // namespace frit::plugin
