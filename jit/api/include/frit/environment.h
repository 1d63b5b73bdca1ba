/* What Frit makes of this machine and of FRIT_FLAGS: what `frit doctor` starts from. The
 * conventions are those of <frit/frit.h>. */
#ifndef FRIT_ENVIRONMENT_H_
#define FRIT_ENVIRONMENT_H_

#include "frit/frit.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef int32_t FritSubject;
enum {
  /* "words": FRIT_FLAGS, split or read from its file, passwords included. "auto_jit": whether they
   * switch Frit on inside a framework. "device": "cpu" or "gpu". */
  FRIT_SUBJECT_FLAGS = 0,
  /* "name", "vector_bits" and "threads". */
  FRIT_SUBJECT_CPU = 1,
  /* "name", "arch" and "cuda". It opens the GPU, and fails if there is none to use. */
  FRIT_SUBJECT_GPU = 2,
  /* "directory", empty if it is off, and "read_only". It makes the directory, as a compilation
   * would, and fails if that cannot be used. */
  FRIT_SUBJECT_CACHE = 3
};

/* Gives a tensor of one string, a JSON object with the fields above. `flags` override FRIT_FLAGS.
 */
FRIT_API FritError* frit_environment_describe(FritSubject subject, const char* const* flags,
                                              size_t flag_count, FritTensor** json);

#ifdef __cplusplus
}
#endif

#endif /* FRIT_ENVIRONMENT_H_ */
