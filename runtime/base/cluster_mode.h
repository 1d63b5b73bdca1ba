#pragma once

#include <cstdint>

namespace frit {

// How much of a program is to be compiled: --auto_jit.
enum class ClusterMode : uint8_t {
  kOff,  // Only what the program itself asks for, as by `_XlaCompile` or `_XlaMustCompile`.
  kOn,
  kFusible,  // Everything but matrix products and convolutions.
};

}  // namespace frit
