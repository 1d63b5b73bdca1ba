#include "jit/cli/service_commands.h"

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdio>

#include "frit/service.h"
#include "jit/cli/report.h"

namespace frit::cli {
namespace {

void Keygen(const CommandLine& line, Report& report) {
  const std::string& prefix = line.operand();
  detail::Check(frit_keys_generate(prefix.c_str()));
  report.Line("Wrote %s.secret, for --signing_key, and %s.public, for --trusted_keys", prefix,
              prefix);
  report.json = {{"secret", prefix + ".secret"}, {"public", prefix + ".public"}};
}

FritService* StartService(const CommandLine& line) {
  const auto number = [&](const char* option) {
    return static_cast<int32_t>(std::min<int64_t>(line.WholeNumber(option, 0), INT32_MAX));
  };
  const std::vector<const char*> flags = detail::CStrings(line.flags());
  constexpr std::array kWorker = {"/proc/self/exe", "serve", "--worker"};
  const std::string listen = line.Text("listen");
  const std::string certificate = line.Text("tls_cert");
  const std::string key = line.Text("tls_key");
  const FritServiceOptions options = {.struct_size = sizeof(options),
                                      .flags = flags.data(),
                                      .flag_count = flags.size(),
                                      .worker_command = kWorker.data(),
                                      .worker_command_count = kWorker.size(),
                                      .listen = listen.c_str(),
                                      .tls_cert = certificate.c_str(),
                                      .tls_key = key.c_str(),
                                      .workers = number("workers"),
                                      .max_queue = number("max_queue"),
                                      .max_request_bytes = number("max_request_bytes"),
                                      .max_requests = number("max_requests"),
                                      .compile_timeout_ms = number("compile_timeout_ms")};
  FritService* service = nullptr;
  try {
    detail::Check(frit_service_start(&options, &service));
  } catch (const Error& error) {
    if (error.code() == FRIT_INVALID_ARGUMENT) throw UsageError(error.what());
    throw;
  }
  return service;
}

void Serve(const CommandLine& line, Report& report) {
  if (line.Has("worker")) return detail::Check(frit_service_work());
  // The service's threads inherit this mask, so only sigwait hears the signals.
  sigset_t stop;
  sigemptyset(&stop);
  sigaddset(&stop, SIGINT);
  sigaddset(&stop, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &stop, nullptr);
  std::signal(SIGPIPE, SIG_IGN);

  FritService* service = StartService(line);
  report.json["url"] = frit_service_url(service);
  std::fprintf(stderr, "frit: listening on %s\n", frit_service_url(service));
  int received = 0;
  sigwait(&stop, &received);
  std::fputs("frit: draining\n", stderr);
  sigdelset(&stop, SIGTERM);
  pthread_sigmask(SIG_UNBLOCK, &stop, nullptr);  // Ctrl-C now ends it at once.
  frit_service_free(service);
}

}  // namespace

Command KeygenCommand() {
  return {.name = "keygen",
          .usage = "PREFIX",
          .summary = "Write a key pair for signing shared code: PREFIX.secret and PREFIX.public",
          .run = Keygen,
          .operand = "PREFIX"};
}

Command ServeCommand() {
  return {.name = "serve",
          .usage = "--signing_key FILE [--listen HOST:PORT]",
          .summary = "Compile kernels for clients that have --compile_service",
          .options = {{"listen", "HOST:PORT",
                       "Beyond loopback, it needs --token_file (default: 127.0.0.1:7420)"},
                      {"tls_cert", "FILE", "Serve HTTPS with this certificate chain, in PEM"},
                      {"tls_key", "FILE", "Its private key"},
                      {"workers", "N", "Processes that compile (default: one for each CPU)"},
                      {"max_queue", "N",
                       "Kernels that may wait, before requests are refused (default: 512)"},
                      {"max_request_bytes", "N", "The largest request (default: 4194304)"},
                      {"max_requests", "N",
                       "Requests that may be open, before more are refused (default: 256)"},
                      {"compile_timeout_ms", "N", "The time for one kernel (default: 20000)"},
                      {"worker", nullptr, "Be a worker process. The service passes this itself"}},
          .run = Serve,
          .flags = {"signing_key", "token_file", "remote_cache", "remote_cache_ttl",
                    "remote_timeout_ms", "trusted_keys", "cache_dir", "cache_max_bytes",
                    "memory_cache_max_bytes"}};
}

}  // namespace frit::cli
