#include <unistd.h>

#include <filesystem>

#include "runtime/base/status.h"
#include "runtime/checkpoints/bundle.h"
#include "runtime/checkpoints/checkpoint.h"
#include "runtime/files/bytes.h"
#include "runtime/files/crc32c.h"
#include "runtime/files/file_io.h"
#include "runtime/formats/tensor_proto.h"

namespace frit {
namespace {

void SetType(DType dtype, const Shape& shape, wire::BundleEntry& entry) {
  entry.set_dtype(EncodeDType(dtype));
  EncodeShape({shape}, *entry.mutable_shape());
}

// Entries that list slices of one tensor combine. Any other repeated key is an error.
absl::Status AddEntry(const std::string& key, const wire::BundleEntry& entry, BundleIndex& index) {
  const auto [position, is_new] = index.entries.emplace(key, entry);
  if (is_new) return absl::OkStatus();
  wire::BundleEntry& earlier = position->second;
  if (earlier.slices().empty() || entry.slices().empty() || earlier.dtype() != entry.dtype() ||
      DecodeShape(earlier.shape()) != DecodeShape(entry.shape())) {
    return InvalidArgument("it is saved twice");
  }
  earlier.mutable_slices()->MergeFrom(entry.slices());
  return absl::OkStatus();
}

wire::BundleEntry ListingOf(DType dtype, const TensorSlice& slice) {
  wire::BundleEntry listing;
  SetType(dtype, slice.full_shape, listing);
  wire::BundleEntry::Slice& encoded = *listing.add_slices();
  for (size_t axis = 0; axis < slice.starts.size(); ++axis) {
    auto& extent = *encoded.add_extent();
    extent.set_start(slice.starts[axis]);
    if (slice.lengths[axis] != TensorSlice::kWholeAxis) extent.set_length(slice.lengths[axis]);
  }
  return listing;
}

std::string EncodeStrings(std::span<const std::string> strings, uint32_t& checksum) {
  std::string bytes;
  std::vector<uint64_t> lengths;
  for (const std::string& text : strings) AppendVarint(bytes, lengths.emplace_back(text.size()));
  const size_t end_of_lengths = bytes.size();
  checksum = ChecksumOfLengths(lengths);
  AppendFixed(bytes, MaskCrc(checksum));
  for (const std::string& text : strings) bytes += text;
  checksum = Crc32c(absl::string_view(bytes).substr(end_of_lengths), checksum);
  return bytes;
}

class ShardWriter {
 public:
  explicit ShardWriter(AtomicFile& file) : file_(file) {}

  absl::Status Add(const CheckpointEntry& entry) {
    const DType dtype = entry.value.dtype();
    if (entry.key.empty()) return InvalidArgument("it needs a name");
    if (!IsPlain(dtype) && dtype != DType::kString) {
      return Unimplemented("Frit cannot save the type ", DTypeName(dtype));
    }
    if (!entry.slice) return Store(entry.key, entry.value);
    const TensorSlice& slice = *entry.slice;
    if (!slice.IsInBounds() || slice.shape() != entry.value.shape()) {
      return InvalidArgument("its slice does not have its shape, ",
                             DimsToString(entry.value.shape()));
    }
    if (slice.shape() == slice.full_shape) return Store(entry.key, entry.value);
    FRIT_RETURN_IF_ERROR(AddEntry(entry.key, ListingOf(dtype, slice), index_));
    return Store(SliceKey(entry.key, slice), entry.value);
  }

  const BundleIndex& index() const { return index_; }

 private:
  absl::Status Store(const std::string& key, const Tensor& tensor) {
    uint32_t checksum = 0;
    std::string strings;
    absl::string_view bytes;
    if (tensor.dtype() == DType::kString) {
      bytes = strings = EncodeStrings(tensor.elements<std::string>(), checksum);
    } else {
      checksum = Crc32c(bytes = RawBytes(tensor));
    }
    wire::BundleEntry entry;
    SetType(tensor.dtype(), tensor.shape(), entry);
    entry.set_offset(std::exchange(size_, size_ + std::ssize(bytes)));
    entry.set_size(std::ssize(bytes));
    entry.set_crc32c(MaskCrc(checksum));
    FRIT_RETURN_IF_ERROR(AddEntry(key, entry, index_));
    return file_.Append(bytes);
  }

