#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "runtime/formats/file_io.h"

namespace frit {

struct HttpRequest {
  std::string peer;
  std::string method;
  std::string path;
  std::string authorization;
  size_t announced_bytes = 0;
  std::string body;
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
    // May answer from the headers alone, so that a refused body is never read.
    std::function<std::optional<HttpResponse>(const HttpRequest&)> screen;
    std::function<HttpResponse(const HttpRequest&)> answer;
  };

  static absl::StatusOr<std::unique_ptr<HttpServer>> Start(Listener listener, Options options);
  // Refuses new connections, and lets the requests that have begun finish.
  virtual ~HttpServer() = default;
};

}  // namespace frit
