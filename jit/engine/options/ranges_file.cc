#include "jit/engine/options/ranges_file.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "runtime/base/status.h"
#include "runtime/files/file_io.h"

namespace frit {
namespace {

constexpr const char* kRangesFormat = "frit ranges";
constexpr int kRangesVersion = 1;

absl::StatusOr<RangesFile> DecodeRanges(const nlohmann::json& json) {
  if (!json.is_object() || json.value("format", "") != kRangesFormat)
    return InvalidArgument("it is not a file that 'frit calibrate' wrote");
  if (json.at("version") != kRangesVersion)
    return Unimplemented("a later version of Frit wrote it");
  RangesFile file{.model = json.at("model")};
  for (const auto& [node, ends] :
       json.at("ranges").get<std::map<std::string, std::array<float, 2>>>()) {
    if (!std::isfinite(ends[1] - ends[0]) || ends[0] > ends[1])
      return InvalidArgument("the range of '", node,
                             "' must be finite, with its least value first");
    file.ranges[node] = {ends[0], ends[1]};
  }
  return file;
}

}  // namespace

absl::StatusOr<RangesFile> ReadRangesFile(const std::string& path) {
  FRIT_ASSIGN_OR_RETURN(const std::string text, ReadFile(path));
  try {
    return DecodeRanges(nlohmann::json::parse(text));
  } catch (const nlohmann::json::exception& error) {
    return InvalidArgument("it is not a file of ranges: ", error.what());
  }
}

std::string RangesFileText(const RangesFile& file) {
  nlohmann::ordered_json json = {{"format", kRangesFormat},
                                 {"version", kRangesVersion},
                                 {"model", file.model},
                                 {"ranges", nlohmann::json::object()}};
  for (const auto& [node, range] : file.ranges) json["ranges"][node] = {range.least, range.most};
  return json.dump(1, ' ', false, nlohmann::json::error_handler_t::replace) + "\n";
}

}  // namespace frit