  AtomicFile& file_;
  int64_t size_ = 0;
  BundleIndex index_;
};

absl::Status CreateParentDirectory(const std::string& prefix) {
  const std::filesystem::path parent = std::filesystem::path(prefix).parent_path();
  std::error_code error;
  if (!parent.empty()) std::filesystem::create_directories(parent, error);
  if (!error) return absl::OkStatus();
  return absl::ErrnoToStatus(error.value(), absl::StrCat("cannot create '", parent.string(), "'"));
}

// Makes `index` and the finished files `shards` the checkpoint `prefix`. Replacing the index is
// the one step that commits, so the old shards must outlive it. Their names hold their count, and
// the new ones avoid them by adding an empty shard if the counts are equal.
absl::Status Publish(const std::string& prefix, BundleIndex index,
                     const std::vector<std::string>& shards) {
  const absl::StatusOr<BundleIndex> old = ReadBundleIndex(prefix);
  const int old_count = old.ok() ? old->header.num_shards() : 0;
  int count = static_cast<int>(shards.size());
  if (count == old_count) {
    FRIT_RETURN_IF_ERROR(WriteFileAtomically(ShardPath(prefix, count, count + 1), ""));
    ++count;
  }
  for (int i = 0; i < std::ssize(shards); ++i) {
    FRIT_RETURN_IF_ERROR(RenameDurably(shards[i], ShardPath(prefix, i, count)));
  }
  index.header.set_num_shards(count);
  FRIT_RETURN_IF_ERROR(WriteBundleIndex(prefix, index));
  for (int i = 0; i < old_count && unlink(ShardPath(prefix, i, old_count).c_str()) == 0;) ++i;
  return absl::OkStatus();
}

}  // namespace

absl::Status WriteCheckpoint(const std::string& prefix,
                             const std::vector<CheckpointEntry>& entries) {
  FRIT_RETURN_IF_ERROR(CreateParentDirectory(prefix));
  const std::string staged = TemporaryName(prefix + ".staged-");
  FRIT_ASSIGN_OR_RETURN(AtomicFile file, AtomicFile::Create(staged));
  ShardWriter writer(file);
  for (const CheckpointEntry& entry : entries) {
    FRIT_RETURN_IF_ERROR(
        Annotate(writer.Add(entry), "cannot save '", entry.key, "' to '", prefix, "'"));
  }
  FRIT_RETURN_IF_ERROR(file.Commit());
  absl::Status published = Publish(prefix, writer.index(), {staged});
  if (!published.ok()) unlink(staged.c_str());
  return published;
}

absl::Status MergeCheckpoints(const std::vector<std::string>& sources, const std::string& prefix) {
  BundleIndex merged;
  std::vector<std::string> shards;
  for (const std::string& source : sources) {
    if (source == prefix) return InvalidArgument("cannot merge '", prefix, "' into itself");
    FRIT_ASSIGN_OR_RETURN(BundleIndex index, ReadBundleIndex(source));
    if (index.header.big_endian())
      return Unimplemented("cannot merge the big-endian '", source, "'");
    for (auto& [key, entry] : index.entries) {
      entry.set_shard_id(entry.shard_id() + static_cast<int>(shards.size()));
      FRIT_RETURN_IF_ERROR(
          Annotate(AddEntry(key, entry, merged), "cannot merge '", key, "' of '", source, "'"));
    }
    for (int i = 0; i < index.header.num_shards(); ++i) {
      shards.push_back(ShardPath(source, i, index.header.num_shards()));
      if (!FileExists(shards.back())) return FileError("open", shards.back());
    }
  }
  FRIT_RETURN_IF_ERROR(CreateParentDirectory(prefix));
  FRIT_RETURN_IF_ERROR(Publish(prefix, std::move(merged), shards));
  for (const std::string& source : sources) unlink(IndexPath(source).c_str());
  return absl::OkStatus();
}

}  // namespace frit
