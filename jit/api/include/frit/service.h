/* Frit's C API for a fleet: what `frit keygen` and `frit serve` do. The conventions are those of
 * <frit/frit.h>. */
#ifndef FRIT_SERVICE_H_
#define FRIT_SERVICE_H_

#include "frit/frit.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Writes PREFIX.secret and PREFIX.public, neither of which may exist. */
FRIT_API FritError* frit_keys_generate(const char* prefix);

typedef struct FritServiceOptions {
  size_t struct_size;
  /* As a session's: the signing key, the token and the caches. They override FRIT_FLAGS. */
  const char* const* flags;
  size_t flag_count;
  /* Required: the path and arguments of a program that calls frit_service_work. */
  const char* const* worker_command;
  size_t worker_command_count;
  const char* listen;   /* "HOST:PORT". */
  const char* tls_cert; /* PEM files. */
  const char* tls_key;
  int32_t workers;
  int32_t max_queue;
  int32_t max_request_bytes;
  int32_t max_requests;
  int32_t compile_timeout_ms;
} FritServiceOptions;

typedef struct FritService FritService;

/* It serves on its own threads, and logs to standard error. */
FRIT_API FritError* frit_service_start(const FritServiceOptions* options, FritService** service);
/* Such as "http://127.0.0.1:7420". */
FRIT_API const char* frit_service_url(const FritService* service);
/* Refuses new requests, and returns when the others have been answered. */
FRIT_API void frit_service_free(FritService* service);

/* Compiles for the service that started this process, and returns when that has no more use for it.
 */
FRIT_API FritError* frit_service_work(void);

#ifdef __cplusplus
}
#endif

#endif /* FRIT_SERVICE_H_ */
