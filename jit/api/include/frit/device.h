/* Feeding and fetching tensors in a GPU's memory, for a session with --device=gpu. The conventions
 * are those of frit.h. A stream is a CUstream or cudaStream_t of the device's primary context, or 1
 * for the legacy default stream, as in DLPack. */
#ifndef FRIT_DEVICE_H_
#define FRIT_DEVICE_H_

#include "frit/frit.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The session's GPU, and the stream that its work is queued on, which no other open session has.
 * Fails if it has no GPU. */
FRIT_API FritError* frit_session_gpu(const FritSession* session, int* ordinal, void** stream);

/* Holds back the session's later work until `stream` has done what it has queued. */
FRIT_API FritError* frit_session_wait_for_stream(const FritSession* session, void* stream);

/* A tensor that may lie on a GPU. */
typedef struct FritDeviceTensor FritDeviceTensor;

typedef struct FritDeviceTensorInfo {
  size_t struct_size;
  FritDType dtype;
  const int64_t* shape; /* Lasts as long as the tensor. */
  size_t rank;
  int ordinal; /* Of its GPU, or -1 for the host. */
} FritDeviceTensorInfo;

/* Dense, row-major memory of the session's GPU, which Frit only reads. Make the session's stream
 * wait for whatever writes it. A run has finished with it on return. Memory that is not aligned to
 * 16 bytes is copied at once. */
FRIT_API FritError* frit_device_tensor_borrow(const FritSession* session, FritDType dtype,
                                              const int64_t* shape, size_t rank,
                                              const void* address, size_t byte_size,
                                              FritDeviceTensor** tensor);
/* Shares the memory of `host`, to feed it beside tensors on the GPU. */
FRIT_API FritError* frit_device_tensor_from_host(const FritTensor* host, FritDeviceTensor** tensor);
/* Waits for the value, and copies it if it is on a GPU. */
FRIT_API FritError* frit_device_tensor_to_host(const FritDeviceTensor* tensor, FritTensor** host);
FRIT_API FritError* frit_device_tensor_info(const FritDeviceTensor* tensor,
                                            FritDeviceTensorInfo* info);
/* Gives the tensor's address on its GPU, and makes `stream` wait for the value, unless it is NULL.
 * The memory is writable and the same on every call: the first copies it if a variable or a
 * constant shares it. Keep the tensor until the stream has finished with it, unless that is the
 * legacy one. */
FRIT_API FritError* frit_device_tensor_hand_over(FritDeviceTensor* tensor, void* stream,
                                                 void** address);
FRIT_API void frit_device_tensor_free(FritDeviceTensor* tensor);

/* As frit_session_prepare and frit_call_run together. Outputs of numbers and booleans are on the
 * GPU. Unless an input is borrowed or has been handed over, their work may still be queued on
 * return. */
FRIT_API FritError* frit_session_run_on_device(FritSession* session, const FritCallSpec* spec,
                                               const FritRunOptions* options,
                                               const FritDeviceTensor* const* inputs,
                                               size_t input_count, FritDeviceTensor** outputs,
                                               size_t output_count);

#ifdef __cplusplus
}
#endif

#endif /* FRIT_DEVICE_H_ */
