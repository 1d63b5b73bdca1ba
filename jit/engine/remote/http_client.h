#pragma once

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "jit/engine/options/flags.h"

namespace frit {

struct HttpAnswer {
  int64_t status = 0;
  std::string body;
  int64_t retry_after_seconds = 0;
};

// Posts a protobuf to a route of the flags' compile service, within their timeouts. It follows no
// redirect and uses no proxy, so the token goes nowhere else.
absl::StatusOr<HttpAnswer> PostToService(const RemoteFlags& flags, absl::string_view route,
                                         absl::string_view body);

}  // namespace frit
