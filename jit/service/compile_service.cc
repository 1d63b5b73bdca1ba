#include "jit/service/compile_service.h"

#include <algorithm>
#include <cstdio>
#include <limits>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/str_format.h"
#include "absl/strings/strip.h"
#include "jit/engine/entries/key.h"
#include "jit/engine/protocol/protocol.h"
#include "runtime/base/status.h"
#include "runtime/device/thread_pool.h"

namespace frit {
namespace {

constexpr int kMaxWorkers = 1024;
constexpr std::chrono::seconds kTimeInQueue{5};
constexpr double kForever = std::numeric_limits<double>::infinity();

HttpResponse Plain(int status, absl::string_view text) {
  HttpResponse response{
      status, absl::StrCat(text, "\n"), {{"Content-Type", "text/plain; charset=utf-8"}}};
  if (status == 401) response.headers["WWW-Authenticate"] = "Bearer";
  if (status == 503) response.headers["Retry-After"] = "2";
  return response;
}

HttpResponse WrongMethod(const char* allowed) {
  HttpResponse response = Plain(405, absl::StrCat("expected ", allowed));
  response.headers["Allow"] = allowed;
  return response;
}

// What a client wrote, fit for one line of the log.
std::string Quoted(absl::string_view text) {
  return absl::StrCat("\"", absl::CHexEscape(text.substr(0, 200)), "\"");
}

void AppendHeading(std::string& text, const char* name, const char* type, const char* help) {
  absl::StrAppend(&text, "# HELP ", name, " ", help, "\n# TYPE ", name, " ", type, "\n");
}

absl::Status CheckOptions(const ServiceOptions& options) {
  if (options.flags.remote.signing_key.empty()) {
    return InvalidArgument(
        "the service needs a --signing_key, as clients run only signed code; "
        "'frit keygen' makes one");
  }
  if (options.certificate_file.empty() != options.private_key_file.empty()) {
    return InvalidArgument("TLS needs both --tls_cert and --tls_key");
  }
  if (options.workers > kMaxWorkers)
    return InvalidArgument("--workers may be at most ", kMaxWorkers);
  if (options.worker_command.empty()) return InvalidArgument("the service needs a worker command");
  return absl::OkStatus();
}

}  // namespace

CompileService::CompileService(const ServiceOptions& options, std::string url)
    : url_(std::move(url)),
      authorization_digest_(options.flags.remote.token.empty()
                                ? ""
                                : Digest({"Bearer " + options.flags.remote.token})),
      max_request_bytes_(options.max_request_bytes),
      max_requests_(options.max_requests),
      longest_request_(std::chrono::milliseconds(options.compile_timeout_ms) + kTimeInQueue),
      supply_(options.flags,
              {options.worker_command, options.workers > 0 ? options.workers : ThreadPool(0).size(),
               options.max_queue, std::chrono::milliseconds(options.compile_timeout_ms)}) {
  for (const double bound : {0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10.0, kForever}) {
    requests_within_seconds_[bound] = 0;
  }
}

absl::StatusOr<std::unique_ptr<CompileService>> CompileService::Start(
    const ServiceOptions& options) {
  FRIT_RETURN_IF_ERROR(CheckOptions(options));
  // The spare connections are for telling clients of the overload, and for probes.
  HttpServer::Options http{
      .max_connections = (2 * static_cast<unsigned>(std::min(options.max_requests, 1 << 20))) + 64,
      .max_body_bytes = options.max_request_bytes};
  const bool uses_tls = !options.certificate_file.empty();
  if (uses_tls) {
    FRIT_ASSIGN_OR_RETURN(http.certificate, ReadFile(options.certificate_file));
    FRIT_ASSIGN_OR_RETURN(http.private_key, ReadFile(options.private_key_file));
    if (http.certificate.empty())
      return InvalidArgument("'", options.certificate_file, "' is empty");
  }
  FRIT_ASSIGN_OR_RETURN(Listener listener,
                        Listener::Open(options.listen, !options.flags.remote.token.empty()));
  std::unique_ptr<CompileService> service(
      new CompileService(options, (uses_tls ? "https://" : "http://") + listener.address));
  CompileService& self = *service;
  http.longest_drain = self.longest_request_ + std::chrono::seconds(1);
  http.screen = [&self](const HttpRequest& request) { return self.Screen(request); };
  http.answer = [&self](const HttpRequest& request) { return self.Compile(request); };
  http.conclude = [&self](const HttpRequest& request, const HttpResponse* response) {
    // 499 is nginx's code for this.
    self.LogAndCount(request,
                     response != nullptr ? *response : Plain(499, "the request broke off"));
  };
  FRIT_ASSIGN_OR_RETURN(service->server_, HttpServer::Start(std::move(listener), std::move(http)));
  return service;
}

CompileService::~CompileService() {
  is_draining_ = true;
  server_.reset();
}

// It answers all but a request to compile, so that only those count as load or hold up a drain.
std::optional<HttpResponse> CompileService::Screen(const HttpRequest& request) const {
  const std::string& path = request.path;
  if (path == "/healthz" || path == "/readyz" || path == "/metrics") {
    if (request.method != "GET" && request.method != "HEAD") return WrongMethod("GET, HEAD");
    if (path == "/readyz" && is_draining_) return Plain(503, "stopping");
    if (path != "/metrics") return Plain(200, "ok");
    return HttpResponse{200, Metrics(), {{"Content-Type", "text/plain; version=0.0.4"}}};
  }
  if (path != kCompileRoute) return Plain(404, "no such route");
  if (request.method != "POST") return WrongMethod("POST");
  // Comparing digests takes a time that says nothing of the token.
  if (!authorization_digest_.empty() && Digest({request.authorization}) != authorization_digest_) {
    return Plain(401, "the bearer token is missing or wrong");
  }
  if (request.body_bytes > max_request_bytes_) return TooLarge();
  if (is_draining_) return Plain(503, "stopping");
  if (request.others >= max_requests_) return Plain(503, "too many requests are open");
  return std::nullopt;
}

HttpResponse CompileService::TooLarge() const {
  return Plain(413, absl::StrCat("a request may have at most ", max_request_bytes_, " bytes"));
}

HttpResponse CompileService::Compile(const HttpRequest& http) {
  if (http.body_bytes > max_request_bytes_) return TooLarge();  // Chunks announce no size.
  const std::optional<CompileRequest> request = DecodeCompileRequest(http.body);
  if (!request || request->compiler.empty()) {
    return Plain(400, absl::StrCat("the body is not a frit.service.Request of at most ",
                                   kMaxKernelsPerMessage, " kernels"));
  }
  if (request->compiler != CompilerIdentity()) {
    return Plain(409,
                 absl::StrCat("this service is Frit ", CompilerIdentity(), ", and the client is ",
                              absl::CHexEscape(request->compiler.substr(0, 40))));
  }
  absl::StatusOr<std::string> response =
      supply_.Respond(request->kernels, http.start + longest_request_);
  if (response.ok()) return {200, *std::move(response), {{"Content-Type", kProtobufType}}};
  // Not 500, which a balancer might try on each replica in turn.
  return Plain(absl::IsResourceExhausted(response.status()) ? 503 : 422,
               response.status().message());
}

void CompileService::LogAndCount(const HttpRequest& request, const HttpResponse& response) {
  const double seconds =
      std::chrono::duration<double>(std::chrono::steady_clock::now() - request.start).count();
  std::string line =
      absl::StrFormat("time=%.3f peer=%s method=%s path=%s status=%d in=%d out=%d ms=%.2f",
                      static_cast<double>(NanosecondsSince1970()) / 1e9, request.peer,
                      Quoted(request.method), Quoted(request.path), response.status,
                      request.body_bytes, response.body.size(), 1e3 * seconds);
  if (response.status != 200) line += " error=" + Quoted(absl::StripSuffix(response.body, "\n"));
  std::fputs((line + "\n").c_str(), stderr);
  if (request.path != kCompileRoute) return;

  const std::scoped_lock lock(mutex_);
  ++requests_by_status_[response.status];
  request_seconds_ += seconds;
  for (auto& [bound, count] : requests_within_seconds_) count += seconds <= bound ? 1 : 0;
}

std::string CompileService::Metrics() const {
  std::string text;
  const auto add = [&](const char* name, const char* type, const char* help, int64_t value) {
    AppendHeading(text, name, type, help);
    absl::StrAppend(&text, name, " ", value, "\n");
  };
  const KernelSupply::Counts& kernels = supply_.counts();
  add("frit_kernels_requested_total", "counter", "Kernels that clients asked for.",
      kernels.requested);
  add("frit_kernels_from_disk_total", "counter", "Kernels read from the disk cache.",
      kernels.from_disk);
  add("frit_kernels_from_remote_total", "counter", "Kernels read from the remote cache.",
      kernels.from_remote);
  add("frit_kernels_compiled_total", "counter", "Kernels that a worker compiled.",
      kernels.compiled);
  add("frit_kernels_failed_total", "counter", "Kernels that failed, crashed or hung a worker.",
      kernels.failed);
  add("frit_queue_kernels", "gauge", "Kernels waiting or compiling.",
      static_cast<int64_t>(supply_.queue_size()));
  add("frit_memory_cache_bytes", "gauge", "Signed entries held in memory.", supply_.memory_bytes());

  const std::scoped_lock lock(mutex_);
  AppendHeading(text, "frit_requests_total", "counter", "Requests to compile, by HTTP status.");
  for (const auto& [status, count] : requests_by_status_) {
    absl::StrAppend(&text, "frit_requests_total{code=\"", status, "\"} ", count, "\n");
  }
  AppendHeading(text, "frit_request_seconds", "histogram", "Time to answer a request to compile.");
  for (const auto& [bound, count] : requests_within_seconds_) {
    absl::StrAppend(&text, "frit_request_seconds_bucket{le=\"",
                    bound == kForever ? "+Inf" : absl::StrCat(bound), "\"} ", count, "\n");
  }
  absl::StrAppendFormat(&text, "frit_request_seconds_sum %.6f\nfrit_request_seconds_count %d\n",
                        request_seconds_, requests_within_seconds_.at(kForever));
  return text;
}

}  // namespace frit
