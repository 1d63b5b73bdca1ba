/* What `frit compile --aot` does. The conventions are those of <frit/frit.h>. */
#ifndef FRIT_AOT_H_
#define FRIT_AOT_H_

#include "frit/frit.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct FritAotOptions {
  size_t struct_size;
  const char* directory;  /* Required. It is created if need be. */
  const char* name;       /* Of the files. NULL or empty takes it from the model's path. */
  const char* class_name; /* It may have namespaces. NULL or empty takes it from `name`. */
} FritAotOptions;

/* Writes a static library, its header, a test and a benchmark, for the shapes of `inputs` and the
 * session's --arch. The library starts from the session's variables as they are now, and the
 * session is left as it was. `summary` becomes a new tensor that holds one string, of JSON. */
FRIT_API FritError* frit_call_compile_ahead(const FritCall* call, const FritAotOptions* options,
                                            const FritTensor* const* inputs, size_t input_count,
                                            FritTensor** summary);

#ifdef __cplusplus
}
#endif

#endif /* FRIT_AOT_H_ */
