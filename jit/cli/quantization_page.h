#pragma once

#include <string>

#include "jit/cli/report.h"

namespace frit::cli {

// The report of `frit check --quantize` as one page that needs no other file.
std::string QuantizationPage(const std::string& model, const Report& report);

}  // namespace frit::cli
