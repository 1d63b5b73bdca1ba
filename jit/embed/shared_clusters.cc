#include "jit/embed/shared_clusters.h"

#include <xxhash.h>

#include "jit/launch/cluster_adapter.h"
#include "runtime/base/status.h"
#include "runtime/base/wire_fields.h"
#include "runtime/formats/node_def.h"

namespace frit {
namespace {

constexpr size_t kMaxRecentClusters = 128;
constexpr size_t kMaxRecentBytes = size_t{8} << 20;

// Of a well-formed NodeDef's attributes, which may come in any order.
std::pair<uint64_t, uint64_t> DigestOfAttributes(absl::string_view node_def) {
  constexpr uint32_t kAttrField = 5;
  std::pair<uint64_t, uint64_t> sum;
  for (const std::string_view attr :
       wire::ReadAll({node_def.data(), node_def.size()}, kAttrField)) {
    const XXH128_hash_t digest = XXH3_128bits(attr.data(), attr.size());
    sum = {sum.first + digest.low64, sum.second + digest.high64};
  }
  return sum;
}

}  // namespace

absl::StatusOr<std::shared_ptr<SharedCluster>> SharedCluster::Create(std::shared_ptr<Engine> engine,
                                                                     Node node) {
  const std::string name = node.name;
  const std::string description = node.Describe();
  absl::StatusOr<EmbeddedCluster> embedded = DecodeEmbeddedLaunch(std::move(node), EmbeddedOps());
  if (!embedded.ok()) return Annotate(embedded.status(), description);
  FRIT_ASSIGN_OR_RETURN(Compiler* const compiler, engine->compiler());
  return std::shared_ptr<SharedCluster>(
      new SharedCluster(std::move(engine), *compiler, name, *std::move(embedded)));
}

SharedCluster::SharedCluster(std::shared_ptr<Engine> owner, Compiler& chosen, std::string node_name,
                             EmbeddedCluster decoded)
    : engine(std::move(owner)),
      compiler(chosen),
      name(std::move(node_name)),
      embedded(std::move(decoded)) {
  if (std::ranges::count(embedded.inputs, EmbeddedInput::Kind::kWeight, &EmbeddedInput::kind) ==
      0) {
    common_ = NewLauncher();
  }
}

std::shared_ptr<Launcher> SharedCluster::NewLauncher() {
  return std::make_shared<Launcher>(*engine, compiler, FrontEndOf(name, embedded.cluster),
                                    families_);
}

std::shared_ptr<Launcher> SharedCluster::LauncherForNode() {
  return common_ != nullptr ? common_ : NewLauncher();
}

absl::StatusOr<std::shared_ptr<SharedCluster>> SharedClusters::For(absl::string_view node_def) {
  FRIT_ASSIGN_OR_RETURN(Node node, ParseNodeDef(node_def));
  if (node.op != kLaunchOp)
    return SharedCluster::Create(engine_, std::move(node));  // Which says so.
  const Digest digest = DigestOfAttributes(node_def);
  std::vector<Kept> dropped;  // Freed after the lock is released.
  const std::scoped_lock lock(mutex_);
  std::shared_ptr<SharedCluster> cluster = alive_[digest].lock();
  if (cluster == nullptr) {
    absl::erase_if(alive_, [](const auto& entry) { return entry.second.expired(); });
    FRIT_ASSIGN_OR_RETURN(cluster, SharedCluster::Create(engine_, std::move(node)));
    alive_[digest] = cluster;
  }
  if (node_def.size() > kMaxRecentBytes) return cluster;

  if (const auto kept = std::ranges::find(recent_, cluster, &Kept::cluster);
      kept != recent_.end()) {
    recent_bytes_ -= kept->bytes;
    recent_.erase(kept);
  }
  recent_.push_back({cluster, node_def.size()});
  recent_bytes_ += node_def.size();
  while (recent_.size() > kMaxRecentClusters || recent_bytes_ > kMaxRecentBytes) {
    recent_bytes_ -= recent_.front().bytes;
    dropped.push_back(std::move(recent_.front()));
    recent_.pop_front();
  }
  return cluster;
}

}  // namespace frit
