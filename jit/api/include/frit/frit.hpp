// Frit's C++ API: a header over the C API in <frit/frit.h>, which gives the details.
//
//   frit::Session session("saved_model");
//   frit::Tensors outputs = session.Run({{"x", frit::Tensor::Of<float>({3}, {1, 2, 3})}});
//   for (float y : outputs.at("y").values<float>()) std::cout << y << '\n';
//
// Failures throw frit::Error. Any number of threads may use a Session or a Call at once.
#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "frit/frit.h"
#include "frit/host_op.hpp"
#include "frit/tensor.hpp"

namespace frit {
inline namespace v1 {

// Counters by name: "launches", "compile_ms".
using Stats = std::map<std::string, double, std::less<>>;

struct SessionOptions {
  std::vector<std::string> flags = {};  // Such as "--threads=4". They override FRIT_FLAGS.
  std::vector<std::string> tags = {};   // Which graph of a SavedModel; by default "serve".
  std::vector<HostOp> host_ops = {};
};

// Feeds and fetches are keys of the signature, or tensor names.
struct CallSpec {
  std::string signature = {};  // By default "serving_default".
  std::vector<std::string> feeds = {};
  std::vector<std::string> fetches = {};  // With no targets either, the signature's outputs.
  std::vector<std::string> targets = {};  // Nodes to run for their effects.
};

// Stops the runs that are given it, from any thread. Copies stand for the same one.
class Cancellation {
 public:
  Cancellation()
      : handle_(detail::Make<FritCancellation>(frit_cancellation_create), frit_cancellation_free) {}
  void Cancel() const { frit_cancellation_cancel(handle()); }
  // A new one, which also fires when this one does.
  Cancellation Child() const {
    return Cancellation(
        {detail::Make<FritCancellation>(frit_cancellation_create_child, handle()),
         [parent = handle_](FritCancellation* child) { frit_cancellation_free(child); }});
  }
  FritCancellation* handle() const { return handle_.get(); }

 private:
  explicit Cancellation(std::shared_ptr<FritCancellation> handle) : handle_(std::move(handle)) {}

  std::shared_ptr<FritCancellation> handle_;
};

struct RunOptions {
  std::chrono::duration<double> timeout = {};  // Zero for none.
  std::optional<Cancellation> cancellation = {};
  // Called after each launch or host op, and each kernel, on the thread that ran it. They must not
  // throw.
  std::function<void(const char* node, const char* op, double seconds)> on_node = {};
  std::function<void(const char* launch, const char* kernel, double seconds)> on_kernel = {};
  // See <frit/inspect.hpp>.
  FritProfile* profile = nullptr;
  FritChecker* checker = nullptr;
};

struct TensorInfo {
  std::string key;
  std::string tensor;
  DType dtype = DType::kUnknown;
  std::optional<Shape> shape;  // Absent if the rank is unknown; -1 for an unknown extent.
};

struct Signature {
  std::vector<TensorInfo> inputs;
  std::vector<TensorInfo> outputs;
};

// Nodes that are compiled together, and run as one.
struct ClusterInfo {
  std::string name;
  std::vector<std::string> nodes;
  size_t constants = 0, arguments = 0, variables = 0, results = 0;
};

// Why a node stayed out of every cluster.
struct Refusal {
  std::string node, op, reason;
};

namespace detail {

inline FritRunOptions ToC(const RunOptions& options) {
  FritRunOptions c = {
      sizeof(c), options.timeout.count(),           nullptr,         nullptr,
      nullptr,   const_cast<RunOptions*>(&options), options.profile, options.checker};
  if (options.cancellation) c.cancellation = options.cancellation->handle();
  if (options.on_node) {
    c.on_node = [](void* self, const char* node, const char* op, double seconds) noexcept {
      static_cast<const RunOptions*>(self)->on_node(node, op, seconds);
    };
  }
  if (options.on_kernel) {
    c.on_kernel = [](void* self, const char* launch, const char* kernel, double seconds) noexcept {
      static_cast<const RunOptions*>(self)->on_kernel(launch, kernel, seconds);
    };
  }
  return c;
}

// These hold what a C struct points to, so they cannot be copied.
class CallSpecView {
 public:
  explicit CallSpecView(const CallSpec& spec)
      : feeds_(spec.feeds), fetches_(spec.fetches), targets_(spec.targets) {
    c_ = {sizeof(c_),      spec.signature.c_str(), feeds_.data(),   feeds_.size(),
          fetches_.data(), fetches_.size(),        targets_.data(), targets_.size()};
  }
  CallSpecView(const CallSpecView&) = delete;
  const FritCallSpec* get() const { return &c_; }

 private:
  CStrings feeds_, fetches_, targets_;
  FritCallSpec c_{};
};

class SessionOptionsView {
 public:
  explicit SessionOptionsView(const SessionOptions& options)
      : flags_(options.flags), tags_(options.tags) {
    for (const HostOp& op : options.host_ops) {
      op_views_.push_back(std::make_unique<HostOpView>(op));
      ops_.push_back(op_views_.back()->get());
    }
    c_ = {sizeof(c_),   flags_.data(), flags_.size(), tags_.data(),
          tags_.size(), ops_.data(),   ops_.size()};
  }
  const FritSessionOptions* get() const { return &c_; }

 private:
  CStrings flags_, tags_;
  std::vector<std::unique_ptr<HostOpView>> op_views_;
  std::vector<const FritHostOp*> ops_;
  FritSessionOptions c_{};
};

inline TensorInfo FromC(const FritTensorInfo& info) {
  TensorInfo copy{info.key, info.tensor, static_cast<DType>(info.dtype), {}};
  if (info.rank >= 0) copy.shape.emplace(info.shape, info.shape + info.rank);
  return copy;
}

inline Stats StatsOf(const FritSession* session) {
  Stats stats;
  for (size_t i = 0; i < frit_counter_count(); ++i) {
    stats[frit_counter_name(i)] = frit_counter_value(session, i);
  }
  return stats;
}

}  // namespace detail

// One way of running a session, with the names already looked up. It keeps the session alive.
class Call {
 public:
  // What each of the spec's feeds must be.
  std::vector<TensorInfo> inputs() const {
    std::vector<TensorInfo> all(frit_call_input_count(handle()));
    for (size_t i = 0; i < all.size(); ++i) {
      all[i] = detail::FromC(detail::Query<FritTensorInfo>(frit_call_input, handle(), i));
    }
    return all;
  }
  std::vector<std::string> output_names() const {
    std::vector<std::string> names;
    while (const char* name = frit_call_output_name(handle(), names.size())) {
      names.emplace_back(name);
    }
    return names;
  }

  // Takes a tensor for each of the spec's feeds, in order.
  std::vector<Tensor> Run(const std::vector<Tensor>& inputs, const RunOptions& options = {}) const {
    std::vector<const FritTensor*> feeds(inputs.size());
    for (size_t i = 0; i < inputs.size(); ++i) feeds[i] = inputs[i].handle();
    std::vector<FritTensor*> results(frit_call_output_count(handle()));
    std::vector<Tensor> outputs(results.size());
    const FritRunOptions run = detail::ToC(options);
    detail::Check(
        frit_call_run(handle(), &run, feeds.data(), feeds.size(), results.data(), results.size()));
    for (size_t i = 0; i < results.size(); ++i) outputs[i] = Tensor::Adopt(results[i]);
    return outputs;
  }

  std::vector<ClusterInfo> clusters() const {
    std::vector<ClusterInfo> all(frit_call_cluster_count(handle()));
    for (size_t i = 0; i < all.size(); ++i) {
      const auto c = detail::Query<FritClusterInfo>(frit_call_cluster, handle(), i);
      all[i] = {c.name, {}, c.constant_count, c.argument_count, c.variable_count, c.result_count};
      for (size_t node = 0; node < c.node_count; ++node) {
        all[i].nodes.emplace_back(frit_call_cluster_node(handle(), i, node));
      }
    }
    return all;
  }
  std::vector<Refusal> refusals() const {
    std::vector<Refusal> all(frit_call_refusal_count(handle()));
    for (size_t i = 0; i < all.size(); ++i) {
      const auto c = detail::Query<FritRefusalInfo>(frit_call_refusal, handle(), i);
      all[i] = {c.node, c.op, c.reason};
    }
    return all;
  }

  const FritCall* handle() const { return handle_.get(); }

 private:
  friend class Session;
  Call(FritCall* handle, std::shared_ptr<const SessionOptions> options)
      : options_(std::move(options)), handle_(handle, frit_call_free) {}

  std::shared_ptr<const SessionOptions> options_;  // Holds the host ops.
  std::shared_ptr<FritCall> handle_;
};

// A model, its variables, and the code compiled for it. Copies stand for the same session.
class Session {
 public:
  // `path` is a SavedModel directory, or a GraphDef in binary or text.
  explicit Session(const std::string& path, SessionOptions options = {})
      : options_(std::make_shared<const SessionOptions>(std::move(options))),
        handle_(detail::Make<FritSession>(frit_session_open, path.c_str(),
                                          detail::SessionOptionsView(*options_).get()),
                frit_session_free) {}

  Call Prepare(const CallSpec& spec) const {
    return {
        detail::Make<FritCall>(frit_session_prepare, handle(), detail::CallSpecView(spec).get()),
        options_};
  }

  // Prepares and runs. The spec's feeds are replaced by the names of `inputs`.
  Tensors Run(const Tensors& inputs, CallSpec spec = {}, const RunOptions& options = {}) const {
    std::vector<Tensor> values;
    spec.feeds.clear();
    for (const auto& [name, value] : inputs) {
      spec.feeds.push_back(name);
      values.push_back(value);
    }
    const Call call = Prepare(spec);
    std::vector<Tensor> results = call.Run(values, options);
    Tensors outputs;
    for (size_t i = 0; i < results.size(); ++i) {
      outputs.emplace(frit_call_output_name(call.handle(), i), std::move(results[i]));
    }
    return outputs;
  }

  std::map<std::string, Signature> signatures() const {
    std::map<std::string, Signature> all;
    for (size_t i = 0; i < frit_session_signature_count(handle()); ++i) {
      const auto info = detail::Query<FritSignatureInfo>(frit_session_signature, handle(), i);
      all[info.key] = {Describe(info.input_count, frit_session_signature_input, i),
                       Describe(info.output_count, frit_session_signature_output, i)};
    }
    return all;
  }

  std::vector<TensorInfo> variables() const {
    return Describe(frit_session_variable_count(handle()), frit_session_variable);
  }
  Tensor GetVariable(const std::string& name) const {
    return Tensor::Adopt(
        detail::Make<FritTensor>(frit_session_get_variable, handle(), name.c_str()));
  }
  void SetVariable(const std::string& name, const Tensor& value) const {
    detail::Check(frit_session_set_variable(handle(), name.c_str(), value.handle()));
  }
  // The variables, as a checkpoint that TensorFlow reads too.
  void Save(const std::string& prefix) const {
    detail::Check(frit_session_save(handle(), prefix.c_str()));
  }
  void Restore(const std::string& prefix) const {
    detail::Check(frit_session_restore(handle(), prefix.c_str()));
  }

  Stats stats() const { return detail::StatsOf(handle()); }
  FritSession* handle() const { return handle_.get(); }

 private:
  template <typename Function, typename... Indices>
  std::vector<TensorInfo> Describe(size_t count, Function describe, Indices... outer) const {
    std::vector<TensorInfo> all(count);
    for (size_t i = 0; i < count; ++i) {
      all[i] = detail::FromC(detail::Query<FritTensorInfo>(describe, handle(), outer..., i));
    }
    return all;
  }

  std::shared_ptr<const SessionOptions> options_;
  std::shared_ptr<FritSession> handle_;
};

// Writes the model as a GraphDef in which each cluster is a launch node.
inline void Rewrite(const std::string& path, const std::string& output_path,
                    const CallSpec& spec = {}, const SessionOptions& options = {}) {
  detail::Check(frit_rewrite(path.c_str(), detail::SessionOptionsView(options).get(),
                             detail::CallSpecView(spec).get(), output_path.c_str()));
}

// Summed over all sessions, past and present.
inline Stats ProcessStats() { return detail::StatsOf(nullptr); }

}  // namespace v1
}  // namespace frit
