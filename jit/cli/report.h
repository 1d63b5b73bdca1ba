#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "absl/strings/str_format.h"
#include "frit/frit.hpp"

namespace frit::cli {

using Json = nlohmann::ordered_json;

// What a command has to say, in both forms. Only one is printed, and only if the command succeeds.
class Report {
 public:
  Json json = Json::object();
  std::string text;
  std::string json_text;        // Stands in for `json`, when the library has written it.
  bool found_problems = false;  // The report is printed, and the exit status is 1.

  template <typename... Arguments>
  void Line(const absl::FormatSpec<Arguments...>& format, const Arguments&... arguments) {
    absl::StrAppendFormat(&text, format, arguments...);
    text += '\n';
  }

  void AddStats(const Stats& stats);
};

double Median(std::vector<double> values);

// The type, the shape and the first few elements: "float32[2,3] 1 2.5 3 ...".
std::string Summarize(const Tensor& tensor);

}  // namespace frit::cli
