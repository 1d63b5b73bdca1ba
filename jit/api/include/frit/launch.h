/* Frit for programs with an executor of their own: the rewrite alone, and the launch alone. The
 * TensorFlow plugin uses nothing else. The conventions are those of frit.h.
 *
 *   frit_engine_rewrite   GraphDef -> GraphDef, in which each cluster is a `_FritLaunch` node
 *   frit_launch_create    once for each such node
 *   frit_launch_run       each time that the node runs, on the caller's buffers
 *   frit_launch_fallback  a plain graph for the caller to run whenever a launch declines
 */
#ifndef FRIT_LAUNCH_H_
#define FRIT_LAUNCH_H_

#include "frit/frit.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Engines ---- */

/* Flags, threads, compiled plans and prepared weights, which its launches share. Thread-safe. What
 * it does is counted in the process's counters. */
typedef struct FritEngine FritEngine;

typedef struct FritEngineOptions {
  size_t struct_size;
  /* One flag each. FRIT_FLAGS overrides `default_flags`, and `flags` override FRIT_FLAGS. */
  const char* const* default_flags;
  size_t default_flag_count;
  const char* const* flags;
  size_t flag_count;
  /* Not NULL for launches on the caller's own GPU: the CUstream, of a primary context, that they
   * are queued on and that is never destroyed. A caller that cannot name its stream passes 1, with
   * its context current. Each launch then waits for that context, and has finished on return. */
  void* gpu_stream;
} FritEngineOptions;

/* `options` may be NULL. */
FRIT_API FritError* frit_engine_create(const FritEngineOptions* options, FritEngine** engine);
FRIT_API void frit_engine_free(FritEngine* engine);
/* Zero if the flags say --auto_jit=off. */
FRIT_API int32_t frit_engine_auto_jit(const FritEngine* engine);
/* Nonzero if the flags refer to nodes by name, so that the host must not fuse them first. */
FRIT_API int32_t frit_engine_names_nodes(const FritEngine* engine);
/* Nonzero if the flags say --device=gpu. */
FRIT_API int32_t frit_engine_uses_gpu(const FritEngine* engine);

typedef int32_t FritCopyDirection;
enum { FRIT_COPY_TO_HOST = 0, FRIT_COPY_TO_GPU = 1, FRIT_COPY_ON_GPU = 2 };

/* For an engine with a `gpu_stream`, and in its order. Host memory is done with on return. */
FRIT_API FritError* frit_engine_copy(FritEngine* engine, void* to, const void* from, size_t bytes,
                                     FritCopyDirection direction);

/* ---- The rewrite ---- */

/* A binary GraphDef that Frit made. */
typedef struct FritGraph FritGraph;

FRIT_API const void* frit_graph_data(const FritGraph* graph);
FRIT_API size_t frit_graph_size(const FritGraph* graph);
FRIT_API size_t frit_graph_launch_count(const FritGraph* graph);
/* The binary NodeDef of one of its launch nodes. */
FRIT_API FritError* frit_graph_launch(FritGraph* graph, size_t launch, const void** node_def,
                                      size_t* size);
FRIT_API void frit_graph_free(FritGraph* graph);

