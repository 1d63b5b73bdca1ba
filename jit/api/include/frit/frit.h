/* Frit's C API: load a TensorFlow model, and run it compiled.
 *
 * Errors. A function that can fail returns a FritError, which the caller frees, or NULL on success.
 * After an error, what it was to give back is untouched.
 *
 * Objects. Each has a frit_*_free function, which accepts NULL, and they may be freed in any order.
 * Pointers that an object hands out last as long as it does.
 *
 * Threads. Any number of threads may use a session, a call or a cancellation at once, and may read
 * one tensor. Changing a tensor or a tensor map needs it to oneself.
 *
 * Versions. Functions, fields and constants are only ever added. Each struct starts with its size:
 * initialise it with FRIT_INIT, and a program keeps working with later libraries. A zero field
 * always means the default.
 */
#ifndef FRIT_FRIT_H_
#define FRIT_FRIT_H_

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define FRIT_API __attribute__((visibility("default")))

/* FritSessionOptions options = FRIT_INIT(FritSessionOptions); */
#define FRIT_INIT(Type) {.struct_size = sizeof(Type)}

/* The library's version, such as "0.1.0". */
FRIT_API const char* frit_version(void);

/* ---- Errors ---- */

typedef struct FritError FritError;

/* The numbers are those of TensorFlow, Abseil and gRPC. */
typedef int32_t FritCode;
enum {
  FRIT_OK = 0,
  FRIT_CANCELLED = 1,
  FRIT_UNKNOWN = 2,
  FRIT_INVALID_ARGUMENT = 3,
  FRIT_DEADLINE_EXCEEDED = 4,
  FRIT_NOT_FOUND = 5,
  FRIT_ALREADY_EXISTS = 6,
  FRIT_PERMISSION_DENIED = 7,
  FRIT_RESOURCE_EXHAUSTED = 8,
  FRIT_FAILED_PRECONDITION = 9,
  FRIT_ABORTED = 10,
  FRIT_OUT_OF_RANGE = 11,
  FRIT_UNIMPLEMENTED = 12,
  FRIT_INTERNAL = 13,
  FRIT_UNAVAILABLE = 14,
  FRIT_DATA_LOSS = 15,
  FRIT_UNAUTHENTICATED = 16
};

/* For callbacks to return. Never NULL. */
FRIT_API FritError* frit_error_create(FritCode code, const char* message);
FRIT_API void frit_error_free(FritError* error);
/* NULL has the code FRIT_OK and an empty message. */
FRIT_API FritCode frit_error_code(const FritError* error);
FRIT_API const char* frit_error_message(const FritError* error);
/* "INVALID_ARGUMENT". */
FRIT_API const char* frit_code_name(FritCode code);

/* ---- Tensors ---- */

/* A dense row-major array in host memory. It is a value: tensors may share memory, but changing
 * one never changes another, nor a variable. */
typedef struct FritTensor FritTensor;

/* The numbers are those of TensorFlow's DataType. */
typedef int32_t FritDType;
enum {
  FRIT_DTYPE_UNKNOWN = 0,
  FRIT_FLOAT32 = 1,
  FRIT_FLOAT64 = 2,
  FRIT_INT32 = 3,
  FRIT_UINT8 = 4,
  FRIT_INT16 = 5,
  FRIT_INT8 = 6,
  FRIT_STRING = 7,
  FRIT_COMPLEX64 = 8,
  FRIT_INT64 = 9,
  FRIT_BOOL = 10,
  FRIT_QINT8 = 11, /* Each quantised type holds the integers of its width. */
  FRIT_QUINT8 = 12,
  FRIT_QINT32 = 13,
  FRIT_BFLOAT16 = 14,
  FRIT_QINT16 = 15,
  FRIT_QUINT16 = 16,
  FRIT_UINT16 = 17,
  FRIT_COMPLEX128 = 18,
  FRIT_FLOAT16 = 19,
  FRIT_RESOURCE = 20, /* Resources and variants can be fetched and fed back, but not looked into. */
  FRIT_VARIANT = 21,
  FRIT_UINT32 = 22,
  FRIT_UINT64 = 23
};

/* NumPy's spelling: "float32". */
FRIT_API const char* frit_dtype_name(FritDType dtype);

/* Filled with zeros, or empty strings. */
FRIT_API FritError* frit_tensor_create(FritDType dtype, const int64_t* shape, size_t rank,
                                       FritTensor** tensor);
/* A tensor over the caller's memory, which Frit never writes. It must be aligned for its elements
 * and hold exactly `byte_size` bytes. It may change between runs, but not during one. `release`, if
 * not NULL, is called with `context` once Frit has no more use for the memory, on any thread; it is
 * not called after an error. */
