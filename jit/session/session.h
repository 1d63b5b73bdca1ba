#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <shared_mutex>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "jit/placement/launch_devices.h"
#include "jit/session/call.h"
#include "jit/session/call_spec.h"
#include "runtime/formats/model.h"
#include "runtime/resources/resource_manager.h"

namespace frit {

struct SessionOptions {
  Flags flags;
  // Adds the user's own ops. May be empty.
  std::function<absl::Status(OpRegistry&)> add_ops;
  Engine::BackendFactory create_backend;  // May be empty.
};

// A model, its variables and other resources, and the code compiled for it. Thread-safe.
class Session {
 public:
  // Restores the model's variables and runs its initialiser.
  static absl::StatusOr<std::unique_ptr<Session>> Create(Model model,
                                                         const SessionOptions& options);

  const Model& model() const { return model_; }
  const Flags& flags() const { return engine_->flags(); }
  const Stats& stats() const { return engine_->stats(); }
  Engine& engine() const { return *engine_; }
  ProductSurvey& survey() { return engine_->survey(); }
  const KernelEnvironment& environment() const { return environment_; }

  // Equal specs give the same call, which lives as long as the session.
  absl::StatusOr<const Call*> Prepare(const CallSpec& spec);

  // Runs `target` once, uncompiled and uncounted. For restoring, initialising and saving. The run
  // has `grant` beside the session's own.
  absl::Status RunOnce(const NamedTensors& feeds, const std::string& target,
                       const FileGrant& grant = {});

 private:
  Session(Model model, std::shared_ptr<Engine> engine);

  absl::Status SetUp(const SessionOptions& options);
  const Call* FindCall(const CallSpec& spec) const;
  absl::StatusOr<std::unique_ptr<Call>> MakeCall(const CallSpec& spec);
  absl::StatusOr<Subgraph> Extract(const BoundCall& call) const;
  absl::StatusOr<ClusterReport> Cluster(Graph& graph, absl::string_view dump_subject);

  const Model model_;
  const std::shared_ptr<Engine> engine_;
  std::optional<LaunchDevices> devices_;
  ResourceManager resources_;
  OpRegistry registry_;
  KernelEnvironment environment_;

  std::mutex preparing_;  // Apart from `calls_mutex_`, so that lookups never wait for it.
  mutable std::shared_mutex calls_mutex_;
  absl::flat_hash_map<CallSpec, std::unique_ptr<Call>> calls_;
};

}  // namespace frit
