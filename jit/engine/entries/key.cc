#include "jit/engine/entries/key.h"

#include <link.h>
#include <sodium.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "runtime/base/check.h"
#include "runtime/files/bytes.h"

namespace frit {
namespace {

using Segment = ElfW(Phdr);

absl::string_view BytesOf(const dl_phdr_info& module, const Segment& segment) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as numbers.
  return {reinterpret_cast<const char*>(module.dlpi_addr + segment.p_vaddr), segment.p_filesz};
}

// Empty if the segment has none.
absl::string_view FindBuildId(absl::string_view notes) {
  const auto padded = [](uint64_t size) { return (size + 3) / 4 * 4; };
  while (const auto note = TakeFixed<ElfW(Nhdr)>(notes)) {
    const auto name = TakeBytes(notes, padded(note->n_namesz));
    const auto contents = TakeBytes(notes, padded(note->n_descsz));
    if (!name || !contents) break;
    if (note->n_type == NT_GNU_BUILD_ID && *name == absl::string_view("GNU\0", 4)) return *contents;
  }
  return {};
}

// A linker that was told to write no ID leaves us to read all of the code.
std::string IdentifyModule(const dl_phdr_info& module, std::span<const Segment> segments) {
  for (const Segment& segment : segments) {
    if (segment.p_type != PT_NOTE) continue;
    const absl::string_view id = FindBuildId(BytesOf(module, segment));
    if (!id.empty()) return absl::BytesToHexString(id);
  }
  std::string id;
  for (const Segment& segment : segments) {
    if (segment.p_type == PT_LOAD && (segment.p_flags & (PF_R | PF_W)) == PF_R) {
      id = Digest({id, BytesOf(module, segment)});
    }
  }
  return id;
}

int IdentifyIfOurs(dl_phdr_info* module, size_t /*size*/, void* id) {
  const std::span<const Segment> segments(module->dlpi_phdr, module->dlpi_phnum);
  const uintptr_t here = reinterpret_cast<uintptr_t>(&IdentifyIfOurs) - module->dlpi_addr;
  const bool is_ours = std::ranges::any_of(segments, [&](const Segment& segment) {
    return segment.p_type == PT_LOAD && here - segment.p_vaddr < segment.p_memsz;
  });
  if (is_ours) *static_cast<std::string*>(id) = IdentifyModule(*module, segments);
  return is_ours ? 1 : 0;
}

}  // namespace

std::string Digest(std::initializer_list<absl::string_view> parts) {
  static const bool kIsReady = sodium_init() >= 0;
  FRIT_CHECK(kIsReady);
  std::array<unsigned char, kKeyLength / 2> digest{};
  crypto_generichash_state state;
  crypto_generichash_init(&state, nullptr, 0, digest.size());
  const auto add = [&](const void* bytes, size_t size) {
    crypto_generichash_update(&state, static_cast<const unsigned char*>(bytes), size);
  };
  for (const absl::string_view part : parts) {
    const uint64_t size = part.size();
    add(&size, sizeof(size));
    add(part.data(), size);
  }
  crypto_generichash_final(&state, digest.data(), digest.size());
  return absl::BytesToHexString({reinterpret_cast<const char*>(digest.data()), digest.size()});
}

bool IsKeyPrefix(absl::string_view text) {
  const auto is_digit = [](char c) { return (c >= '0' && c <= '9') || (c >= 'a' && c <= 'f'); };
  return text.size() <= kKeyLength && std::ranges::all_of(text, is_digit);
}

const std::string& CompilerIdentity() {
  static const auto* const kIdentity = [] {
    std::string id;
    dl_iterate_phdr(IdentifyIfOurs, &id);
    FRIT_CHECK(!id.empty());
    return new std::string(absl::StrCat(FRIT_VERSION, "+", id.substr(0, 16)));
  }();
  return *kIdentity;
}

}  // namespace frit
