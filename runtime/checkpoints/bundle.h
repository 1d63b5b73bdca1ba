#pragma once

#include <map>
#include <span>
#include <string>

#include "absl/status/statusor.h"
#include "runtime/formats/frit_wire.pb.h"

namespace frit {

// What reading and writing checkpoints have in common.

struct BundleIndex {
  wire::BundleHeader header;
  std::map<std::string, wire::BundleEntry> entries;
};

std::string IndexPath(const std::string& prefix);
std::string ShardPath(const std::string& prefix, int shard, int shard_count);

absl::StatusOr<BundleIndex> ReadBundleIndex(const std::string& prefix);
absl::Status WriteBundleIndex(const std::string& prefix, const BundleIndex& index);

// A tensor of strings is stored as their lengths, the masked form of this checksum, then their
// bytes. The entry's own checksum continues from it.
uint32_t ChecksumOfLengths(std::span<const uint64_t> lengths);

}  // namespace frit
