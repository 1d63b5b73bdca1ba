#include "jit/python/device_arrays.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

#include <bit>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <utility>

#include "jit/python/blocking.h"

namespace frit::python {
namespace {

// What DLPack's `stream` argument may be, besides a stream's handle.
constexpr intptr_t kNoStream = -1;
constexpr intptr_t kLegacyStream = 1;

struct DlpackDevice {
  int32_t type = nb::device::cpu::value;
  int32_t ordinal = 0;
};

// A capsule can be opened only once, so this reads its DLTensor in place.
DlpackDevice DeviceOf(nb::handle value) {
  constexpr size_t kVersionedHeaderBytes = 32;
  for (const auto& [name, skipped] :
       {std::pair("dltensor", size_t{0}), std::pair("dltensor_versioned", kVersionedHeaderBytes)}) {
    if (PyCapsule_IsValid(value.ptr(), name) == 0) continue;
    DlpackDevice device;
    std::memcpy(
        &device,
        static_cast<char*>(PyCapsule_GetPointer(value.ptr(), name)) + skipped + sizeof(void*),
        sizeof(device));
    return device;
  }
  if (!nb::hasattr(value, "__dlpack_device__")) return {};
  const nb::object device = value.attr("__dlpack_device__")();
  return {nb::cast<int32_t>(nb::int_(device[0])), nb::cast<int32_t>(device[1])};
}

// Gives a capsule whose memory is ready in the order of `stream`. A producer that takes no stream,
// as TensorFlow's tensors take none, answers for the legacy default one, and so does a bare
// capsule.
nb::object CapsuleFor(nb::handle value, const Session& session, void* stream) {
  using namespace nb::literals;
  nb::object capsule = nb::borrow(value);
  if (PyCapsule_CheckExact(value.ptr()) == 0) {
    try {
      return value.attr("__dlpack__")("stream"_a = std::bit_cast<intptr_t>(stream));
    } catch (const nb::python_error& error) {
      if (!error.matches(PyExc_Exception)) throw;
    }
    capsule = value.attr("__dlpack__")();
  }
  detail::Check(
      frit_session_wait_for_stream(session.handle(), std::bit_cast<void*>(kLegacyStream)));
  return capsule;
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
  if (DeviceOf(value).type == nb::device::cuda::value)
    return tensors_.push_back(Borrow(value, wanted));
  on_host_.Add(value, wanted);
  tensors_.push_back(DeviceTensor::Adopt(detail::Make<FritDeviceTensor>(
      frit_device_tensor_from_host, on_host_.tensors().back().handle())));
}

DeviceTensor DeviceFeeds::Borrow(nb::handle value, const TensorInfo& wanted) {
  int ordinal = 0;
  void* stream = nullptr;
  detail::Check(frit_session_gpu(session_.handle(), &ordinal, &stream));
  const auto refuse = [&](const std::string& need) {
    return Error(FRIT_INVALID_ARGUMENT, "the value for '" + wanted.key + "' must be " + need);
  };
  // Checked first, since a producer cannot use the stream of another GPU.
  if (const int given = DeviceOf(value).ordinal; given != ordinal) {
    throw refuse("on GPU:" + std::to_string(ordinal) + ", but is on GPU:" + std::to_string(given));
  }
  Array array;
  if (!nb::try_cast(CapsuleFor(value, session_, stream), array, /*convert=*/false) ||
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
