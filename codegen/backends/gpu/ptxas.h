#pragma once

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "codegen/target/target.h"

namespace frit {

// Machine code for one architecture, and what its hungriest kernel needs.
struct Cubin {
  std::string bytes;
  int64_t registers = 0;     // Per thread.
  int64_t spill_bytes = 0;   // Stores and loads together.
  int64_t stack_bytes = 0;   // Per thread, in local memory.
  int64_t shared_bytes = 0;  // Per block, without the dynamic part.
};

// NVIDIA's assembler. A GPU can do without it, since the driver compiles PTX too.
class Ptxas {
 public:
  // Takes $FRIT_PTXAS, or else the one on $PATH. It must be of CUDA 12 or later.
  static absl::StatusOr<Ptxas> Find();
  static absl::StatusOr<Ptxas> At(const std::string& path);

  // Thread-safe.
  absl::StatusOr<Cubin> Assemble(absl::string_view ptx, const Target& target) const;

  int version() const { return version_; }  // 12040 for CUDA 12.4, as the driver counts.

 private:
  Ptxas(std::string path, int version) : path_(std::move(path)), version_(version) {}

  std::string path_;
  int version_;
};

}  // namespace frit
