#include "runtime/checkpoints/bundle.h"

#include "absl/strings/escaping.h"
#include "absl/strings/str_format.h"
#include "runtime/base/status.h"
#include "runtime/checkpoints/sorted_table.h"
#include "runtime/files/bytes.h"
#include "runtime/files/crc32c.h"
#include "runtime/files/file_io.h"
#include "runtime/files/file_kind.h"

namespace frit {
namespace {

constexpr int kBundleVersion = 1;

absl::StatusOr<BundleIndex> DecodeIndex(absl::string_view bytes) {
  FRIT_ASSIGN_OR_RETURN(const SortedTable table, DecodeSortedTable(bytes));
  BundleIndex index;
  if (!table.contains("") || !index.header.ParseFromString(table.at(""))) {
    return DataLoss("it has no valid header");
  }
  if (index.header.version().min_consumer() > kBundleVersion) {
    return Unimplemented("it needs a reader of version ", index.header.version().min_consumer());
  }
  for (const auto& [key, value] : table) {
    if (key.empty()) continue;
    wire::BundleEntry& entry = index.entries[key];
    if (!entry.ParseFromString(value) || entry.shard_id() < 0 ||
        entry.shard_id() >= index.header.num_shards()) {
      return DataLoss("the entry '", absl::CEscape(key), "' is damaged");
    }
  }
  return index;
}

}  // namespace

std::string IndexPath(const std::string& prefix) { return prefix + ".index"; }

std::string ShardPath(const std::string& prefix, int shard, int shard_count) {
  return absl::StrFormat("%s.data-%05d-of-%05d", prefix, shard, shard_count);
}

absl::StatusOr<BundleIndex> ReadBundleIndex(const std::string& prefix) {
  FRIT_ASSIGN_OR_RETURN(const std::string bytes, ReadRegularFile(IndexPath(prefix)));
  absl::StatusOr<BundleIndex> index = DecodeIndex(bytes);
  if (index.ok()) return index;
  return ExplainWrongKind(
      Annotate(index.status(), "cannot read the checkpoint index '", IndexPath(prefix), "'"),
      IndexPath(prefix), bytes);
}

absl::Status WriteBundleIndex(const std::string& prefix, const BundleIndex& index) {
  wire::BundleHeader header = index.header;
  header.mutable_version()->set_producer(kBundleVersion);
  SortedTable table = {{"", header.SerializeAsString()}};
  for (const auto& [key, entry] : index.entries) table[key] = entry.SerializeAsString();
  return WriteFileAtomically(IndexPath(prefix), EncodeSortedTable(table));
}

uint32_t ChecksumOfLengths(std::span<const uint64_t> lengths) {
  std::string bytes;
  for (const uint64_t length : lengths) {
    length <= UINT32_MAX ? AppendFixed<uint32_t>(bytes, length) : AppendFixed(bytes, length);
  }
  return Crc32c(bytes);
}

}  // namespace frit
