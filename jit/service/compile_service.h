#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "jit/engine/options/flags.h"
#include "jit/service/http_server.h"
#include "jit/service/kernel_supply.h"

namespace frit {

struct ServiceOptions {
  Flags flags;
  std::string listen = "127.0.0.1:7420";
  std::string certificate_file;
  std::string private_key_file;
  std::vector<std::string> worker_command;
  int workers = 0;  // Zero for the CPUs that the process may use.
  size_t max_queue = 512;
  size_t max_request_bytes = size_t{4} << 20;
  int max_requests = 256;
  int compile_timeout_ms = 20'000;
};

// `frit serve`: the routes, the access check, the metrics and the log.
// docs/internals/service_protocol.md describes them. It serves from Start until it is destroyed,
// which lets requests finish.
class CompileService {
 public:
  // InvalidArgument is for a mistake in the options.
  static absl::StatusOr<std::unique_ptr<CompileService>> Start(const ServiceOptions& options);
  ~CompileService();

  const std::string& url() const { return url_; }

 private:
  CompileService(const ServiceOptions& options, std::string url);

  std::optional<HttpResponse> Screen(const HttpRequest& request) const;
  HttpResponse Compile(const HttpRequest& http);
  HttpResponse TooLarge() const;
  std::string Metrics() const;
  void LogAndCount(const HttpRequest& request, const HttpResponse& response);

  const std::string url_;
  const std::string authorization_digest_;  // Empty if there is no token.
  const size_t max_request_bytes_;
  const int max_requests_;
  const std::chrono::milliseconds longest_request_;
  std::atomic<bool> is_draining_{false};
  KernelSupply supply_;

  mutable std::mutex mutex_;  // For these three, which count requests to compile.
  std::map<int, int64_t> requests_by_status_;
  std::map<double, int64_t> requests_within_seconds_;
  double request_seconds_ = 0;

  std::unique_ptr<HttpServer> server_;
};

}  // namespace frit
