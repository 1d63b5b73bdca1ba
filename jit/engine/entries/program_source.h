#pragma once

#include <array>
#include <cstdint>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/string_view.h"
#include "codegen/compile.h"

namespace frit {

// Remembers digests of large constants, so that a frozen model's weights are read once and not
// once for each shape. Thread-safe.
class ConstantDigests {
 public:
  using Value = std::array<uint64_t, 2>;

  // The contents of a constant's buffer never change.
  Value Of(const Tensor& constant);

 private:
  struct Known {
    Tensor constant;  // Keeps the address from being used again.
    Value digest;
  };

  std::mutex mutex_;
  absl::flat_hash_map<const Buffer*, Known> known_;
};

// What Compile is given, apart from the target. Modules that differ only in the names of their
// nodes have the same key.
//
// A stored program holds neither those names nor the function's constants. It refers to them by
// position, and gets them from whichever function finds it.
class ProgramSource {
 public:
  ProgramSource(const ir::Module& module, const CompileOptions& options, ConstantDigests& digests);

  std::string KeyFor(const Target& target) const;

  std::string Encode(const Program& program) const;
  // Nothing if the bytes are malformed.
  std::optional<Program> Decode(absl::string_view bytes) const;

  // What the function refers to, in order of appearance.
  struct References {
    std::vector<Tensor> constants;
    std::vector<OriginRef> origins;
  };
  const References& references() const { return references_; }

 private:
  References references_;
  std::string digest_;
};

}  // namespace frit
