#pragma once

#include <deque>
#include <memory>
#include <mutex>

#include "absl/container/flat_hash_map.h"
#include "jit/embed/embedded_node.h"
#include "jit/engine/launcher.h"

namespace frit {

// What launch nodes with the same attributes have in common. Thread-safe.
class SharedCluster {
 public:
  static absl::StatusOr<std::shared_ptr<SharedCluster>> Create(std::shared_ptr<Engine> engine,
                                                               Node node);

  // An executable keeps what it prepared from one set of weights, so nodes that take weights each
  // get their own, and share only families.
  std::shared_ptr<Launcher> LauncherForNode();

  const std::shared_ptr<Engine> engine;
  Compiler& compiler;
  const std::string name;  // Of the first node.
  const EmbeddedCluster embedded;

 private:
  SharedCluster(std::shared_ptr<Engine> owner, Compiler& chosen, std::string node_name,
                EmbeddedCluster decoded);
  std::shared_ptr<Launcher> NewLauncher();

  const std::shared_ptr<Families> families_ = std::make_shared<Families>();
  std::shared_ptr<Launcher> common_;  // Null if it takes weights.
};

// The clusters of one engine. Every iterator over a dataset, retrace and session makes its launch
// nodes anew, often just after the last ones have gone, so small clusters stay a while.
// Thread-safe.
class SharedClusters {
 public:
  explicit SharedClusters(std::shared_ptr<Engine> engine) : engine_(std::move(engine)) {}

  // Takes a binary NodeDef.
  absl::StatusOr<std::shared_ptr<SharedCluster>> For(absl::string_view node_def);

 private:
  using Digest = std::pair<uint64_t, uint64_t>;
  struct Kept {
    std::shared_ptr<SharedCluster> cluster;
    size_t bytes;
  };

  const std::shared_ptr<Engine> engine_;
  std::mutex mutex_;
  absl::flat_hash_map<Digest, std::weak_ptr<SharedCluster>> alive_;
  std::deque<Kept> recent_;  // The oldest first.
  size_t recent_bytes_ = 0;
};

}  // namespace frit
