#include "jit/engine/entries/entry.h"

#include <snappy.h>

#include <array>
#include <chrono>
#include <optional>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "jit/engine/entries/key.h"
#include "runtime/base/status.h"
#include "runtime/files/bytes.h"
#include "runtime/files/crc32c.h"

namespace frit {
namespace {

using Bytes = absl::string_view;

constexpr Bytes kMagic = "FRITENT\n";
constexpr uint32_t kVersion = 1;
constexpr size_t kMaxLabelText = 400;

// Every version starts with the magic, a checksum of the head, the head's size, and the head,
// which starts with the version. That tells a later entry from a damaged one.
struct Head {
  uint32_t version = kVersion;
  uint32_t body_checksum = 0;
  uint64_t body_bytes = 0;
  // The label's fields follow.
};

template <typename T>
using LabelField = std::pair<Bytes, T EntryLabel::*>;
constexpr auto kTexts = std::to_array<LabelField<std::string>>({
    {"key", &EntryLabel::key},
    {"kind", &EntryLabel::kind},
    {"compiler", &EntryLabel::compiler},
    {"target", &EntryLabel::target},
    {"model", &EntryLabel::model},
    {"cluster", &EntryLabel::cluster},
    {"ops", &EntryLabel::ops},
    {"structure", &EntryLabel::structure},
});
constexpr auto kNumbers = std::to_array<LabelField<int64_t>>({
    {"created_ns", &EntryLabel::created_ns},
    {"compile_ns", &EntryLabel::compile_ns},
});
static_assert(sizeof(EntryLabel) ==
                  (kTexts.size() * sizeof(std::string)) + (kNumbers.size() * sizeof(int64_t)),
              "each field of a label needs a name");
static_assert((kTexts.size() + 1) * (kMaxLabelText + 32) <= kMaxLabelBytes);

void AppendField(std::string& bytes, Bytes name, Bytes value) {
  for (const Bytes part : {name, value}) {
    AppendVarint(bytes, part.size());
    absl::StrAppend(&bytes, part);
  }
}

// Returns whether the fields were well-formed.
bool ForEachField(Bytes bytes, absl::FunctionRef<void(Bytes name, Bytes value)> visit) {
  const auto take = [&] { return TakeBytes(bytes, TakeVarint(bytes).value_or(UINT64_MAX)); };
  while (!bytes.empty()) {
    const std::optional<Bytes> name = take();
    const std::optional<Bytes> value = take();
    if (!name || !value) return false;
    visit(*name, *value);
  }
  return true;
}

// Leaves the body in `bytes`.
absl::StatusOr<EntryLabel> TakeLabel(Bytes& bytes, Bytes key, Head& head) {
  if (bytes.empty()) return DataLoss("it is empty");
  if (!absl::ConsumePrefix(&bytes, kMagic)) return DataLoss("it does not start as an entry does");
  const std::optional<uint32_t> checksum = TakeFixed<uint32_t>(bytes);
  std::optional<Bytes> fields = TakeBytes(bytes, TakeFixed<uint32_t>(bytes).value_or(UINT32_MAX));
  if (!fields) return DataLoss("it is truncated");
  if (checksum != Crc32c(*fields)) return DataLoss("its label fails its checksum");
  if (Bytes start = *fields; TakeFixed<uint32_t>(start) > kVersion) {
    return Unimplemented("a later version of Frit wrote it");
  }
  const std::optional<Head> fixed = TakeFixed<Head>(*fields);
  EntryLabel label;
  const auto set = [&](Bytes name, Bytes value) {
    for (const auto& [known, field] : kTexts) {
      if (name == known) label.*field = std::string(value);
    }
    for (const auto& [known, field] : kNumbers) {
      if (name == known && !absl::SimpleAtoi(value, &(label.*field))) label.*field = 0;
    }
  };
  if (!fixed || !ForEachField(*fields, set) || !IsKey(label.key)) {
    return DataLoss("its label is malformed");
  }
  if (!key.empty() && label.key != key) return DataLoss("it is the entry of ", ShortKey(label.key));
  head = *fixed;
  return label;
}

}  // namespace

absl::string_view CacheEntry::section(const std::string& name) const {
  const auto found = sections.find(name);
  return found == sections.end() ? Bytes() : Bytes(found->second);
}

int64_t NanosecondsSince1970() {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

std::string EncodeEntry(const CacheEntry& entry) {
  std::string sections;
  for (const auto& [name, value] : entry.sections) AppendField(sections, name, value);
  std::string body;
  snappy::Compress(sections.data(), sections.size(), &body);

  std::string head;
  AppendFixed(head, Head{.body_checksum = Crc32c(body), .body_bytes = body.size()});
  for (const auto& [name, field] : kTexts) {
    AppendField(head, name, Bytes(entry.label.*field).substr(0, kMaxLabelText));
  }
  for (const auto& [name, field] : kNumbers) {
    AppendField(head, name, absl::StrCat(entry.label.*field));
  }

  std::string bytes(kMagic);
  AppendFixed(bytes, Crc32c(head));
  AppendFixed(bytes, static_cast<uint32_t>(head.size()));
  absl::StrAppend(&bytes, head, body);
  return bytes;
}

absl::StatusOr<EntryLabel> DecodeLabel(absl::string_view start, absl::string_view key) {
  Head head;
  return TakeLabel(start, key, head);
}

absl::StatusOr<CacheEntry> DecodeEntry(absl::string_view bytes, absl::string_view key) {
  Head head;
  CacheEntry entry;
  FRIT_ASSIGN_OR_RETURN(entry.label, TakeLabel(bytes, key, head));
  if (bytes.size() < head.body_bytes) return DataLoss("it is truncated");
  if (bytes.size() > head.body_bytes || Crc32c(bytes) != head.body_checksum) {
    return DataLoss("its contents fail their checksum");
  }
  std::string sections;
  const auto add = [&](Bytes name, Bytes value) { entry.sections.emplace(name, value); };
  // Validating first keeps a false length from being allocated.
  if (!snappy::IsValidCompressedBuffer(bytes.data(), bytes.size()) ||
      !snappy::Uncompress(bytes.data(), bytes.size(), &sections) || !ForEachField(sections, add)) {
    return DataLoss("its contents are malformed");
  }
  return entry;
}

}  // namespace frit
