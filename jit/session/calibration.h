#pragma once

#include <string>

#include "absl/status/status.h"
#include "jit/engine/options/flags.h"
#include "jit/engine/product_survey.h"
#include "runtime/formats/model.h"

namespace frit {

// Whether --quantize=static8 has ranges, and they are this model's.
absl::Status CheckCalibration(const Model& model, const Flags& flags);

// The text of the file for --calibration.
std::string SurveyedRanges(const Model& model, const ProductSurvey& survey);

// An array of layers, the worst first. docs/reference/quantization.md lists their keys.
std::string SurveyedLayersJson(const ProductSurvey& survey);

}  // namespace frit