FRIT_API FritError* frit_tensor_borrow(FritDType dtype, const int64_t* shape, size_t rank,
                                       const void* data, size_t byte_size,
                                       void (*release)(void* context), void* context,
                                       FritTensor** tensor);
/* Takes constant time: the memory is shared until one of them is changed. */
FRIT_API FritError* frit_tensor_copy(const FritTensor* tensor, FritTensor** copy);
FRIT_API void frit_tensor_free(FritTensor* tensor);

FRIT_API FritDType frit_tensor_dtype(const FritTensor* tensor);
FRIT_API size_t frit_tensor_rank(const FritTensor* tensor);
FRIT_API const int64_t* frit_tensor_shape(const FritTensor* tensor);
/* The number of elements. */
FRIT_API size_t frit_tensor_size(const FritTensor* tensor);
/* NULL and zero for strings, resources and variants. */
FRIT_API const void* frit_tensor_data(const FritTensor* tensor);
FRIT_API size_t frit_tensor_byte_size(const FritTensor* tensor);
/* First moves the tensor to memory of its own, if it shares or borrows any. The pointer may be
 * written through between runs, until the tensor is copied or freed. */
FRIT_API FritError* frit_tensor_mutable_data(FritTensor* tensor, void** data);
/* Strings are bytes, and may contain zeros. */
FRIT_API FritError* frit_tensor_get_string(const FritTensor* tensor, size_t index,
                                           const char** bytes, size_t* length);
FRIT_API FritError* frit_tensor_set_string(FritTensor* tensor, size_t index, const char* bytes,
                                           size_t length);

/* ---- Named tensors, and NumPy's files of them ---- */

/* In the order in which their names were first set. */
typedef struct FritTensorMap FritTensorMap;

FRIT_API FritError* frit_tensor_map_create(FritTensorMap** map);
FRIT_API void frit_tensor_map_free(FritTensorMap* map);
FRIT_API FritError* frit_tensor_map_set(FritTensorMap* map, const char* name,
                                        const FritTensor* tensor);
FRIT_API size_t frit_tensor_map_size(const FritTensorMap* map);
/* NULL past the end. Both last until the map is changed. */
FRIT_API const char* frit_tensor_map_name(const FritTensorMap* map, size_t index);
FRIT_API const FritTensor* frit_tensor_map_tensor(const FritTensorMap* map, size_t index);

FRIT_API FritError* frit_npz_read(const char* path, FritTensorMap** map);
FRIT_API FritError* frit_npz_write(const char* path, const FritTensorMap* map);

/* ---- Your own ops ---- */

/* One run of one node of such an op. It lasts until the callback returns. */
typedef struct FritOpContext FritOpContext;

/* An op that runs on the host, between clusters. */
typedef struct FritHostOp {
  size_t struct_size;
  const char* name; /* As graphs spell it: "MyOp". */
  /* Each is "name: TYPE", where TYPE is an element type ("float32"), a type attribute ("T"), a list
   * of tensors of either ("N * T"), or a list(type) attribute ("list(Ts)"). */
  const char* const* inputs;
  size_t input_count;
  const char* const* outputs;
  size_t output_count;
  /* Must set every output. Called from any thread, and from several at once. */
  FritError* (*compute)(void* user_data, FritOpContext* context);
  void* user_data;  /* Must stay usable until the session and its calls are freed. */
  int64_t stateful; /* Not zero if it has effects, or equal inputs may give other outputs. */
} FritHostOp;

FRIT_API const char* frit_op_context_node_name(const FritOpContext* context);
/* Lists count as their tensors. */
FRIT_API size_t frit_op_context_input_count(const FritOpContext* context);
FRIT_API size_t frit_op_context_output_count(const FritOpContext* context);
/* NULL past the end. */
FRIT_API const FritTensor* frit_op_context_input(const FritOpContext* context, size_t index);
/* The tensor remains the caller's to free. */
FRIT_API FritError* frit_op_context_set_output(FritOpContext* context, size_t index,
                                               const FritTensor* tensor);
/* The node's attribute as a new tensor: a scalar, or for a list a vector, of bool, int64, float32
 * or string; or the attribute's own tensor. */
FRIT_API FritError* frit_op_context_attr(const FritOpContext* context, const char* name,
                                         FritTensor** value);
/* The error to return if the run has been cancelled or has passed its deadline. */
FRIT_API FritError* frit_op_context_check_cancelled(const FritOpContext* context);

/* ---- Sessions ---- */

