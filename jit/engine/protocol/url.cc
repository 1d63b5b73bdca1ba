#include "jit/engine/protocol/url.h"

#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "runtime/base/status.h"

namespace frit {
namespace {

using Text = absl::string_view;

std::pair<Text, Text> SplitAt(Text text, char separator) {
  return absl::StrSplit(text, absl::MaxSplits(separator, 1));
}

std::string Unescape(Text text) {
  std::string plain;
  while (!text.empty()) {
    const bool is_escape = text.size() >= 3 && text[0] == '%' && absl::ascii_isxdigit(text[1]) &&
                           absl::ascii_isxdigit(text[2]);
    plain += is_escape ? absl::HexStringToBytes(text.substr(1, 2))[0] : text[0];
    text.remove_prefix(is_escape ? 3 : 1);
  }
  return plain;
}

}  // namespace

absl::StatusOr<HostAndPort> ParseHostAndPort(absl::string_view text, int default_port) {
  const bool is_bracketed = absl::ConsumePrefix(&text, "[");
  auto [host, port] = SplitAt(text, is_bracketed ? ']' : ':');
  if (is_bracketed) absl::ConsumePrefix(&port, ":");
  HostAndPort parsed{std::string(host), default_port};
  if (host.empty() || (!port.empty() && !absl::SimpleAtoi(port, &parsed.port)) || parsed.port < 0 ||
      parsed.port > 65535) {
    return InvalidArgument("expected HOST:PORT, with a port up to 65535");
  }
  return parsed;
}

absl::StatusOr<RedisAddress> ParseRedisUrl(absl::string_view url) {
  absl::Status mistake =
      InvalidArgument("expected redis://[[USER]:PASSWORD@]HOST[:PORT][/DATABASE]");
  if (!absl::ConsumePrefix(&url, "redis://") && !absl::ConsumePrefix(&url, "valkey://"))
    return mistake;
  RedisAddress address;
  if (const size_t at = url.rfind('@'); at != Text::npos) {
    const Text credentials = url.substr(0, at);
    const size_t colon = credentials.find(':');
    if (colon != Text::npos) address.user = Unescape(credentials.substr(0, colon));
    address.password = Unescape(credentials.substr(colon + 1));  // All of it, without a colon.
    url.remove_prefix(at + 1);
  }
  const auto [server, database] = SplitAt(url, '/');
  absl::StatusOr<HostAndPort> parsed = ParseHostAndPort(server, 6379);
  if (!parsed.ok() || (!database.empty() && !absl::SimpleAtoi(database, &address.database)))
    return mistake;
  address.server = *std::move(parsed);
  return address;
}

std::string WithoutPassword(absl::string_view text) {
  const size_t at = text.rfind('@');
  size_t start = text.find("://");
  start = start < at && start != Text::npos ? start + 3 : text.find('=') + 1;
  // Without a colon it is no URL, but perhaps a path.
  if (at == Text::npos || start > at || text.find(':') > at) return std::string(text);
  return absl::StrCat(text.substr(0, start), "***", text.substr(at));
}

}  // namespace frit
