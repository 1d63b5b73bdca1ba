#include "jit/tensorflow/fallback.h"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <new>
#include <string>
#include <unordered_map>
#include <utility>

#include "jit/api/failure.h"
#include "jit/tensorflow/library.h"

namespace frit::plugin {
namespace {

constexpr int kRestsBeforeFreeing = 1000;

// TensorFlow never writes to memory that it does not own.
Owned<TF_Tensor> Borrow(const FritBuffer& buffer) {
  return Owned<TF_Tensor>(tf.NewTensor(
      buffer.dtype, buffer.shape, buffer.rank, buffer.data, BytesOf(buffer),
      [](void* /*data*/, size_t /*length*/, void* /*argument*/) {}, nullptr));
}

Owned<TF_Tensor> Clone(const TF_Tensor* tensor) {
  const std::vector<int64_t> shape = ShapeOf(tensor);
  Owned<TF_Tensor> copy(tf.AllocateTensor(tf.TensorType(tensor), shape.data(),
                                          static_cast<int>(shape.size()), ByteSize(tensor)));
  if (copy == nullptr || tf.TensorData(copy.get()) == nullptr) throw std::bad_alloc();
  std::memcpy(tf.TensorData(copy.get()), tf.TensorData(tensor), ByteSize(tensor));
  return copy;
}

Tensors RunSession(TF_DeprecatedSession* session, std::vector<const char*> feeds,
                   std::vector<TF_Tensor*> values, std::span<const char*> fetches,
                   const char* target) {
  const Owned<TF_Status> status(tf.NewStatus());
  std::vector<TF_Tensor*> fetched(fetches.size());
  tf.Run(session, nullptr, feeds.data(), values.data(), static_cast<int>(values.size()),
         fetches.data(), fetched.data(), static_cast<int>(fetched.size()), &target, 1, nullptr,
         status.get());
  Tensors owned(fetched.begin(), fetched.end());
  Check(status.get());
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

Tensors Fallback::Run(const LaunchInputs& inputs, Stop* stop) {
  const Key key = KeyFor(inputs);
  Session session;
  {
    const std::scoped_lock lock(sessions_mutex_);
    rests_left_ = kRestsBeforeFreeing;
    auto found = sessions_.find(key);
    if (found == sessions_.end()) found = sessions_.emplace(key, NewSession(inputs));
    session = found->second;
    if (stop != nullptr) sessions_.erase(found);
  }
  if (stop != nullptr) stop->Watch(session);

  std::unique_lock writing(writing_, std::defer_lock);
  if (!layout_.written.empty()) writing.lock();
  Tensors results;
  auto failure = Attempt([&] { results = RunBody(session.get(), inputs); });
  if (writing) {
    const auto second_failure = Attempt([&] { WriteBack(session.get(), inputs); });
    if (!failure) failure = second_failure;
  }

  if (stop != nullptr && !stop->Watch(nullptr)) {
    const std::scoped_lock lock(sessions_mutex_);
    sessions_.emplace(key, std::move(session));
  }
  if (failure) throw Failure(*failure);
  return results;
}

void Fallback::Rest() {
  if (rests_left_.load(std::memory_order_relaxed) <= 0) return;
  if (--rests_left_ != 0) return;
  const std::scoped_lock lock(sessions_mutex_);
  sessions_.clear();
}

Fallback::Key Fallback::KeyFor(const LaunchInputs& inputs) const {
  std::unordered_map<const void*, int> first_at;
  Key key;
  key.reserve(layout_.guarded.size());
  for (const int i : layout_.guarded) {
    const FritBuffer& buffer = inputs.buffers()[i];
    if (inputs.IsMissing(i)) {
      key.push_back(-1);
    } else if (layout_.inputs[i].kind != FRIT_INPUT_VARIABLE || BytesOf(buffer) == 0) {
      key.push_back(i);
    } else {
      key.push_back(first_at.try_emplace(buffer.data, i).first->second);
    }
  }
  return key;
}

Fallback::Session Fallback::NewSession(const LaunchInputs& inputs) const {
  const std::span<const FritBuffer> buffers = inputs.buffers();
  const Owned<TF_Status> owned_status(tf.NewStatus());
  TF_Status* status = owned_status.get();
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
  return created;
}

Tensors Fallback::RunBody(TF_DeprecatedSession* session, const LaunchInputs& inputs) {
  Tensors borrowed;
  std::vector<const char*> feeds;
  std::vector<TF_Tensor*> values;
  for (size_t i = 0; i < layout_.inputs.size(); ++i) {
    if (inputs.IsMissing(i)) continue;
    feeds.push_back(arguments_.data()[i]);
    TF_Tensor* value = inputs.value(i);
    values.push_back(value != nullptr ? value
                                      : borrowed.emplace_back(Borrow(inputs.buffers()[i])).get());
  }
  Tensors results = RunSession(session, std::move(feeds), std::move(values),
                               {results_.data(), results_.size()}, "frit/body");
  Detach(inputs, results);
  return results;
}

void Fallback::WriteBack(TF_DeprecatedSession* session, const LaunchInputs& inputs) {
  std::vector<const char*> fetches;
  std::vector<const FritBuffer*> variables;
  for (size_t i = 0; i < layout_.written.size(); ++i) {
    if (inputs.IsMissing(layout_.written[i])) continue;
    fetches.push_back(finals_.data()[i]);
    variables.push_back(&inputs.buffers()[layout_.written[i]]);
  }
  Tensors finals = RunSession(session, {}, {}, fetches, "frit/finish");
  Detach(inputs, finals);
  for (size_t i = 0; i < finals.size(); ++i) {
    const size_t bytes = BytesOf(*variables[i]);
    if (ByteSize(finals[i].get()) != bytes) {
      throw Failure(FRIT_UNIMPLEMENTED, "a launch cannot change the shape of a variable");
    }
    if (bytes > 0) std::memcpy(variables[i]->data, tf.TensorData(finals[i].get()), bytes);
  }
}

void Fallback::Detach(const LaunchInputs& inputs, Tensors& tensors) const {
  for (Owned<TF_Tensor>& tensor : tensors) {
    const auto address = reinterpret_cast<uintptr_t>(tf.TensorData(tensor.get()));
    const auto holds_it = [&](int input) {
      const FritBuffer& variable = inputs.buffers()[input];
      const auto start = reinterpret_cast<uintptr_t>(variable.data);
      return !inputs.IsMissing(input) && address >= start && address - start < BytesOf(variable);
    };
    if (std::ranges::any_of(layout_.variables, holds_it) && ByteSize(tensor.get()) > 0) {
      tensor = Clone(tensor.get());
    }
  }
}

}  // namespace frit::plugin
