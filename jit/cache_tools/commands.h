#pragma once

#include <cstdint>
#include <nlohmann/json.hpp>
#include <string>

#include "absl/status/status.h"
#include "jit/cache_tools/request.h"
#include "jit/cache_tools/selection.h"

namespace frit::cache_tools {

using Json = nlohmann::ordered_json;

// What a command has to say, in both forms.
struct Output {
  Json json = Json::object();
  std::string json_text;  // Stands in for `json`, if that would be too large to build.
  std::string text;
  int64_t problems = 0;
};

// These read any store.
absl::Status List(const CacheRequest& request, const EntryStore& store, Output& output);
absl::Status Show(const CacheRequest& request, const EntryStore& store, Output& output);
absl::Status Summarize(const CacheRequest& request, const EntryStore& store, Output& output);
absl::Status Why(const CacheRequest& request, const EntryStore& store, Output& output);
absl::Status Verify(const CacheRequest& request, const EntryStore& store, Output& output);
absl::Status Export(const CacheRequest& request, const EntryStore& store, Output& output);

// These change the directory that the flags name.
absl::Status Prune(const CacheRequest& request, Output& output);
absl::Status Clear(const CacheRequest& request, Output& output);
absl::Status Import(const CacheRequest& request, Output& output);

Json LabelToJson(const ListedEntry& entry);

// Labels may hold any bytes.
inline std::string JsonText(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace frit::cache_tools
