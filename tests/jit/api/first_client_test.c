/* A program built against version 0.1.0, which every later library must run. It declares what it
 * uses as that version's header did, so nothing here may ever change. */

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* NOLINTBEGIN(readability-identifier-naming) */
enum { kNotFound = 5, kFloat32 = 1 };

typedef struct {
  size_t struct_size;
  const char* const* flags;
  size_t flag_count;
  const void* tags;
  size_t tag_count;
  const void* host_ops;
  size_t host_op_count;
} SessionOptions;

typedef struct {
  size_t struct_size;
  const char* signature;
  const char* const* feeds;
  size_t feed_count;
  const void* fetches;
  size_t fetch_count;
  const void* targets;
  size_t target_count;
} CallSpec;

typedef struct {
  size_t struct_size;
  const char *key, *tensor;
  int32_t dtype, rank;
  const int64_t* shape;
} TensorInfo;

typedef struct {
  size_t struct_size;
  double timeout_seconds;
  void *cancellation, *on_node, *on_kernel, *user_data, *profile, *checker;
} RunOptions;

int32_t frit_error_code(const void* error);
const char* frit_error_message(const void* error);
void frit_error_free(void* error);
void* frit_tensor_borrow(int32_t dtype, const int64_t* shape, size_t rank, const void* data,
                         size_t byte_size, void (*release)(void*), void* context, void** tensor);
const void* frit_tensor_data(const void* tensor);
void frit_tensor_free(void* tensor);
void* frit_session_open(const char* path, const SessionOptions* options, void** session);
void* frit_session_set_variable(void* session, const char* name, const void* value);
void* frit_session_prepare(void* session, const CallSpec* spec, void** call);
void frit_session_free(void* session);
void* frit_call_input(const void* call, size_t input, TensorInfo* info);
void* frit_call_run(const void* call, const RunOptions* options, void* const* inputs,
                    size_t input_count, void** outputs, size_t output_count);
void frit_call_free(void* call);
/* NOLINTEND(readability-identifier-naming) */

static void Succeed(const void* error) {
  if (error == NULL) return;
  fprintf(stderr, "%s\n", frit_error_message(error));
  exit(1);
}

int main(int argc, char** argv) {
  static const float kValues[] = {1, 2, 3};
  static const int64_t kShape[] = {1, 3};
  const char* const flag = "--threads=1";
  const char* const feed = "x";
  const SessionOptions options = {sizeof options, &flag, 1};
  const CallSpec spec = {sizeof spec, "serving_default", &feed, 1};
  const RunOptions run = {sizeof run, 600};
  TensorInfo info = {sizeof info};
  void* session = NULL;
  void* call = NULL;
  void* weights = NULL;
  void* x = NULL;
  void* y = NULL;

  void* absent = frit_session_open("absent", &options, &session);
  Succeed(frit_session_open(argv[argc - 1], &options, &session));
  Succeed(
      frit_tensor_borrow(kFloat32, kShape + 1, 1, kValues, sizeof kValues, NULL, NULL, &weights));
  Succeed(frit_tensor_borrow(kFloat32, kShape, 2, kValues, sizeof kValues, NULL, NULL, &x));
  Succeed(frit_session_set_variable(session, "weights", weights));
  Succeed(frit_session_prepare(session, &spec, &call));
  Succeed(frit_call_input(call, 0, &info));
  Succeed(frit_call_run(call, &run, &x, 1, &y, 1));
  const int is_right = frit_error_code(absent) == kNotFound && strcmp(info.key, "x") == 0 &&
                       info.dtype == kFloat32 && info.rank == 2 && info.shape[1] == 3 &&
                       *(const float*)frit_tensor_data(y) == 14;

  frit_error_free(absent);
  frit_tensor_free(weights);
  frit_tensor_free(x);
  frit_tensor_free(y);
  frit_call_free(call);
  frit_session_free(session);
  return is_right ? 0 : 1;
}
