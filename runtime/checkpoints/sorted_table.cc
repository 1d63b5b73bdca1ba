#include "runtime/checkpoints/sorted_table.h"

#include <snappy.h>

#include <vector>

#include "absl/functional/function_ref.h"
#include "runtime/base/limits.h"
#include "runtime/base/status.h"
#include "runtime/files/bytes.h"
#include "runtime/files/crc32c.h"

namespace frit {
namespace {

constexpr uint64_t kMagic = 0xdb4775248b80fb57;
constexpr size_t kFooterBytes = 48;
constexpr size_t kBlockBytes = 1 << 18;
constexpr char kRawBlock = 0;
constexpr char kSnappyBlock = 1;

absl::Status Damaged() { return DataLoss("its structure is damaged"); }

absl::StatusOr<std::string> Uncompress(absl::string_view stored) {
  std::string block;
  // Validating first keeps a false length from being allocated.
  if (snappy::IsValidCompressedBuffer(stored.data(), stored.size()) &&
      snappy::Uncompress(stored.data(), stored.size(), &block)) {
    return block;
  }
  return Damaged();
}

// Reads the block whose offset and size stand at the front of `handle`. Blocks do not overlap, so
// it must start at `end_of_previous` or later.
absl::StatusOr<std::string> ReadBlock(absl::string_view file, absl::string_view handle,
                                      uint64_t& end_of_previous) {
  const std::optional<uint64_t> offset = TakeVarint(handle);
  const std::optional<uint64_t> size = TakeVarint(handle);
  if (!offset || !size || *offset < end_of_previous || *size > file.size()) return Damaged();
  absl::string_view rest = absl::ClippedSubstr(file, *offset);
  const std::optional<absl::string_view> checked = TakeBytes(rest, *size + 1);
  const std::optional<uint32_t> checksum = TakeFixed<uint32_t>(rest);
  if (!checked || !checksum) return Damaged();
  if (*checksum != MaskCrc(Crc32c(*checked))) return DataLoss("a block fails its checksum");
  end_of_previous = *offset + checked->size();
  const absl::string_view stored = checked->substr(0, *size);
  if (checked->back() == kRawBlock) return std::string(stored);
  return checked->back() == kSnappyBlock ? Uncompress(stored) : Damaged();
}

using EntryVisitor =
    absl::FunctionRef<absl::Status(const std::string& key, absl::string_view value)>;

absl::Status ForEachEntry(absl::string_view block, EntryVisitor visit) {
  // The block ends with offsets for binary search, and their count.
  absl::string_view tail = absl::ClippedSubstr(block, block.size() - sizeof(uint32_t));
  const std::optional<uint32_t> restarts = TakeFixed<uint32_t>(tail);
  if (!restarts || *restarts >= block.size() / sizeof(uint32_t)) return Damaged();
  block.remove_suffix((*restarts + 1) * sizeof(uint32_t));
  std::string key;
  while (!block.empty()) {
    const std::optional<uint64_t> shared = TakeVarint(block);
    const std::optional<uint64_t> suffix_bytes = TakeVarint(block);
    const std::optional<uint64_t> value_bytes = TakeVarint(block);
    if (!shared || !suffix_bytes || !value_bytes || *shared > key.size()) return Damaged();
    const std::optional<absl::string_view> suffix = TakeBytes(block, *suffix_bytes);
    const std::optional<absl::string_view> value = TakeBytes(block, *value_bytes);
    if (!suffix || !value) return Damaged();
    key.resize(*shared);
    absl::StrAppend(&key, *suffix);
    FRIT_RETURN_IF_ERROR(visit(key, *value));
  }
  return absl::OkStatus();
}

// Shares no prefixes, so every entry is a place to start a search.
class BlockBuilder {
 public:
  size_t size() const { return block_.size(); }

  void Add(absl::string_view key, absl::string_view value) {
    restarts_.push_back(block_.size());
    for (const size_t number : {size_t{0}, key.size(), value.size()}) AppendVarint(block_, number);
    absl::StrAppend(&block_, key, value);
  }

  // Returns the block's handle, and starts another.
  std::string FlushTo(std::string& file) {
    if (restarts_.empty()) restarts_.push_back(0);
    for (const uint32_t offset : restarts_) AppendFixed(block_, offset);
    AppendFixed<uint32_t>(block_, restarts_.size());
    std::string handle;
    AppendVarint(handle, file.size());
    AppendVarint(handle, block_.size());
    block_.push_back(kRawBlock);
    file += block_;
    AppendFixed(file, MaskCrc(Crc32c(block_)));
    *this = {};
    return handle;
  }

 private:
  std::string block_;
  std::vector<uint32_t> restarts_;
};

}  // namespace

absl::StatusOr<SortedTable> DecodeSortedTable(absl::string_view file) {
  absl::string_view footer = absl::ClippedSubstr(file, file.size() - kFooterBytes);
  absl::string_view magic = absl::ClippedSubstr(footer, kFooterBytes - sizeof(kMagic));
  if (TakeFixed<uint64_t>(magic) != kMagic) return DataLoss("it is truncated or of another kind");
  // The first handle is of a block of metadata, which checkpoints leave empty.
  if (!TakeVarint(footer) || !TakeVarint(footer)) return Damaged();
  uint64_t position = 0;
  FRIT_ASSIGN_OR_RETURN(const std::string index, ReadBlock(file, footer, position));

  const auto for_each_entry = [&](EntryVisitor visit) {
    position = 0;
    return ForEachEntry(index, [&](const std::string&, absl::string_view handle) -> absl::Status {
      FRIT_ASSIGN_OR_RETURN(const std::string block, ReadBlock(file, handle, position));
      return ForEachEntry(block, visit);
    });
  };

  // A few bytes repeat any length of the key before, so the sizes are added up first.
  int64_t room = CurrentLimits().expansion_bytes + std::ssize(file);
  FRIT_RETURN_IF_ERROR(for_each_entry([&](const std::string& key, absl::string_view value) {
    room -= std::ssize(key) + std::ssize(value);
    return room >= 0 ? absl::OkStatus()
                     : OverLimit(&Limits::expansion_bytes, "it unpacks to too much");
  }));
  SortedTable table;
  FRIT_RETURN_IF_ERROR(for_each_entry([&](const std::string& key, absl::string_view value) {
    table.emplace_hint(table.end(), key, std::string(value));
    return absl::OkStatus();
  }));
  return table;
}

std::string EncodeSortedTable(const SortedTable& table) {
  std::string file;
  BlockBuilder data;
  BlockBuilder index;
  size_t remaining = table.size();
  for (const auto& [key, value] : table) {
    data.Add(key, value);
    if (--remaining == 0 || data.size() >= kBlockBytes) index.Add(key, data.FlushTo(file));
  }
  std::string footer = BlockBuilder().FlushTo(file);
  footer += index.FlushTo(file);
  footer.resize(kFooterBytes - sizeof(kMagic));
  AppendFixed(footer, kMagic);
  return file + footer;
}

}  // namespace frit