typedef struct FritRewriteOptions {
  size_t struct_size;
  /* Nodes that will be fetched or run. A graph with _Arg or _Retval nodes is a function, and needs
   * none. In any other graph, only what these need is clustered; with none, everything is. */
  const char* const* fetches;
  size_t fetch_count;
  /* More nodes whose names must remain. In a function they will only be run. In any other graph
   * they may be fed, and stay as they are; if any is given, all that will be fed must be. */
  const char* const* preserved;
  size_t preserved_count;
  /* Not zero if the executor cannot lock a variable for a launch. Ops that would need that then
   * stay outside clusters, and every input of a launch is a value. */
  int32_t values_only;
  /* Not zero to leave a graph alone unless every node is assigned to a device. That tells a graph
   * which is about to run from one that is being exported. Launches are then placed only in this
   * process, as TF_CONFIG names it, and in those of --tasks. */
  int32_t placed_only;
  /* Not zero if the executor hears of timeouts and failures only between nodes. A launch that holds
   * a loop then writes no variable, has the attribute `deferred`, and gives a ticket of type uint8.
   * A loop of the graph's own asks `_FritAwait(ticket) -> bool` until that is false, and then
   * `_FritFinish(ticket)` gives the results. The executor supplies both ops. */
  int32_t defers_loops;
  /* Not zero if some fetches may be made before all the feeds are given. */
  int32_t may_run_in_parts;
  /* Returns non-zero for an op that Frit lacks if it never waits for another node or thread. No
   * cluster lies on both sides of any other. May be NULL. */
  int32_t (*never_waits)(void* user_data, const char* op);
  void* user_data;
  /* For an executor whose graphs hold only the signatures of their functions. Gives the binary
   * FunctionDef, which must last until the next call, or NULL. Calls that are marked for XLA are
   * then compiled if that gives the same results. May be NULL. */
  const void* (*find_function)(void* user_data, const char* name, size_t* size);
  /* Writes the extents of a node's first output, with -1 for those that it does not know, and
   * returns how many there are, or -1 if it does not know or they are more than `capacity`. Ops
   * that compile only for small matrices need it, unless they have `_output_shapes`. May be NULL.
   */
  int32_t (*shape_of)(void* user_data, const char* node, int64_t* extents, int32_t capacity);
  /* Not zero if the executor supplies inputs of the kind FRIT_INPUT_COUNTER. The random ops of a
   * function that writes variables are then compiled too. */
  int64_t keeps_counters;
  /* Not zero if the executor can run launches on its GPUs, in engines with a `gpu_stream`. In a
   * graph with nodes on a GPU, those are then clustered instead of the CPU's. */
  int64_t serves_gpu;
} FritRewriteOptions;

/* Takes a binary GraphDef, whose calls should be inlined. Ops that Frit does not know pass through.
 * Gives NULL if there is nothing to change, as in a graph that has launch nodes already. `options`
 * may be NULL. */
FRIT_API FritError* frit_engine_rewrite(FritEngine* engine, const void* graph_def, size_t size,
                                        const FritRewriteOptions* options, FritGraph** rewritten);

/* ---- The launch ---- */

/* One launch node, and the plans compiled for it. Any number of threads may run it at once. */
typedef struct FritLaunch FritLaunch;

/* Takes the binary NodeDef of a node that frit_engine_rewrite made. */
FRIT_API FritError* frit_launch_create(FritEngine* engine, const void* node_def, size_t size,
                                       FritLaunch** launch);
FRIT_API void frit_launch_free(FritLaunch* launch);

/* What an input of a launch node is. Values come first, then variables and counters, and guards
 * last. */
typedef int32_t FritInputKind;
enum {
  FRIT_INPUT_VALUE = 0,
  /* A constant, or what a read of a variable gave. Worth marking stable. */
  FRIT_INPUT_WEIGHT = 1,
  /* A variable's handle. The caller locks the variable, and passes its memory. */
  FRIT_INPUT_VARIABLE = 2,
  /* A scalar that says whether the variable at `variable` is initialised. If it is not, the
   * caller passes that input with the type FRIT_DTYPE_UNKNOWN, and the launch declines. Guards
   * are not passed to frit_launch_run. */
  FRIT_INPUT_GUARD = 3,
  /* A random op's state, which is no input of the node. The caller keeps three int64 for as long as
   * it would have kept that op's kernel, and locks and passes them as a variable that is written.
   * They start as {0, seeds[1], seeds[0]}, or at random if both seeds are 0. */
  FRIT_INPUT_COUNTER = 4
};

