/* Uses the C API from C: the header must compile as C11, and the library must need nothing else. */

#include <frit/frit.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MODEL FRIT_SOURCE_DIR "/examples/models/regression"
#define EXPECT(condition) Expect(condition, __LINE__, #condition)
#define EXPECT_CODE(code, call) ExpectCode(code, call, __LINE__)
#define EXPECT_OK(call) EXPECT_CODE(FRIT_OK, call)

static void Expect(int holds, int line, const char* what) {
  if (holds) return;
  fprintf(stderr, "%s:%d: %s\n", __FILE__, line, what);
  exit(1);
}

static void ExpectCode(FritCode code, FritError* error, int line) {
  Expect(frit_error_code(error) == code, line, error ? frit_error_message(error) : "no error");
  frit_error_free(error);
}

static void CountRelease(void* count) { ++*(int*)count; }

static void RunsAModelOnBorrowedMemory(void) {
  const char* const flags[] = {"--threads=1"};
  FritSessionOptions options = FRIT_INIT(FritSessionOptions);
  options.flags = flags;
  options.flag_count = 1;
  FritSession* session = NULL;
  EXPECT_OK(frit_session_open(MODEL, &options, &session));

  float numbers[] = {1, 2, 3};
  const int64_t shape[] = {1, 3};
  int releases = 0;
  FritTensor *weights = NULL, *x = NULL, *y = NULL;
  EXPECT_OK(frit_tensor_borrow(FRIT_FLOAT32, shape + 1, 1, numbers, sizeof numbers, CountRelease,
                               &releases, &weights));
  EXPECT_OK(frit_session_set_variable(session, "weights", weights));
  frit_tensor_free(weights);
  EXPECT(releases == 1);

  const char* const feeds[] = {"x"};
  FritCallSpec spec = FRIT_INIT(FritCallSpec);
  spec.feeds = feeds;
  spec.feed_count = 1;
  FritCall* call = NULL;
  EXPECT_OK(frit_session_prepare(session, &spec, &call));
  frit_session_free(session); /* The call keeps it alive. */
  EXPECT(strcmp(frit_call_output_name(call, 0), "y") == 0);

  numbers[0] = 100; /* The variable has its own copy. */
  EXPECT_OK(frit_tensor_borrow(FRIT_FLOAT32, shape, 2, numbers, sizeof numbers, CountRelease,
                               &releases, &x));
  EXPECT(frit_tensor_data(x) == numbers);
  const FritTensor* inputs[] = {x};
  EXPECT_OK(frit_call_run(call, NULL, inputs, 1, &y, 1));
  EXPECT(frit_tensor_rank(y) == 1 && *(const float*)frit_tensor_data(y) == 113);
  EXPECT_CODE(FRIT_INVALID_ARGUMENT, frit_call_run(call, NULL, inputs, 0, &y, 1));
  EXPECT_CODE(FRIT_INVALID_ARGUMENT, frit_call_run(call, NULL, NULL, 1, &y, 1));
  EXPECT_CODE(FRIT_INVALID_ARGUMENT, frit_call_run(call, NULL, inputs, 1, NULL, 1));

  frit_tensor_free(x);
  EXPECT(releases == 2);
  frit_call_free(call);
  frit_tensor_free(y);
}

static void TakesStructsOfOtherVersions(void) {
  FritSession* session = NULL;
  FritSessionOptions older;
  memset(&older, 0xff, sizeof older);
  older.struct_size = sizeof older.struct_size;
  EXPECT_OK(frit_session_open(MODEL, &older, &session));

  struct {
    FritCallSpec spec;
    size_t later_field;
  } newer = {{.struct_size = sizeof newer}, 1};
  const char* const fetches[] = {"bias"};
  newer.spec.fetches = fetches;
  newer.spec.fetch_count = 1;
  FritCall* call = NULL;
  EXPECT_CODE(FRIT_UNIMPLEMENTED, frit_session_prepare(session, &newer.spec, &call));
  newer.later_field = 0;
  EXPECT_OK(frit_session_prepare(session, &newer.spec, &call));

  FritSignatureInfo info = {.struct_size = offsetof(FritSignatureInfo, input_count),
                            .input_count = 77};
  EXPECT_OK(frit_session_signature(session, 0, &info));
  EXPECT(strcmp(info.key, "serving_default") == 0 && info.input_count == 77);
  info.struct_size = 0;
  EXPECT_CODE(FRIT_INVALID_ARGUMENT, frit_session_signature(session, 0, &info));
  frit_call_free(call);
  frit_session_free(session);
}

static void RefusesBadArguments(void) {
  const int64_t negative[] = {-1}, vast[] = {INT64_MAX, 2}, two[] = {2};
  const double memory[3] = {0};
  FritTensor* tensor = NULL;
  FritSession* session = NULL;
  FritOpInfo op = FRIT_INIT(FritOpInfo);
  EXPECT_CODE(FRIT_INVALID_ARGUMENT, frit_tensor_create(FRIT_FLOAT32, negative, 1, &tensor));
  EXPECT_CODE(FRIT_INVALID_ARGUMENT, frit_tensor_create(FRIT_FLOAT32, vast, 2, &tensor));
  EXPECT_CODE(FRIT_INVALID_ARGUMENT, frit_tensor_create(FRIT_FLOAT32, NULL, 1, &tensor));
  EXPECT_CODE(FRIT_INVALID_ARGUMENT, frit_tensor_create(999, two, 1, &tensor));
  EXPECT_CODE(FRIT_INVALID_ARGUMENT,
              frit_tensor_borrow(FRIT_FLOAT64, two, 1, memory, 8, NULL, NULL, &tensor));
  EXPECT_CODE(
      FRIT_INVALID_ARGUMENT,
      frit_tensor_borrow(FRIT_FLOAT64, two, 1, (const char*)memory + 1, 16, NULL, NULL, &tensor));
  EXPECT_CODE(FRIT_INVALID_ARGUMENT, frit_session_open(NULL, NULL, &session));
  EXPECT_CODE(FRIT_NOT_FOUND, frit_session_open(MODEL "/absent", NULL, &session));
  EXPECT_CODE(FRIT_OUT_OF_RANGE, frit_op_info(frit_op_count(), &op));
  EXPECT(tensor == NULL && session == NULL);
  EXPECT(strcmp(frit_code_name(FRIT_DATA_LOSS), "DATA_LOSS") == 0);
}

int main(void) {
  RunsAModelOnBorrowedMemory();
  TakesStructsOfOtherVersions();
  RefusesBadArguments();
  return 0;
}
