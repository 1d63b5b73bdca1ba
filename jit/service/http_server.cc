#include "jit/service/http_server.h"

#include <fcntl.h>
#include <microhttpd.h>
#include <netdb.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <condition_variable>
#include <mutex>
#include <utility>

#include "absl/strings/numbers.h"
#include "jit/engine/protocol/shared_library.h"
#include "jit/engine/protocol/url.h"
#include "runtime/base/exceptions.h"

namespace frit {
namespace {

constexpr unsigned kIdleSeconds = 15;
constexpr std::chrono::seconds kTimeForBody{15};
// Closing on a client that is still sending would lose the refusal, so a body up to this is read.
constexpr size_t kMaxDiscardedBytes = size_t{64} << 20;

struct Microhttpd {
  SharedLibrary library{"libmicrohttpd.so.12", "libmicrohttpd12"};
  FRIT_IMPORT(MHD_start_daemon);
  FRIT_IMPORT(MHD_stop_daemon);
  FRIT_IMPORT(MHD_get_connection_info);
  FRIT_IMPORT(MHD_lookup_connection_value);
  FRIT_IMPORT(MHD_create_response_from_buffer);
  FRIT_IMPORT(MHD_add_response_header);
  FRIT_IMPORT(MHD_queue_response);
  FRIT_IMPORT(MHD_destroy_response);
};

std::string AddressText(const sockaddr* address) {
  const bool is_v6 = address->sa_family == AF_INET6;
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  getnameinfo(address, is_v6 ? sizeof(sockaddr_in6) : sizeof(sockaddr_in), host.data(), host.size(),
              port.data(), port.size(), NI_NUMERICHOST | NI_NUMERICSERV);
  return absl::StrCat(is_v6 ? "[" : "", host.data(), is_v6 ? "]:" : ":", port.data());
}

class Daemon final : public HttpServer {
 public:
  explicit Daemon(Options options) : options_(std::move(options)) {}

  absl::Status Start(const FileDescriptor& socket) {
    FRIT_RETURN_IF_ERROR(mhd_.library.status());
    const bool uses_tls = !options_.certificate.empty();
    const int listening = fcntl(socket.get(), F_DUPFD_CLOEXEC, 0);
    std::array<MHD_OptionItem, 7> settings = {
        {{MHD_OPTION_LISTEN_SOCKET, listening, nullptr},
         {MHD_OPTION_CONNECTION_LIMIT, options_.max_connections, nullptr},
         {MHD_OPTION_CONNECTION_TIMEOUT, kIdleSeconds, nullptr},
         {MHD_OPTION_NOTIFY_COMPLETED, reinterpret_cast<intptr_t>(&OnEnd), this},
         {uses_tls ? MHD_OPTION_HTTPS_MEM_CERT : MHD_OPTION_END, 0, options_.certificate.data()},
         {MHD_OPTION_HTTPS_MEM_KEY, 0, options_.private_key.data()},
         {MHD_OPTION_END, 0, nullptr}}};
    const unsigned mode = MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD |
                          MHD_USE_ITC | (uses_tls ? MHD_USE_TLS : 0);
    daemon_ = mhd_.MHD_start_daemon(mode, 0, nullptr, nullptr, &OnData, this, MHD_OPTION_ARRAY,
                                    settings.data(), MHD_OPTION_END);
    if (daemon_ != nullptr) return absl::OkStatus();
    return FailedPrecondition("the HTTP server cannot start",
                              uses_tls ? ": are the certificate and its key a pair, in PEM?" : "");
  }

  ~Daemon() override {
    if (daemon_ == nullptr) return;
    std::unique_lock lock(mutex_);
    request_ended_.wait_for(lock, options_.longest_drain, [&] { return admitted_ == 0; });
    lock.unlock();
    mhd_.MHD_stop_daemon(daemon_);
  }

 private:
  struct Exchange {
    HttpRequest request;
    std::optional<HttpResponse> early_answer;  // The screen's.
    size_t received_bytes = 0;
    bool is_admitted = false;
    bool is_concluded = false;
  };

  // It is called with the headers, with each piece of the body, and at the end.
  static MHD_Result OnData(void* self, MHD_Connection* connection, const char* path,
                           const char* method, const char* /*version*/, const char* bytes,
                           size_t* size, void** state) {
    Daemon& daemon = *static_cast<Daemon*>(self);
    const auto step = [&]() -> absl::StatusOr<MHD_Result> {
      if (*state == nullptr) return daemon.Begin(connection, path, method, *state);
      Exchange& exchange = *static_cast<Exchange*>(*state);
      if (*size == 0) return daemon.Respond(connection, exchange);
      return daemon.Receive({bytes, std::exchange(*size, 0)}, exchange);
    };
    return CatchExceptions(step).value_or(MHD_NO);
  }

