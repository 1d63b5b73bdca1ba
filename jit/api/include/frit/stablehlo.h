/* Compiles and runs StableHLO modules, such as JAX makes. Frit's plugins for JAX use nothing else
 * but engines and tensors. The conventions are those of frit.h. */

#ifndef FRIT_STABLEHLO_H_
#define FRIT_STABLEHLO_H_

#include "frit/device.h"
#include "frit/launch.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A module, and the code for its function `main`. Any number of threads may use it at once. */
typedef struct FritModule FritModule;

typedef struct FritModuleOptions {
  size_t struct_size;
  /* Not zero for a launch node in XLA:CPU. It is then compiled for the host, and ops that XLA runs
   * sooner are declined too. */
  int64_t is_inside_xla;
  /* If there is one, the engine keeps the module once it is compiled, for as long as
   * --memory_cache_max_bytes allows, and gives it for that key without reading the bytes. */
  const char* key;
  size_t key_size;
} FritModuleOptions;

/* Takes a portable artifact of StableHLO 0.15 to 1.24. Ops that Frit declines are no error until
 * it is compiled. `options` may be NULL. */
FRIT_API FritError* frit_module_read(FritEngine* engine, const void* bytes, size_t size,
                                     const FritModuleOptions* options, FritModule** module);
FRIT_API void frit_module_free(FritModule* module);

/* The ops that Frit declines. A refusal's node is the name in the op's location. */
FRIT_API size_t frit_module_refusal_count(const FritModule* module);
FRIT_API FritError* frit_module_refusal(const FritModule* module, size_t refusal,
                                        FritRefusalInfo* info);

typedef struct FritModuleInfo {
  size_t struct_size;
  const char* name;
  size_t input_count;
  size_t output_count;
  int64_t takes_long; /* Whether a run is likely to take a millisecond or more. */
} FritModuleInfo;

typedef struct FritModuleArrayInfo {
  size_t struct_size;
  FritDType dtype;
  int32_t rank;
  const int64_t* shape;
  int32_t is_donated; /* Of an input. */
  int32_t result;     /* The output that is to take a donated input's memory, or -1. */
} FritModuleArrayInfo;

/* Each of the rest compiles the module, unless that has been done. */
FRIT_API FritError* frit_module_compile(FritModule* module, FritModuleInfo* info);
FRIT_API FritError* frit_module_input(FritModule* module, size_t input, FritModuleArrayInfo* info);
FRIT_API FritError* frit_module_output(FritModule* module, size_t output,
                                       FritModuleArrayInfo* info);

/* Runs on dense row-major arrays in the caller's host memory. An output overlaps nothing, except
 * that it may have the address of the input whose `result` it is. After an error, the outputs hold
 * anything. `cancellation` may be NULL. */
FRIT_API FritError* frit_module_run_in_place(FritModule* module, void* const* inputs,
                                             size_t input_count, void* const* outputs,
                                             size_t output_count,
                                             const FritCancellation* cancellation);

/* Runs on tensors, and gives new ones on the engine's device. Where `gives` is not zero, the caller
 * gives that input up: it may be overwritten, and can afterwards only be freed. Weights that come
 * again and again are prepared once. `gives` and `cancellation` may be NULL. */
FRIT_API FritError* frit_module_run(FritModule* module, FritDeviceTensor* const* inputs,
                                    const uint8_t* gives, size_t input_count,
                                    FritDeviceTensor** outputs, size_t output_count,
                                    const FritCancellation* cancellation);

/* The ordinal of the engine's GPU, or -1 if it runs on the host. Fails if it cannot open it. */
FRIT_API FritError* frit_engine_device(FritEngine* engine, int* ordinal);
/* A copy of `host`, in memory of Frit's own on the engine's device. */
FRIT_API FritError* frit_engine_upload(FritEngine* engine, const FritTensor* host,
                                       FritDeviceTensor** tensor);
/* Waits for all that is queued on the engine's device. */
FRIT_API FritError* frit_engine_synchronize(FritEngine* engine);

#ifdef __cplusplus
}
#endif

#endif /* FRIT_STABLEHLO_H_ */
