#pragma once

#include <nlohmann/json.hpp>
#include <string>

namespace frit {

using Json = nlohmann::ordered_json;

// On one line. Names may hold any bytes.
inline std::string Dump(const Json& json) {
  return json.dump(-1, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace);
}

}  // namespace frit