  static void OnEnd(void* self, MHD_Connection* /*connection*/, void** state,
                    MHD_RequestTerminationCode /*reason*/) {
    const std::unique_ptr<Exchange> exchange(
        static_cast<Exchange*>(std::exchange(*state, nullptr)));
    if (exchange == nullptr) return;
    Daemon& daemon = *static_cast<Daemon*>(self);
    CatchExceptions([&] {
      if (!exchange->is_concluded) daemon.options_.conclude(exchange->request, nullptr);
      return absl::OkStatus();
    }).IgnoreError();
    const std::scoped_lock lock(daemon.mutex_);
    if (exchange->is_admitted && --daemon.admitted_ == 0) daemon.request_ended_.notify_all();
  }

  MHD_Result Begin(MHD_Connection* connection, const char* path, const char* method, void*& state) {
    const auto header = [&](const char* name) {
      const char* value = mhd_.MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
      return value != nullptr ? value : "";
    };
    const MHD_ConnectionInfo* peer =
        mhd_.MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS);
    auto* exchange = new Exchange{{.peer = AddressText(peer->client_addr),
                                   .method = method,
                                   .path = path,
                                   .authorization = header("Authorization"),
                                   .start = std::chrono::steady_clock::now()}};
    state = exchange;
    HttpRequest& request = exchange->request;
    if (!absl::SimpleAtoi(header("Content-Length"), &request.body_bytes)) request.body_bytes = 0;
    {
      const std::scoped_lock lock(mutex_);
      request.others = admitted_;
      exchange->early_answer = options_.screen(request);
      exchange->is_admitted = !exchange->early_answer;
      if (exchange->is_admitted) ++admitted_;
    }
    const bool cuts_short = exchange->early_answer && request.body_bytes > kMaxDiscardedBytes;
    return cuts_short ? Respond(connection, *exchange) : MHD_YES;
  }

  MHD_Result Receive(absl::string_view piece, Exchange& exchange) const {
    HttpRequest& request = exchange.request;
    exchange.received_bytes += piece.size();
    request.body_bytes = std::max(request.body_bytes, exchange.received_bytes);
    if (exchange.early_answer || request.body_bytes > options_.max_body_bytes) {
      request.body = std::string();
      if (exchange.received_bytes > kMaxDiscardedBytes) return MHD_NO;
    } else {
      request.body.append(piece.data(), piece.size());
    }
    return std::chrono::steady_clock::now() - request.start < kTimeForBody ? MHD_YES : MHD_NO;
  }

  MHD_Result Respond(MHD_Connection* connection, Exchange& exchange) const {
    HttpResponse response =
        exchange.early_answer ? *exchange.early_answer : options_.answer(exchange.request);
    exchange.is_concluded = true;
    options_.conclude(exchange.request, &response);
    MHD_Response* sent = mhd_.MHD_create_response_from_buffer(
        response.body.size(), response.body.data(), MHD_RESPMEM_MUST_COPY);
    if (sent == nullptr) return MHD_NO;
    for (const auto& [name, value] : response.headers) {
      mhd_.MHD_add_response_header(sent, name.c_str(), value.c_str());
    }
    const MHD_Result result = mhd_.MHD_queue_response(connection, response.status, sent);
    mhd_.MHD_destroy_response(sent);
    return result;
  }

  Microhttpd mhd_;
  Options options_;
  MHD_Daemon* daemon_ = nullptr;
  std::mutex mutex_;
  std::condition_variable request_ended_;
  int admitted_ = 0;
};

}  // namespace

absl::StatusOr<Listener> Listener::Open(const std::string& address, bool may_be_public) {
  const absl::StatusOr<HostAndPort> wanted = ParseHostAndPort(address, -1);
  FRIT_RETURN_IF_ERROR(Annotate(wanted.status(), "--listen=", address));
  const addrinfo hints = {.ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  if (const int error =
          getaddrinfo(wanted->host.c_str(), std::to_string(wanted->port).c_str(), &hints, &first)) {
    return InvalidArgument("--listen=", address, ": ", gai_strerror(error));
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> found(first, freeaddrinfo);
  const std::string numeric = AddressText(found->ai_addr);
  if (!may_be_public && !numeric.starts_with("127.") && !numeric.starts_with("[::1]")) {
    return InvalidArgument("--listen=", address, ": any address but loopback needs a --token_file");
  }

  FileDescriptor socket(::socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  const int yes = 1;
  sockaddr_storage bound = {};
  socklen_t size = sizeof(bound);
  if (setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &yes, sizeof(yes)) != 0 ||
      bind(socket.get(), found->ai_addr, found->ai_addrlen) != 0 ||
      listen(socket.get(), SOMAXCONN) != 0 ||
      getsockname(socket.get(), reinterpret_cast<sockaddr*>(&bound), &size) != 0) {
    return FileError("listen on", address);
  }
  return Listener{std::move(socket), AddressText(reinterpret_cast<sockaddr*>(&bound))};
}

absl::StatusOr<std::unique_ptr<HttpServer>> HttpServer::Start(Listener listener, Options options) {
  auto daemon = std::make_unique<Daemon>(std::move(options));
  FRIT_RETURN_IF_ERROR(daemon->Start(listener.socket));
  return daemon;
}

}  // namespace frit
