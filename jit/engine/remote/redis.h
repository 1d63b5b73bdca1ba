#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "jit/engine/protocol/url.h"

namespace frit {

using RedisCommand = std::vector<std::string>;
// The strings and numbers of a reply, with its arrays flattened. Nil is nothing.
using RedisReply = std::vector<std::optional<std::string>>;

// Connects, logs in and sends all the commands in one round trip, and returns a reply to each. It
// returns within `timeout`, whatever the server or the name resolver does. Errors are Unavailable.
absl::StatusOr<std::vector<RedisReply>> CallRedis(const RedisAddress& address,
                                                  std::vector<RedisCommand> commands,
                                                  std::chrono::milliseconds timeout);

}  // namespace frit