typedef struct FritLaunchInputInfo {
  size_t struct_size;
  FritInputKind kind;
  FritDType dtype;  /* Of a variable, its value's. */
  int32_t written;  /* Whether the launch overwrites the variable. Its shape never changes. */
  int32_t gathered; /* Whether the launch gathers from it, so that a copy would be wasteful. */
  size_t variable;  /* For a guard. */
  const char* user; /* For a variable, the first node that uses it, and that node's op. */
  const char* user_op;
  int64_t seeds[2]; /* For a counter. */
  int64_t
      is_constant; /* Whether the code depends on its value, so that it is always on the host. */
} FritLaunchInputInfo;

FRIT_API size_t frit_launch_input_count(const FritLaunch* launch);
FRIT_API size_t frit_launch_output_count(const FritLaunch* launch);
FRIT_API FritError* frit_launch_input(const FritLaunch* launch, size_t input,
                                      FritLaunchInputInfo* info);

/* A dense row-major array in the caller's memory, aligned for its elements. Two variables with
 * the same `data` are the same variable. No other input may overlap one that is written. */
typedef struct FritBuffer {
  size_t struct_size;
  FritDType dtype;
  int32_t rank;
  const int64_t* shape;
  void* data;
  /* Not zero promises that the memory stays as it is for as long as Frit retains it. Work on it,
   * such as packing weights, is then done once for each address. Ignored for variables. */
  int64_t stable;
  /* Not zero if the owner of a stable input may write to it after all. Frit then keeps a copy, and
   * compares them in each run. */
  int64_t may_be_overwritten;
} FritBuffer;

typedef struct FritLaunchRun {
  size_t struct_size;
  const FritBuffer* inputs; /* One for each input but the guards. */
  size_t input_count;
  FritTensor** outputs; /* Each is set to a new tensor in host memory. */
  size_t output_count;
  /* Keeps an input's memory alive and unchanged, and returns what `release` is later called with,
   * on any thread. Frit retains stable inputs, and values that an output shares. Without these two,
   * nothing is stable and such outputs are copies. */
  void* (*retain)(void* user_data, size_t input);
  void (*release)(void* retained);
  void* user_data;
  /* Returns non-zero once only Frit holds what was retained, so that it can free that weight and
   * its packed forms. Called on any thread. May be NULL. */
  int32_t (*is_abandoned)(void* retained);
  /* As in FritRunOptions, but compiling does not count. A launch that updates variables in place
   * runs to its end. */
  double timeout_seconds;
  const FritCancellation* cancellation;
  /* For an engine with a `gpu_stream`, whose inputs and outputs are on the GPU. Gives memory that
   * is reused in the order of that stream and aligned to 256 bytes, and returns what `release` is
   * later called with, or NULL. The data of each output that has elements is then the whole of one
   * of this run's allocations, or of an input that is a value. `retain` is not used. */
  void* (*allocate)(void* user_data, size_t bytes, void** address);
} FritLaunchRun;

/* Sets `*ran` to 1, or to 0 if the launch declines: its plan is not compiled yet or cannot be, it
 * lacks memory, or one of the graph's checks fails. Then, as after an error, no variable or output
 * has changed. */
FRIT_API FritError* frit_launch_run(FritLaunch* launch, const FritLaunchRun* run, int32_t* ran);

/* The cluster's original nodes, as a graph of standard ops that takes every input by value. It
 * depends on `inputs` only in which of them are the same variable, and which are missing. Leave
 * those out, and to run it:
 *
 *   1. Feed `frit/argument_I` with input I, fetch each `frit/result_J`, and run `frit/body`.
 *   2. If it writes variables, then even after an error, fetch `frit/final_I` for each variable I
 *      that is written, and run `frit/finish`. The values are those variables' new contents.
 *
 * It keeps written variables between the two steps, so such runs must not overlap. */
FRIT_API FritError* frit_launch_fallback(const FritLaunch* launch, const FritBuffer* inputs,
                                         size_t input_count, FritGraph** graph);

#ifdef __cplusplus
}
#endif

#endif /* FRIT_LAUNCH_H_ */