/* A model, its variables, and the code compiled for it. */
typedef struct FritSession FritSession;

typedef struct FritSessionOptions {
  size_t struct_size;
  /* One flag each, such as "--threads=4". They override the environment's FRIT_FLAGS. */
  const char* const* flags;
  size_t flag_count;
  /* Which graph of a SavedModel to load. By default, the one tagged "serve". */
  const char* const* tags;
  size_t tag_count;
  const FritHostOp* const* host_ops;
  size_t host_op_count;
} FritSessionOptions;

/* Loads a SavedModel directory, restores its variables and runs its initialiser; or loads a
 * GraphDef, binary or text. `options` may be NULL. */
FRIT_API FritError* frit_session_open(const char* path, const FritSessionOptions* options,
                                      FritSession** session);
FRIT_API void frit_session_free(FritSession* session);

typedef struct FritTensorInfo {
  size_t struct_size;
  const char* key;    /* The name in the signature. */
  const char* tensor; /* The name in the graph: "dense/BiasAdd:0". */
  FritDType dtype;
  int32_t rank;         /* -1 if unknown. */
  const int64_t* shape; /* -1 for each unknown extent. */
} FritTensorInfo;

typedef struct FritSignatureInfo {
  size_t struct_size;
  const char* key;
  size_t input_count;
  size_t output_count;
} FritSignatureInfo;

/* A GraphDef has no signatures. */
FRIT_API size_t frit_session_signature_count(const FritSession* session);
FRIT_API FritError* frit_session_signature(const FritSession* session, size_t signature,
                                           FritSignatureInfo* info);
FRIT_API FritError* frit_session_signature_input(const FritSession* session, size_t signature,
                                                 size_t input, FritTensorInfo* info);
FRIT_API FritError* frit_session_signature_output(const FritSession* session, size_t signature,
                                                  size_t output, FritTensorInfo* info);

/* ---- Variables ---- */

/* A variable's key and tensor are both the name of its node in the graph. */
FRIT_API size_t frit_session_variable_count(const FritSession* session);
FRIT_API FritError* frit_session_variable(const FritSession* session, size_t variable,
                                          FritTensorInfo* info);
/* A snapshot, which later runs leave as it is. */
FRIT_API FritError* frit_session_get_variable(FritSession* session, const char* name,
                                              FritTensor** value);
FRIT_API FritError* frit_session_set_variable(FritSession* session, const char* name,
                                              const FritTensor* value);

/* Writes the variables as a checkpoint that TensorFlow restores: under the keys of the model's own
 * checkpoint, or for a GraphDef under their nodes' names. Whenever the process stops, `prefix`
 * names either the checkpoint that it named before or the new one. */
FRIT_API FritError* frit_session_save(FritSession* session, const char* prefix);
FRIT_API FritError* frit_session_restore(FritSession* session, const char* prefix);

/* Fails if writing to `path` would destroy the model's graph, its checkpoint or one of its assets,
 * or a further `checkpoint` to restore from, which may be NULL. */
FRIT_API FritError* frit_session_check_output(const FritSession* session, const char* checkpoint,
                                              const char* path);

/* ---- Running ---- */

/* One way of running a session: what is fed, and what is fetched. */
typedef struct FritCall FritCall;

typedef struct FritCallSpec {
  size_t struct_size;
  /* The SavedModel signature whose keys may stand for tensor names. By default "serving_default".
   */
  const char* signature;
  /* Signature keys, or tensor names: "x" or "x:0". */
  const char* const* feeds;
  size_t feed_count;
  /* The same. With neither fetches nor targets, all of the signature's outputs are fetched. */
  const char* const* fetches;
  size_t fetch_count;
  /* Nodes to run for their effects. */
  const char* const* targets;
  size_t target_count;
} FritCallSpec;

/* Prunes and clusters the graph. The session keeps the outcome, so asking again is cheap. */
FRIT_API FritError* frit_session_prepare(FritSession* session, const FritCallSpec* spec,
                                         FritCall** call);
FRIT_API void frit_call_free(FritCall* call);
/* What each of the spec's feeds must be. Its key is the name that the spec gave. */
FRIT_API size_t frit_call_input_count(const FritCall* call);
FRIT_API FritError* frit_call_input(const FritCall* call, size_t input, FritTensorInfo* info);
FRIT_API size_t frit_call_output_count(const FritCall* call);
/* As the spec or the signature spells it. NULL past the end. */
FRIT_API const char* frit_call_output_name(const FritCall* call, size_t index);

/* Stops the runs that were given it, present and future. It must outlive them. */
typedef struct FritCancellation FritCancellation;

