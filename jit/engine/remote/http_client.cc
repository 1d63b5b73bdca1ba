#include "jit/engine/remote/http_client.h"

#include <curl/curl.h>

#include <future>
#include <memory>

#include "absl/strings/strip.h"
#include "jit/engine/protocol/protocol.h"
#include "jit/engine/protocol/shared_library.h"
#include "runtime/base/exceptions.h"
#include "runtime/files/write_queue.h"

namespace frit {
namespace {

struct Curl {
  static const Curl& Get() {
    static const Curl& curl = *new Curl;
    return curl;
  }

  SharedLibrary library{"libcurl.so.4", "libcurl4"};
  FRIT_IMPORT(curl_global_init);
  FRIT_IMPORT(curl_easy_init);
  FRIT_IMPORT(curl_easy_setopt);
  FRIT_IMPORT(curl_easy_perform);
  FRIT_IMPORT(curl_easy_getinfo);
  FRIT_IMPORT(curl_easy_strerror);
  FRIT_IMPORT(curl_easy_cleanup);
  FRIT_IMPORT(curl_slist_append);
  FRIT_IMPORT(curl_slist_free_all);
  bool is_ready = library.status().ok() && curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK;
};

size_t Receive(char* bytes, size_t /*one*/, size_t size, void* destination) {
  auto& body = *static_cast<std::string*>(destination);
  if (body.size() + size > kMaxResponseBytes) return 0;
  const absl::Status appended = CatchExceptions([&] {
    body.append(bytes, size);
    return absl::OkStatus();
  });
  return appended.ok() ? size : 0;
}

}  // namespace

absl::StatusOr<HttpAnswer> PostToService(const RemoteFlags& flags, absl::string_view route,
                                         absl::string_view body) {
  const Curl& curl = Curl::Get();
  FRIT_RETURN_IF_ERROR(curl.library.status());
  const std::unique_ptr<CURL, void (*)(CURL*)> handle(
      curl.is_ready ? curl.curl_easy_init() : nullptr, curl.curl_easy_cleanup);
  const std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers(
      curl.curl_slist_append(nullptr, "Expect:"), curl.curl_slist_free_all);
  if (handle == nullptr || headers == nullptr) return Unavailable("libcurl cannot start");
  curl.curl_slist_append(headers.get(), absl::StrCat("Content-Type: ", kProtobufType).c_str());
  if (!flags.token.empty()) {
    curl.curl_slist_append(headers.get(), ("Authorization: Bearer " + flags.token).c_str());
  }

  HttpAnswer answer;
  // The parentheses keep curl.h's macros of the same names out.
  const auto set = [&](CURLoption option, auto value) {
    (curl.curl_easy_setopt)(handle.get(), option, value);
  };
  set(CURLOPT_URL, absl::StrCat(absl::StripSuffix(flags.service_url, "/"), route).c_str());
  set(CURLOPT_PROXY, "");
  set(CURLOPT_HTTPHEADER, headers.get());
  set(CURLOPT_POSTFIELDS, body.data());
  set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(body.size()));
  set(CURLOPT_WRITEFUNCTION, &Receive);
  set(CURLOPT_WRITEDATA, &answer.body);
  set(CURLOPT_CONNECTTIMEOUT_MS, long{flags.timeout_ms});
  set(CURLOPT_TIMEOUT_MS, long{flags.service_timeout_ms});
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_QUICK_EXIT, 1L);  // After a timeout, do not wait for the name resolver.
  if (!flags.ca_file.empty()) set(CURLOPT_CAINFO, flags.ca_file.c_str());
  // With NOSIGNAL, libcurl's TLS library may raise SIGPIPE, which would end the host.
  std::future<CURLcode> transfer = std::async(std::launch::async, [&] {
    BlockSignalsOfFailedWrites();
    return curl.curl_easy_perform(handle.get());
  });
  if (const CURLcode code = transfer.get(); code != CURLE_OK) {
    if (code == CURLE_OPERATION_TIMEDOUT) {
      return Unavailable("it did not connect within ", flags.timeout_ms, " ms and answer within ",
                         flags.service_timeout_ms, " ms");
    }
    return Unavailable(code == CURLE_WRITE_ERROR ? "its answer is too long"
                                                 : curl.curl_easy_strerror(code));
  }
  long status = 0;
  curl_off_t retry_after = 0;
  (curl.curl_easy_getinfo)(handle.get(), CURLINFO_RESPONSE_CODE, &status);
  (curl.curl_easy_getinfo)(handle.get(), CURLINFO_RETRY_AFTER, &retry_after);
  answer.status = status;
  answer.retry_after_seconds = retry_after;
  return answer;
}

}  // namespace frit
