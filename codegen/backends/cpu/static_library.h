#pragma once

#include <span>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "codegen/target/target.h"

// What a static library needs beside the objects of its kernels.
namespace frit::cpu {

// An object file that defines `symbol` as these bytes, read-only and aligned like a buffer.
absl::StatusOr<std::string> CompileBytes(const std::string& symbol, absl::string_view bytes,
                                         const Target& target);

// An object file that defines `symbol` as an array of the addresses of these functions.
absl::StatusOr<std::string> CompileFunctionTable(const std::string& symbol,
                                                 std::span<const std::string> functions,
                                                 const Target& target);

struct ArchiveMember {
  std::string name;
  std::string object;
};

// An `ar` archive with an index of symbols, and no times or owners.
absl::StatusOr<std::string> MakeArchive(std::span<const ArchiveMember> members);

}  // namespace frit::cpu
