#include "frit/service.h"

#include <memory>
#include <utility>

#include "jit/api/boundary.h"
#include "jit/engine/protocol/signing.h"
#include "jit/service/compile_service.h"
#include "jit/service/worker.h"

struct FritService {
  std::unique_ptr<frit::CompileService> service;
};

namespace frit::api {
namespace {

absl::StatusOr<ServiceOptions> ReadServiceOptions(const FritServiceOptions* pointer) {
  FRIT_ASSIGN_OR_RETURN(const FritServiceOptions given, ReadStruct(pointer));
  FRIT_ASSIGN_OR_RETURN(const auto words, ReadStrings("flags", given.flags, given.flag_count));
  ServiceOptions options;
  FRIT_ASSIGN_OR_RETURN(options.flags, ResolveFlags(words));
  FRIT_ASSIGN_OR_RETURN(options.worker_command, ReadStrings("worker_command", given.worker_command,
                                                            given.worker_command_count));
  if (given.listen != nullptr && given.listen[0] != '\0') options.listen = given.listen;
  if (given.tls_cert != nullptr) options.certificate_file = given.tls_cert;
  if (given.tls_key != nullptr) options.private_key_file = given.tls_key;
  if (given.workers > 0) options.workers = given.workers;
  if (given.max_queue > 0) options.max_queue = given.max_queue;
  if (given.max_request_bytes > 0) options.max_request_bytes = given.max_request_bytes;
  if (given.max_requests > 0) options.max_requests = given.max_requests;
  if (given.compile_timeout_ms > 0) options.compile_timeout_ms = given.compile_timeout_ms;
  return options;
}

}  // namespace
}  // namespace frit::api

using namespace frit;
using namespace frit::api;

FritError* frit_keys_generate(const char* prefix) {
  return Guard(__func__, {prefix}, [&] { return GenerateKeyPair(prefix); });
}

FritError* frit_service_start(const FritServiceOptions* options, FritService** service) {
  return Guard(__func__, {options, service}, [&] {
    FRIT_ASSIGN_OR_RETURN(const ServiceOptions read, ReadServiceOptions(options));
    FRIT_ASSIGN_OR_RETURN(std::unique_ptr<CompileService> started, CompileService::Start(read));
    *service = new FritService{std::move(started)};
    return absl::OkStatus();
  });
}

const char* frit_service_url(const FritService* service) {
  return service != nullptr ? service->service->url().c_str() : "";
}

void frit_service_free(FritService* service) { delete service; }

FritError* frit_service_work(void) {
  return Guard(__func__, {}, [] {
    WorkForService();
    return absl::OkStatus();
  });
}
