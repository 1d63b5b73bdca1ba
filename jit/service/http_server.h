#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "runtime/files/file_io.h"

namespace frit {

struct HttpRequest {
  std::string peer;
  std::string method;
  std::string path;
  std::string authorization;
  size_t body_bytes = 0;  // As announced, or as received if that is more.
  std::string body;       // Empty if that is over the limit.
  int others = 0;         // The requests that passed the screen and were open when this one began.
  std::chrono::steady_clock::time_point start;
};

struct HttpResponse {
  int status = 200;
  std::string body;
  std::map<std::string, std::string> headers;
};

// A socket that listens.
struct Listener {
  // Takes "HOST:PORT", where port 0 is any free one. Unless `may_be_public`, it refuses a host
  // other than loopback before it opens anything.
  static absl::StatusOr<Listener> Open(const std::string& address, bool may_be_public);

  FileDescriptor socket;
  std::string address;  // Numeric, with the port that it got.
};

// libmicrohttpd, with a thread for each connection.
class HttpServer {
 public:
  struct Options {
    std::string certificate;  // Both as PEM, or both empty for plain HTTP.
    std::string private_key;
    unsigned max_connections = 0;
    size_t max_body_bytes = 0;
    std::chrono::milliseconds longest_drain{};
    // May answer from the headers alone, and then the body is not kept.
    std::function<std::optional<HttpResponse>(const HttpRequest&)> screen;
    std::function<HttpResponse(const HttpRequest&)> answer;
    // Hears once of each request, with a null response if it broke off before its answer.
    std::function<void(const HttpRequest&, const HttpResponse*)> conclude;
  };

  static absl::StatusOr<std::unique_ptr<HttpServer>> Start(Listener listener, Options options);
  // Goes on serving until no request that passed the screen is open, or for `longest_drain`.
  virtual ~HttpServer() = default;
};

}  // namespace frit
