#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace frit {

// What the user allows to be done to products of float32 by weights. See
// docs/reference/quantization.md.
struct Quantization {
  enum class Mode : uint8_t { kOff, kWeights8, kWeights4, kDynamic8, kStatic8 };
  struct Range {
    float least = 0;
    float most = 0;
  };

  Mode mode = Mode::kOff;
  std::map<std::string, Range> ranges;  // Of each product's other operand, by the name of its node.
  std::vector<std::string> kept_nodes;  // Their products stay as they are.

  bool NamesNodes() const { return mode != Mode::kOff && (!ranges.empty() || !kept_nodes.empty()); }
};

}  // namespace frit
