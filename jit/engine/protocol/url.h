#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace frit {

struct HostAndPort {
  std::string host;  // Without an IPv6 address's brackets.
  int port = 0;
};

// "host", "host:80" or "[::1]:80". The errors here quote nothing, as a URL may hold a password.
absl::StatusOr<HostAndPort> ParseHostAndPort(absl::string_view text, int default_port);

struct RedisAddress {
  HostAndPort server;
  std::string user;
  std::string password;
  int database = 0;
};

// "redis://[[user]:password@]host[:port][/database]", with percent escapes.
absl::StatusOr<RedisAddress> ParseRedisUrl(absl::string_view url);

// For messages: `text` with "***" for the user and password of a URL in it.
std::string WithoutPassword(absl::string_view text);

}  // namespace frit
