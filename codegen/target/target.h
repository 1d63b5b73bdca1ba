#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "runtime/device/device.h"

namespace frit {

// All that planning and code generation know of a machine. They never ask the host.
struct Target {
  DeviceKind kind = DeviceKind::kCpu;
  std::string triple;     // "x86_64-unknown-linux-gnu".
  std::string processor;  // "znver3", "sm_90".
  std::string features;   // LLVM's list, sorted: "+avx2,+fma,...".

  int vector_bytes = 16;
  int vector_registers = 16;
  bool has_fma = false;
  bool allows_winograd = true;  // A choice of the user's, which changes plans but no kernel.
  bool allows_tf32 = false;     // The user's too: f32 products may round their factors for speed.
  // The user's too: sums of floats take an order that is the same on every CPU.
  bool sums_portably = false;
  int64_t l1_bytes = int64_t{32} << 10;  // Per core.
  int64_t l2_bytes = int64_t{512} << 10;

  // Of vectors of any elements, at no more cost than whole ones.
  bool HasMaskedMoves() const { return kind == DeviceKind::kCpu && vector_bytes == 64; }
  bool HasMaskedLoads(int element_bytes) const {
    return HasMaskedMoves() || (IsX86() && vector_bytes == 32 && element_bytes >= 4);
  }

  bool HasFeature(const std::string& name) const {  // "sse4.1".
    return (features + ",").find("+" + name + ",") != std::string::npos;
  }
  bool IsX86() const { return triple.starts_with("x86_64"); }
  // Covers everything here that machine code depends on.
  std::string Key() const { return triple + " " + processor + " " + features; }
};

// Receives one stage of a compilation under a file name, such as "3_simplify.ir". Empty when
// nobody asked for dumps.
using DumpSink = std::function<void(const std::string& name, const std::string& text)>;

}  // namespace frit
