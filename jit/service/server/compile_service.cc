#include "jit/service/server/compile_service.h"

#include <cstdio>
#include <limits>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/str_format.h"
#include "jit/cache/format/key.h"
#include "jit/service/protocol.h"
#include "runtime/base/status.h"
#include "runtime/device/thread_pool.h"

namespace frit {
namespace {

constexpr size_t kMaxKernelsPerRequest = 4096;
constexpr double kForever = std::numeric_limits<double>::infinity();

HttpResponse Plain(int status, absl::string_view text) {
  HttpResponse response{
      status, absl::StrCat(text, "\n"), {{"Content-Type", "text/plain; charset=utf-8"}}};
  if (status == 401) response.headers["WWW-Authenticate"] = "Bearer";
  if (status == 503) response.headers["Retry-After"] = "2";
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
  HttpServer::Options http{.max_connections = options.max_connections,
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
  http.screen = [&self = *service](const HttpRequest& request) -> std::optional<HttpResponse> {
    std::optional<HttpResponse> refusal = self.Screen(request);
    if (!refusal) return std::nullopt;
    return self.Conclude(request, *std::move(refusal));
  };
  http.answer = [&self = *service](const HttpRequest& request) {
    return self.Conclude(request, self.Answer(request));
  };
  FRIT_ASSIGN_OR_RETURN(service->server_, HttpServer::Start(std::move(listener), std::move(http)));
  return service;
}

CompileService::~CompileService() {
  is_draining_ = true;
  server_.reset();
}

std::optional<HttpResponse> CompileService::Screen(const HttpRequest& request) const {
  const std::string& path = request.path;
  if (path == "/healthz" || path == "/readyz" || path == "/metrics") {
    if (request.method != "GET" && request.method != "HEAD") return Plain(405, "expected GET");
  } else if (path != kCompileRoute) {
    return Plain(404, "no such route");
  } else if (request.method != "POST") {
    return Plain(405, "expected POST");
  } else if (!authorization_digest_.empty() &&
             Digest({request.authorization}) != authorization_digest_) {
    // Comparing digests takes a time that says nothing of the token.
    return Plain(401, "the bearer token is missing or wrong");
  }
  if (request.announced_bytes > max_request_bytes_) {
    return Plain(413, absl::StrCat("a request may have at most ", max_request_bytes_, " bytes"));
  }
  if (is_draining_ && path != "/healthz" && path != "/metrics") return Plain(503, "stopping");
  return std::nullopt;
}

HttpResponse CompileService::Answer(const HttpRequest& request) {
  if (request.path == kCompileRoute) return Compile(request.body);
  if (request.path != "/metrics") return Plain(200, "ok");
  return {200, Metrics(), {{"Content-Type", "text/plain; version=0.0.4"}}};
}

HttpResponse CompileService::Compile(const std::string& body) {
  const std::optional<CompileRequest> request = DecodeCompileRequest(body);
  if (!request || request->compiler.empty())
    return Plain(400, "the body is not a frit.service.Request");
  if (request->compiler != CompilerIdentity())
    return Plain(409, "this service is Frit " + CompilerIdentity());
  if (request->kernels.size() > kMaxKernelsPerRequest) {
    return Plain(413,
                 absl::StrCat("a request may have at most ", kMaxKernelsPerRequest, " kernels"));
  }
  absl::StatusOr<std::string> response = supply_.Respond(request->kernels);
  if (response.ok()) return {200, *std::move(response), {{"Content-Type", kProtobufType}}};
  // Not 500, which a balancer might try on each replica in turn.
  return Plain(absl::IsResourceExhausted(response.status()) ? 503 : 422,
               response.status().message());
}

HttpResponse CompileService::Conclude(const HttpRequest& request, HttpResponse response) {
  const double seconds =
      std::chrono::duration<double>(std::chrono::steady_clock::now() - request.start).count();
  std::string line =
      absl::StrFormat("time=%.3f peer=%s method=%s path=%s status=%d in=%d out=%d ms=%.2f",
                      static_cast<double>(NanosecondsSince1970()) / 1e9, request.peer,
                      Quoted(request.method), Quoted(request.path), response.status,
                      request.body.size(), response.body.size(), 1e3 * seconds);
  if (response.status != 200) {
    line +=
        " error=" + Quoted(absl::string_view(response.body).substr(0, response.body.size() - 1));
  }
  std::fputs((line + "\n").c_str(), stderr);
  if (request.path != kCompileRoute) return response;

  const std::scoped_lock lock(mutex_);
  ++requests_by_status_[response.status];
  request_seconds_ += seconds;
  for (auto& [bound, count] : requests_within_seconds_) count += seconds <= bound ? 1 : 0;
  return response;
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
