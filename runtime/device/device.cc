#include "runtime/device/device.h"

#include "runtime/base/status.h"

namespace frit {

absl::StatusOr<Tensor> TransferToHost(const Tensor& tensor) {
  if (tensor.device() == nullptr) return tensor;
  FRIT_ASSIGN_OR_RETURN(Tensor copy, Tensor::Allocate(tensor.dtype(), tensor.shape()));
  Stream& stream = tensor.device()->stream();
  FRIT_RETURN_IF_ERROR(stream.Copy(tensor.buffer(), copy.buffer(), tensor.byte_size()));
  FRIT_RETURN_IF_ERROR(stream.Synchronize());
  return copy;
}

absl::StatusOr<Tensor> CloneOnItsDevice(const Tensor& tensor) {
  Device* device = tensor.device();
  if (device == nullptr) return tensor.Clone();
  FRIT_ASSIGN_OR_RETURN(RefPtr<Buffer> memory, device->Allocate(tensor.byte_size()));
  FRIT_RETURN_IF_ERROR(device->stream().Copy(tensor.buffer(), memory, tensor.byte_size()));
  return Tensor(tensor.dtype(), tensor.shape(), std::move(memory));
}

absl::StatusOr<Tensor> TransferTo(Device& device, const Tensor& tensor) {
  if (tensor.device() == &device) return tensor;
  FRIT_ASSIGN_OR_RETURN(Tensor on_host, TransferToHost(tensor));
  if (device.kind() == DeviceKind::kCpu) return on_host;
  if (!IsPlain(tensor.dtype())) {
    return InvalidArgument("a ", DTypeName(tensor.dtype()), " tensor cannot be put on ",
                           device.name());
  }
  FRIT_ASSIGN_OR_RETURN(RefPtr<Buffer> buffer, device.Allocate(tensor.byte_size()));
  FRIT_RETURN_IF_ERROR(device.stream().Copy(on_host.buffer(), buffer, tensor.byte_size()));
  return Tensor(tensor.dtype(), tensor.shape(), std::move(buffer));
}

}  // namespace frit