FRIT_API FritError* frit_cancellation_create(FritCancellation** cancellation);
/* One that also fires when `parent` does, which must outlive it. */
FRIT_API FritError* frit_cancellation_create_child(const FritCancellation* parent,
                                                   FritCancellation** cancellation);
/* May be called from a signal handler. */
FRIT_API void frit_cancellation_cancel(FritCancellation* cancellation);
FRIT_API void frit_cancellation_free(FritCancellation* cancellation);

/* See <frit/inspect.h>. */
typedef struct FritProfile FritProfile;
typedef struct FritChecker FritChecker;

/* A run that is stopped fails with FRIT_DEADLINE_EXCEEDED or FRIT_CANCELLED. It may have updated
 * some variables, but none in part. */
typedef struct FritRunOptions {
  size_t struct_size;
  double timeout_seconds; /* By default there is none. */
  const FritCancellation* cancellation;
  /* For profiling: called after each launch or host op, and after each kernel of a launch, on the
   * thread that ran it. With either, a launch runs its kernels one at a time. */
  void (*on_node)(void* user_data, const char* node, const char* op, double seconds);
  void (*on_kernel)(void* user_data, const char* launch, const char* kernel, double seconds);
  void* user_data;
  FritProfile* profile;
  FritChecker* checker;
} FritRunOptions;

/* Takes a tensor for each feed and gives a new one for each output, copying neither. `options` may
 * be NULL. */
FRIT_API FritError* frit_call_run(const FritCall* call, const FritRunOptions* options,
                                  const FritTensor* const* inputs, size_t input_count,
                                  FritTensor** outputs, size_t output_count);

/* Writes the part of a model that `spec` needs as a GraphDef in which each cluster is a launch
 * node; as text if `output_path` ends in ".pbtxt". Opening that file gives a session that runs as
 * the model's does. It refers to a SavedModel's checkpoint and assets where they are. */
FRIT_API FritError* frit_rewrite(const char* path, const FritSessionOptions* options,
                                 const FritCallSpec* spec, const char* output_path);

/* ---- Looking inside ---- */

/* Nodes that are compiled together, and run as one. */
typedef struct FritClusterInfo {
  size_t struct_size;
  const char* name; /* Of its launch node. */
  size_t node_count;
  size_t constant_count; /* Inputs whose values the code is specialised on. */
  size_t argument_count;
  size_t variable_count;
  size_t result_count;
} FritClusterInfo;

/* A node that stayed out of every cluster. */
typedef struct FritRefusalInfo {
  size_t struct_size;
  const char* node;
  const char* op;
  const char* reason;
} FritRefusalInfo;

FRIT_API size_t frit_call_cluster_count(const FritCall* call);
FRIT_API FritError* frit_call_cluster(const FritCall* call, size_t cluster, FritClusterInfo* info);
/* NULL past the end. */
FRIT_API const char* frit_call_cluster_node(const FritCall* call, size_t cluster, size_t node);
FRIT_API size_t frit_call_refusal_count(const FritCall* call);
FRIT_API FritError* frit_call_refusal(const FritCall* call, size_t refusal, FritRefusalInfo* info);

/* Counters, such as "launches" and "compile_ms", are numbered from zero. */
FRIT_API size_t frit_counter_count(void);
FRIT_API const char* frit_counter_name(size_t counter);
/* Of one session, or of the whole process if `session` is NULL. */
FRIT_API double frit_counter_value(const FritSession* session, size_t counter);

typedef struct FritFlagInfo {
  size_t struct_size;
  const char* name;  /* "threads". */
  const char* value; /* What follows the name: "=N", "[=FILE]" or "". */
  const char* help;
} FritFlagInfo;

FRIT_API size_t frit_flag_count(void);
FRIT_API FritError* frit_flag_info(size_t flag, FritFlagInfo* info);
/* The error that opening a session would give for these flags and FRIT_FLAGS. */
FRIT_API FritError* frit_flags_check(const char* const* flags, size_t flag_count);

typedef struct FritOpInfo {
  size_t struct_size;
  const char* name;
  int32_t compiled; /* Zero for an op that runs on the host, outside clusters. */
  int32_t stateful;
  /* What each type attribute may be: "T: f32 f64; Tidx: i32 i64". */
  const char* types;
} FritOpInfo;

/* The built-in ops, by name. */
FRIT_API size_t frit_op_count(void);
FRIT_API FritError* frit_op_info(size_t op, FritOpInfo* info);

#ifdef __cplusplus
}
#endif

#endif /* FRIT_FRIT_H_ */
