#pragma once

#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "codegen/passes/quantization.h"

namespace frit {

// What `frit calibrate` writes. docs/reference/quantization.md has the format.
struct RangesFile {
  std::string model;  // Equal for equal graphs.
  std::map<std::string, Quantization::Range> ranges;
};

absl::StatusOr<RangesFile> ReadRangesFile(const std::string& path);

std::string RangesFileText(const RangesFile& file);

}  // namespace frit
