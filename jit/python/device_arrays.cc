#include "jit/python/device_arrays.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

#include <bit>
#include <cstdint>
#include <optional>
#include <string>

#include "jit/python/blocking.h"

namespace frit::python {
namespace {

// What DLPack's `stream` argument may be, besides a stream's handle.
constexpr intptr_t kNoStream = -1;
constexpr intptr_t kLegacyStream = 1;

bool IsOnGpu(nb::handle value) {
  return nb::hasattr(value, "__dlpack_device__") &&
         nb::cast<int>(nb::int_(value.attr("__dlpack_device__")()[0])) == nb::device::cuda::value;
}

Tensor Download(const DeviceTensor& tensor) {
  Tensor host;
  WithoutGil([&] { host = tensor.ToHost(); });
  return host;
}

nb::object AsDlpack(nb::handle self, std::optional<intptr_t> stream, const nb::kwargs& options) {
  const auto& tensor = nb::cast<const DeviceTensor&>(self);
  const nb::object device = options.get("dl_device", nb::none());
  if (!device.is_none() && nb::cast<int>(nb::int_(device[0])) == nb::device::cpu::value) {
    if (options.get("copy", nb::none()).is(nb::bool_(false))) {
      throw nb::buffer_error("a tensor on a GPU must be copied to reach the host");
    }
    options["copy"] = nb::none();
    return nb::cast(PythonTensor(Download(tensor))).attr("__dlpack__")(**options);
  }
  const intptr_t consumer = stream.value_or(kLegacyStream);
  if (consumer == 0 || consumer < kNoStream) {
    throw nb::value_error(
        "the stream must be a CUDA stream, 1 or 2 for a default one, or -1 for none");
  }
  void* address = nullptr;
  detail::Check(frit_device_tensor_hand_over(
      tensor.handle.get(), consumer == kNoStream ? nullptr : std::bit_cast<void*>(consumer),
      &address));
  const FritDeviceTensorInfo info = tensor.info();
  const std::vector<size_t> extents(info.shape, info.shape + info.rank);
  return nb::ndarray<nb::array_api>(address, info.rank, extents.data(), self, nullptr,
                                    *DlpackType(static_cast<DType>(info.dtype)),
                                    nb::device::cuda::value, info.ordinal)
      .cast(nb::rv_policy::reference)
      .attr("__dlpack__")(**options);
}

}  // namespace

FritDeviceTensorInfo DeviceTensor::info() const {
  return detail::Query<FritDeviceTensorInfo>(frit_device_tensor_info, handle.get());
}

Tensor DeviceTensor::ToHost() const {
  return Tensor::Adopt(detail::Make<FritTensor>(frit_device_tensor_to_host, handle.get()));
}

void DeviceFeeds::Add(nb::handle value, const TensorInfo& wanted) {
  if (nb::isinstance<DeviceTensor>(value)) return tensors_.push_back(nb::cast<DeviceTensor>(value));
  if (IsOnGpu(value)) return tensors_.push_back(Borrow(value, wanted));
  on_host_.Add(value, wanted);
  tensors_.push_back(DeviceTensor::Adopt(detail::Make<FritDeviceTensor>(
      frit_device_tensor_from_host, on_host_.tensors().back().handle())));
}

DeviceTensor DeviceFeeds::Borrow(nb::handle value, const TensorInfo& wanted) {
  using namespace nb::literals;
  int ordinal = 0;
  void* stream = nullptr;
  detail::Check(frit_session_gpu(session_.handle(), &ordinal, &stream));
  const auto refuse = [&](const std::string& need) {
    return Error(FRIT_INVALID_ARGUMENT, "the value for '" + wanted.key + "' must be " + need);
  };
  // Checked first, since a producer cannot use the stream of another GPU.
  if (const int given = nb::cast<int>(value.attr("__dlpack_device__")()[1]); given != ordinal) {
    throw refuse("on GPU:" + std::to_string(ordinal) + ", but is on GPU:" + std::to_string(given));
  }
  Array array;
  const nb::object capsule = value.attr("__dlpack__")("stream"_a = std::bit_cast<intptr_t>(stream));
  if (!nb::try_cast(capsule, array, /*convert=*/false) ||
      array.dtype() != DlpackType(wanted.dtype)) {
    throw refuse(std::string("dense, row-major and ") + Name(wanted.dtype) +
                 ", since nothing is converted on a GPU");
  }
  arrays_.push_back(array);
  return DeviceTensor::Adopt(detail::Make<FritDeviceTensor>(
      frit_device_tensor_borrow, session_.handle(), static_cast<FritDType>(wanted.dtype),
      array.shape_ptr(), array.ndim(), array.data(), array.nbytes()));
}

std::vector<DeviceTensor> DeviceFeeds::Run(const CallSpec& spec, size_t outputs,
                                           const RunOptions& options) const {
  std::vector<const FritDeviceTensor*> feeds;
  feeds.reserve(tensors_.size());
  for (const DeviceTensor& tensor : tensors_) feeds.push_back(tensor.handle.get());
  std::vector<FritDeviceTensor*> fetched(outputs);
  const FritRunOptions run = detail::ToC(options);
  detail::Check(frit_session_run_on_device(session_.handle(), detail::CallSpecView(spec).get(),
                                           &run, feeds.data(), feeds.size(), fetched.data(),
                                           fetched.size()));
  std::vector<DeviceTensor> results;
  results.reserve(outputs);
  for (FritDeviceTensor* tensor : fetched) results.push_back(DeviceTensor::Adopt(tensor));
  return results;
}

nb::object ToPython(DeviceTensor tensor) {
  return tensor.info().ordinal < 0 ? nb::cast(PythonTensor(tensor.ToHost()))
                                   : nb::cast(std::move(tensor));
}

void DefineDeviceTensor(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<DeviceTensor>(module, "DeviceTensor",
                           "A result in a GPU's memory, which speaks DLPack.")
      .def_prop_ro(
          "dtype",
          [](const DeviceTensor& self) { return Name(static_cast<DType>(self.info().dtype)); })
      .def_prop_ro("shape",
                   [](const DeviceTensor& self) {
                     const FritDeviceTensorInfo info = self.info();
                     return nb::tuple(nb::cast(Shape(info.shape, info.shape + info.rank)));
                   })
      .def(
          "numpy", [](const DeviceTensor& self) { return ToNumpy(Download(self)); },
          "A copy in the host's memory.")
      .def("__dlpack__", AsDlpack, "stream"_a = nb::none(), "options"_a)
      .def("__dlpack_device__",
           [](const DeviceTensor& self) {
             return nb::make_tuple(nb::device::cuda::value, self.info().ordinal);
           })
      .def("__repr__", [](nb::handle self) {
        return nb::str("<frit.DeviceTensor {} {}>").format(self.attr("dtype"), self.attr("shape"));
      });
}

}  // namespace frit::python
