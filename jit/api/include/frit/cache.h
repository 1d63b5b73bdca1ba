/* Frit's C API for inspecting and maintaining the cache of compiled code: what `frit cache` does.
 * The conventions are those of <frit/frit.h>. */
#ifndef FRIT_CACHE_H_
#define FRIT_CACHE_H_

#include "frit/frit.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct FritCacheRequest {
  size_t struct_size;
  /* "ls", "show", "stats", "why", "verify", "prune", "clear", "export" or "import". */
  const char* command;
  /* As a session's. They say where the cache is, and override FRIT_FLAGS. */
  const char* const* flags;
  size_t flag_count;
  /* The start of a key; for export and import, a file. */
  const char* operand;

  /* Conditions on the entries of ls, why, prune and export. */
  const char* kind;
  const char* target;
  const char* model; /* Any part of its name. */
  const char* op;
  const char* compiler; /* The start of its identity. */
  double unused_seconds;
  int32_t other_compilers;

  int32_t reverse;
  const char* sort; /* "used", "created", "size", "time", "model" or "key". */
  size_t limit;

  int32_t trim;           /* Prune to --cache_max_bytes even though there are conditions. */
  int32_t remove_damaged; /* For verify. */
  int32_t dry_run;        /* For prune and clear. */
  int32_t json;           /* Answer with one JSON object, and not with text for people. */
  int32_t remote;         /* Read --remote_cache, and not the directory. */
} FritCacheRequest;

typedef struct FritCacheAnswer FritCacheAnswer;

FRIT_API FritError* frit_cache_run(const FritCacheRequest* request, FritCacheAnswer** answer);
FRIT_API const char* frit_cache_answer_text(const FritCacheAnswer* answer);
/* How many damaged entries verify or import found. */
FRIT_API size_t frit_cache_answer_problem_count(const FritCacheAnswer* answer);
FRIT_API void frit_cache_answer_free(FritCacheAnswer* answer);

#ifdef __cplusplus
}
#endif

#endif /* FRIT_CACHE_H_ */
