#include "jit/aot/identifiers.h"

#include <algorithm>
#include <filesystem>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "runtime/base/status.h"

namespace frit::aot {
namespace {

constexpr size_t kMaxStemLength = 100;

// Keywords, the lower-case macros of compilers and of the C library, and our own namespaces.
constexpr absl::string_view kReserved =
    " alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t"
    " char32_t class co_await co_return co_yield compl concept const const_cast consteval constexpr"
    " constinit continue contract_assert decltype default delete do double dynamic_cast else enum"
    " explicit export extern false float for friend goto if inline int long mutable namespace new"
    " noexcept not not_eq nullptr operator or or_eq private protected public register"
    " reinterpret_cast requires return short signed sizeof static static_assert static_cast struct"
    " switch template this thread_local throw true try typedef typeid typename typeof union "
    "unsigned"
    " using virtual void volatile wchar_t while xor xor_eq"
    " errno h_addr h_errno i386 linux math_errhandling sa_handler sched_priority si_addr si_pid"
    " si_status si_value st_atime st_ctime st_mtime stderr stdin stdout unix"
    " frit main std ";

// A class cannot have the name of one of its members, or hide one that it inherits.
constexpr absl::string_view kMembers =
    " ArgumentShapes Arguments Bind Compiled Get Invoke ResultShapes Results Run Set Variable"
    " Variables kWorkspaceBytes ";

bool IsAmong(absl::string_view words, absl::string_view word) {
  return absl::StrContains(words, absl::StrCat(" ", word, " "));
}

bool IsWordCharacter(char c) { return absl::ascii_isalnum(c) || c == '_'; }

// Lower-case words and numbers, with one underscore between them. It may be empty.
std::string SnakeCase(absl::string_view name) {
  std::string words;
  for (size_t i = 0; i < name.size(); ++i) {
    if (!absl::ascii_isalnum(name[i])) continue;
    const char before = i > 0 ? name[i - 1] : ' ';
    const bool lower_follows = i + 1 < name.size() && absl::ascii_islower(name[i + 1]);
    const bool starts_word =
        !absl::ascii_isalnum(before) ||
        (absl::ascii_isupper(name[i]) && (absl::ascii_islower(before) || lower_follows));
    if (starts_word && !words.empty()) words += '_';
    words += absl::ascii_tolower(name[i]);
  }
  return words;
}

std::string StartingWithLetter(absl::string_view name, absl::string_view role) {
  std::string words = SnakeCase(name);
  if (!words.empty() && absl::ascii_isalpha(words[0])) return words;
  return absl::StrCat(role, words.empty() ? "" : "_", words);
}

}  // namespace

std::vector<std::string> MemberNames(std::span<const std::string> names, absl::string_view role) {
  std::vector<std::string> stems(names.size());
  std::vector<std::string> identifiers(names.size());
  absl::flat_hash_set<std::string> taken;
  for (size_t i = 0; i < names.size(); ++i) {
    const absl::string_view name = absl::StripSuffix(names[i], ":0");
    stems[i] = StartingWithLetter(name, role);
    if (stems[i] == name && !IsAmong(kReserved, name) && taken.insert(stems[i]).second) {
      identifiers[i] = stems[i];
    }
  }
  absl::flat_hash_map<std::string, int> suffixes;
  for (size_t i = 0; i < names.size(); ++i) {
    if (!identifiers[i].empty()) continue;
    identifiers[i] = IsAmong(kReserved, stems[i]) ? stems[i] + "_" : stems[i];
    int& suffix = suffixes.try_emplace(stems[i], 1).first->second;
    while (!taken.insert(identifiers[i]).second)
      identifiers[i] = absl::StrCat(stems[i], "_", ++suffix);
  }
  return identifiers;
}

std::string FileStemFor(absl::string_view model_path) {
  std::filesystem::path path = std::filesystem::path(std::string(model_path)).lexically_normal();
  if (!path.has_filename() || path.stem() == "saved_model") path = path.parent_path();
  if (path.extension() == ".pb" || path.extension() == ".pbtxt") path.replace_extension();
  return StartingWithLetter(path.filename().string(), "model").substr(0, kMaxStemLength);
}

absl::Status CheckFileStem(absl::string_view stem) {
  if (!stem.empty() && stem.size() <= kMaxStemLength && stem[0] != '-' &&
      std::ranges::all_of(stem, [](char c) { return IsWordCharacter(c) || c == '-'; })) {
    return absl::OkStatus();
  }
  return InvalidArgument("the name '", stem, "' must be up to ", kMaxStemLength,
                         " letters, digits, underscores and inner hyphens");
}

std::string ClassNameFor(absl::string_view stem) {
  std::string name;
  for (const absl::string_view word : absl::StrSplit(StartingWithLetter(stem, "model"), '_')) {
    absl::StrAppend(&name, absl::AsciiStrToUpper(word.substr(0, 1)), word.substr(1));
  }
  // Macros are in capitals.
  const bool may_clash = IsAmong(kMembers, name) || std::ranges::none_of(name, absl::ascii_islower);
  return may_clash ? name + "Model" : name;
}

absl::Status CheckClassName(absl::string_view name) {
  const std::vector<absl::string_view> parts = absl::StrSplit(name, "::");
  for (const absl::string_view part : parts) {
    if (part.empty() || !absl::ascii_isalpha(part[0]) ||
        !std::ranges::all_of(part, IsWordCharacter)) {
      return InvalidArgument("the class '", name,
                             "' must be a C++ name that starts with a letter, such as Net or "
                             "vision::Net");
    }
    if (IsAmong(kReserved, part) || (part == parts.back() && IsAmong(kMembers, part))) {
      return InvalidArgument("the class '", name, "' cannot be used, because '", part,
                             "' has another meaning in its header");
    }
  }
  return absl::OkStatus();
}

}  // namespace frit::aot
