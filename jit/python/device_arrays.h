#pragma once

#include <memory>
#include <vector>

#include "frit/device.h"
#include "jit/python/arrays.h"

// Tensors in a GPU's memory, to and from other libraries' arrays by DLPack.

namespace frit::python {

// frit.DeviceTensor.
struct DeviceTensor {
  static DeviceTensor Adopt(FritDeviceTensor* owned) { return {{owned, frit_device_tensor_free}}; }

  FritDeviceTensorInfo info() const;
  Tensor ToHost() const;

  std::shared_ptr<FritDeviceTensor> handle;
};

// The feeds of a run on a GPU, which keep the Python objects behind them alive.
class DeviceFeeds {
 public:
  explicit DeviceFeeds(Session session) : session_(std::move(session)) {}

  // Needs the GIL, as the destructor does.
  void Add(nb::handle value, const TensorInfo& wanted);
  std::vector<DeviceTensor> Run(const CallSpec& spec, size_t outputs,
                                const RunOptions& options) const;

 private:
  using Array = nb::ndarray<nb::ro, nb::c_contig, nb::device::cuda>;

  DeviceTensor Borrow(nb::handle value, const TensorInfo& wanted);

  Session session_;
  BorrowedTensors on_host_;
  std::vector<Array> arrays_;
  std::vector<DeviceTensor> tensors_;
};

// A frit.DeviceTensor, or a frit.Tensor for what cannot be on a GPU.
nb::object ToPython(DeviceTensor tensor);

void DefineDeviceTensor(nb::module_& module);

}  // namespace frit::python
