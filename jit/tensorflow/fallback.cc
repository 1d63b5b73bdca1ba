#include "jit/tensorflow/fallback.h"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <new>
#include <optional>
#include <string>
#include <unordered_map>
#include <utility>

#include "jit/tensorflow/failure.h"
#include "jit/tensorflow/library.h"

namespace frit::plugin {
namespace {

constexpr int kRestsBeforeFreeing = 1000;

size_t BytesOf(const FritBuffer& buffer) {
  size_t bytes = tf.DataTypeSize(buffer.dtype);
  for (int axis = 0; axis < buffer.rank; ++axis) bytes *= buffer.shape[axis];
  return bytes;
}

// TensorFlow never writes to memory that it does not own.
Owned<TF_Tensor> Borrow(const FritBuffer& buffer) {
  return Owned<TF_Tensor>(tf.NewTensor(
      buffer.dtype, buffer.shape, buffer.rank, buffer.data, BytesOf(buffer),
      [](void* /*data*/, size_t /*length*/, void* /*argument*/) {}, nullptr));
}

Owned<TF_Tensor> Clone(const TF_Tensor* tensor) {
  std::vector<int64_t> shape(tf.NumDims(tensor));
  for (int axis = 0; axis < std::ssize(shape); ++axis) shape[axis] = tf.Dim(tensor, axis);
  Owned<TF_Tensor> copy(tf.AllocateTensor(tf.TensorType(tensor), shape.data(),
                                          static_cast<int>(shape.size()), ByteSize(tensor)));
  if (copy == nullptr || tf.TensorData(copy.get()) == nullptr) throw std::bad_alloc();
  std::memcpy(tf.TensorData(copy.get()), tf.TensorData(tensor), ByteSize(tensor));
  return copy;
}

std::vector<Owned<TF_Tensor>> RunSession(TF_DeprecatedSession* session, const char** feeds,
                                         std::vector<TF_Tensor*> values, StringList& fetches,
                                         const char* target, TF_Status* status) {
  std::vector<TF_Tensor*> fetched(fetches.size());
  tf.Run(session, nullptr, feeds, values.data(), static_cast<int>(values.size()), fetches.data(),
         fetched.data(), static_cast<int>(fetched.size()), &target, 1, nullptr, status);
  std::vector<Owned<TF_Tensor>> owned(fetched.begin(), fetched.end());
  Check(status);
  return owned;
}

}  // namespace

Fallback::Fallback(const FritLaunch* launch, const InputLayout& layout,
                   const ThreadSettings& threads)
    : launch_(launch), layout_(layout), threads_(threads) {
  for (size_t i = 0; i < layout.inputs.size(); ++i) {
    arguments_.Add("frit/argument_" + std::to_string(i) + ":0");
  }
  for (size_t i = 0; i < library.launch_output_count(launch); ++i) {
    results_.Add("frit/result_" + std::to_string(i) + ":0");
  }
  for (const int input : layout.written) finals_.Add("frit/final_" + std::to_string(input) + ":0");
}

void Fallback::Run(const LaunchInputs& inputs, TF_OpKernelContext* context, TF_Status* status) {
  const Session kept = SessionFor(inputs, status);
  TF_DeprecatedSession* session = kept.get();
  Tensors results;
  if (layout_.written.empty()) {
    results = RunBody(session, inputs, status);
  } else {
    const std::scoped_lock lock(writing_);
    const auto failure = Attempt([&] { results = RunBody(session, inputs, status); });
    const auto second_failure = Attempt([&] { WriteBack(session, inputs); });
    if (failure || second_failure) throw Failure(failure ? *failure : *second_failure);
  }
  for (int i = 0; i < std::ssize(results); ++i) {
    tf.SetOutput(context, i, results[i].get(), status);
    Check(status);
  }
}

void Fallback::Rest() {
  if (rests_left_.load(std::memory_order_relaxed) <= 0) return;
  if (--rests_left_ != 0) return;
  const std::scoped_lock lock(sessions_mutex_);
  sessions_.clear();
}

Fallback::Session Fallback::SessionFor(const LaunchInputs& inputs, TF_Status* status) {
  const std::span<const FritBuffer> buffers = inputs.buffers();
  std::unordered_map<const void*, int> first_at;
  std::vector<int> aliases;
  aliases.reserve(layout_.variables.size());
  for (const int i : layout_.variables) {
    const bool is_empty = BytesOf(buffers[i]) == 0;
    aliases.push_back(is_empty ? i : first_at.try_emplace(buffers[i].data, i).first->second);
  }
  const std::scoped_lock lock(sessions_mutex_);
  rests_left_ = kRestsBeforeFreeing;
  Session& session = sessions_[aliases];
  if (session != nullptr) return session;

  FritGraph* graph = nullptr;
  Check(library.launch_fallback(launch_, buffers.data(), buffers.size(), &graph));
  const std::unique_ptr<FritGraph, void (*)(FritGraph*)> owned(graph, library.graph_free);
  const Owned<TF_SessionOptions> options(tf.NewSessionOptions());
  const std::string config = FallbackConfig(threads_);
  tf.SetConfig(options.get(), config.data(), config.size(), status);
  Check(status);
  Owned<TF_DeprecatedSession> created(tf.NewDeprecatedSession(options.get(), status));
  Check(status);
  tf.ExtendGraph(created.get(), library.graph_data(graph), library.graph_size(graph), status);
  Check(status);
  session = std::move(created);
  return session;
}

Fallback::Tensors Fallback::RunBody(TF_DeprecatedSession* session, const LaunchInputs& inputs,
                                    TF_Status* status) {
  Tensors borrowed;
  std::vector<TF_Tensor*> values(layout_.inputs.size());
  for (size_t i = 0; i < values.size(); ++i) {
    values[i] = inputs.value(i);
    if (values[i] == nullptr) values[i] = borrowed.emplace_back(Borrow(inputs.buffers()[i])).get();
  }
  Tensors results =
      RunSession(session, arguments_.data(), std::move(values), results_, "frit/body", status);
  Detach(inputs, results);
  return results;
}

void Fallback::WriteBack(TF_DeprecatedSession* session, const LaunchInputs& inputs) {
  const Owned<TF_Status> status(tf.NewStatus());
  Tensors finals = RunSession(session, nullptr, {}, finals_, "frit/finish", status.get());
  Detach(inputs, finals);
  for (size_t i = 0; i < finals.size(); ++i) {
    const FritBuffer& variable = inputs.buffers()[layout_.written[i]];
    const size_t bytes = BytesOf(variable);
    if (ByteSize(finals[i].get()) != bytes) {
      throw Failure(FRIT_UNIMPLEMENTED, "a launch cannot change the shape of a variable");
    }
    if (bytes > 0) std::memcpy(variable.data, tf.TensorData(finals[i].get()), bytes);
  }
}

void Fallback::Detach(const LaunchInputs& inputs, Tensors& tensors) const {
  for (Owned<TF_Tensor>& tensor : tensors) {
    const auto address = reinterpret_cast<uintptr_t>(tf.TensorData(tensor.get()));
    const auto holds_it = [&](int input) {
      const FritBuffer& variable = inputs.buffers()[input];
      const auto start = reinterpret_cast<uintptr_t>(variable.data);
      return address >= start && address - start < BytesOf(variable);
    };
    if (std::ranges::any_of(layout_.variables, holds_it) && ByteSize(tensor.get()) > 0) {
      tensor = Clone(tensor.get());
    }
  }
}

}  // namespace frit::plugin
