#include <deque>
#include <memory>
#include <utility>
#include <vector>

#include "frit/device.h"
#include "jit/api/boundary.h"
#include "jit/api/handles.h"
#include "runtime/gpu/exchange.h"

namespace frit::api {
namespace {

absl::StatusOr<GpuDevice*> GpuOf(const FritSession& session) {
  const Flags& flags = session.session->flags();
  if (flags.device != DeviceKind::kGpu || !flags.arch.empty()) {
    return FailedPrecondition("tensors on a GPU need a session with --device=gpu");
  }
  FRIT_ASSIGN_OR_RETURN(Compiler* const compiler, session.session->engine().compiler());
  return &static_cast<GpuDevice&>(compiler->device());
}

absl::StatusOr<std::vector<Tensor>> RunOnDevice(const Call& call, GpuDevice& gpu,
                                                const FritRunOptions* options,
                                                std::span<const FritDeviceTensor* const> inputs) {
  std::vector<const Tensor*> feeds;
  std::deque<Tensor> visitors;  // Other sessions' results.
  bool borrows = false;
  for (const FritDeviceTensor* input : inputs) {
    if (input == nullptr) return InvalidArgument("inputs[", feeds.size(), "] is NULL");
    const auto* device = static_cast<const GpuDevice*>(input->value.device());
    if (device != nullptr && device->ordinal() != gpu.ordinal()) {
      return InvalidArgument("inputs[", feeds.size(), "] is on ", device->name(),
                             ", but the session is on ", gpu.name());
    }
    feeds.push_back(&input->value);
    if (device != nullptr && device != &gpu) {
      FRIT_ASSIGN_OR_RETURN(visitors.emplace_back(), ShareAcrossStreams(input->value, gpu));
      feeds.back() = &visitors.back();
    }
    borrows = borrows || (device != nullptr && input->value.buffer()->IsBorrowed());
  }
  std::vector<Tensor> results(call.output_names().size());
  absl::Status status = RunWithOptions(call, options, feeds, results);
  // Also after a failure, since the owner may then free its memory.
  if (borrows) status.Update(gpu.stream().Synchronize());
  FRIT_RETURN_IF_ERROR(status);
  for (Tensor& result : results) {
    if (!IsPlain(result.dtype())) continue;
    FRIT_ASSIGN_OR_RETURN(result, TransferTo(gpu, result));
  }
  return results;
}

}  // namespace
}  // namespace frit::api

using namespace frit;
using namespace frit::api;

FritError* frit_session_gpu(const FritSession* session, int* ordinal, void** stream) {
  return Guard(__func__, {session, ordinal, stream}, [&] {
    FRIT_ASSIGN_OR_RETURN(GpuDevice* const gpu, GpuOf(*session));
    *ordinal = gpu->ordinal();
    *stream = gpu->stream().handle();
    return absl::OkStatus();
  });
}

FritError* frit_session_wait_for_stream(const FritSession* session, void* stream) {
  return Guard(__func__, {session, stream}, [&] {
    FRIT_ASSIGN_OR_RETURN(GpuDevice* const gpu, GpuOf(*session));
    return gpu->stream().TakeOverFrom(static_cast<cuda::Stream>(stream));
  });
}

FritError* frit_device_tensor_borrow(const FritSession* session, FritDType dtype,
                                     const int64_t* shape, size_t rank, const void* address,
                                     size_t byte_size, FritDeviceTensor** tensor) {
  return Guard(__func__, {session, tensor}, [&] {
    FRIT_ASSIGN_OR_RETURN(GpuDevice* const gpu, GpuOf(*session));
    // Borrowing on the host makes the same checks, and reads nothing.
    FritTensor* checked = nullptr;
    FRIT_RETURN_IF_ERROR(ConsumeError(
        frit_tensor_borrow(dtype, shape, rank, address, byte_size, nullptr, nullptr, &checked)));
    const std::unique_ptr<FritTensor> model(checked);
    FRIT_ASSIGN_OR_RETURN(Tensor value, BorrowDeviceMemory(*gpu, model->value.dtype(),
                                                           model->value.shape(), address));
    *tensor = new FritDeviceTensor{std::move(value)};
    return absl::OkStatus();
  });
}

FritError* frit_device_tensor_from_host(const FritTensor* host, FritDeviceTensor** tensor) {
  return Guard(__func__, {host, tensor}, [&] {
    *tensor = new FritDeviceTensor{host->value};
    return absl::OkStatus();
  });
}

FritError* frit_device_tensor_to_host(const FritDeviceTensor* tensor, FritTensor** host) {
  return Guard(__func__, {tensor, host},
               [&] { return GiveTensor(TransferToHost(tensor->value), host); });
}

FritError* frit_device_tensor_info(const FritDeviceTensor* tensor, FritDeviceTensorInfo* info) {
  return Guard(__func__, {tensor, info}, [&] {
    const auto* gpu = dynamic_cast<const GpuDevice*>(tensor->value.device());
    return WriteStruct({.dtype = ToApi(tensor->value.dtype()),
                        .shape = tensor->shape.data(),
                        .rank = tensor->shape.size(),
                        .ordinal = gpu != nullptr ? gpu->ordinal() : -1},
                       info);
  });
}

FritError* frit_device_tensor_hand_over(FritDeviceTensor* tensor, void* stream, void** address) {
  return Guard(__func__, {tensor, address}, [&] {
    FRIT_RETURN_IF_ERROR(HandOver(tensor->value, static_cast<cuda::Stream>(stream)));
    *address = tensor->value.buffer()->data();
    return absl::OkStatus();
  });
}

void frit_device_tensor_free(FritDeviceTensor* tensor) { delete tensor; }

FritError* frit_session_run_on_device(FritSession* session, const FritCallSpec* spec,
                                      const FritRunOptions* options,
                                      const FritDeviceTensor* const* inputs, size_t input_count,
                                      FritDeviceTensor** outputs, size_t output_count) {
  return Guard(__func__, {session}, [&] {
    FRIT_ASSIGN_OR_RETURN(GpuDevice* const gpu, GpuOf(*session));
    FRIT_ASSIGN_OR_RETURN(CallSpec wanted, ReadCallSpec(spec));
    wanted.takes_device_tensors = true;
    FRIT_ASSIGN_OR_RETURN(const Call* call, session->session->Prepare(wanted));
    FRIT_RETURN_IF_ERROR(call->CheckCounts(inputs ? input_count : 0, outputs ? output_count : 0));
    FRIT_ASSIGN_OR_RETURN(std::vector<Tensor> results,
                          RunOnDevice(*call, *gpu, options, {inputs, inputs ? input_count : 0}));
    // All or, if memory runs out, none.
    std::vector<std::unique_ptr<FritDeviceTensor>> made;
    made.reserve(results.size());
    for (Tensor& result : results)
      made.push_back(std::make_unique<FritDeviceTensor>(std::move(result)));
    for (std::unique_ptr<FritDeviceTensor>& tensor : made) *outputs++ = tensor.release();
    return absl::OkStatus();
  });
}
