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
#include "codegen/ir/signature.h"
#include "jit/engine/entries/piece_source.h"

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

// A piece's program for one signature.
struct BoundProgram {
  Program program;
  Boundary boundary;
};

// All that a BoundProgram depends on, apart from the target.
class ProgramSource {
 public:
  ProgramSource(PieceSource piece, const Signature& signature, const CompileOptions& options,
                ConstantDigests& digests);

  std::string KeyFor(const Target& target) const;

  std::string Encode(const BoundProgram& bound) const;
  // Nothing if the bytes are malformed.
  std::optional<BoundProgram> Decode(absl::string_view bytes) const;

 private:
  PieceSource piece_;  // With the signature's constants after its own.
  std::string digest_;
};

}  // namespace frit
