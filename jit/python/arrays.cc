#include "jit/python/arrays.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <cstdint>
#include <optional>
#include <string>

namespace frit::python {
namespace {

using Code = nb::dlpack::dtype_code;

constexpr nb::dlpack::dtype ElementOf(Code code, uint8_t bits) {
  return {static_cast<uint8_t>(code), bits, 1};
}

// NumPy has no bfloat16 of its own, so those elements cross as their bits.
nb::dlpack::dtype NumpyType(DType dtype) {
  return *DlpackType(dtype == DType::kBFloat16 ? DType::kUInt16 : dtype);
}

// The conversions that are written in Python.
nb::object Helper(const char* name) { return nb::module_::import_("frit._arrays").attr(name); }

// Shares the memory of a frit.Tensor.
template <typename Framework>
nb::object Export(nb::handle owner, nb::dlpack::dtype element) {
  auto& tensor = nb::cast<PythonTensor&>(owner);
  const Shape shape = tensor.value().shape();
  const std::vector<size_t> extents(shape.begin(), shape.end());
  return nb::ndarray<Framework>(tensor.data(), extents.size(), extents.data(), owner, nullptr,
                                element, nb::device::cpu::value)
      .cast(nb::rv_policy::reference);
}

[[noreturn]] void FailToExport(DType dtype) {
  throw nb::buffer_error(
      (std::string("a ") + Name(dtype) + " tensor has no array of numbers").c_str());
}

nb::object AsNumpy(nb::handle self) {
  const Tensor& value = nb::cast<const PythonTensor&>(self).value();
  if (value.dtype() == DType::kString) {
    nb::list strings;
    for (size_t i = 0; i < value.size(); ++i) {
      strings.append(nb::bytes(value.string(i).data(), value.string(i).size()));
    }
    return Helper("from_strings")(strings, value.shape());
  }
  if (!DlpackType(value.dtype())) FailToExport(value.dtype());
  nb::object array = Export<nb::numpy>(self, NumpyType(value.dtype()));
  return value.dtype() == DType::kBFloat16 ? Helper("from_bfloat16_bits")(array) : array;
}

nb::object AsDlpack(nb::handle self, const nb::kwargs& options) {
  const DType dtype = nb::cast<const PythonTensor&>(self).value().dtype();
  const std::optional<nb::dlpack::dtype> element = DlpackType(dtype);
  if (!element) FailToExport(dtype);
  return Export<nb::array_api>(self, *element).attr("__dlpack__")(**options);
}

Tensor ReadStrings(nb::handle value, const std::string& name) {
  const nb::object shape_and_strings = Helper("to_strings")(value, name);
  Tensor tensor(DType::kString, nb::cast<Shape>(shape_and_strings[0]));
  size_t index = 0;
  for (const nb::handle element : shape_and_strings[1]) {
    const auto bytes = nb::cast<nb::bytes>(element);
    tensor.set_string(index++, {bytes.c_str(), bytes.size()});
  }
  return tensor;
}

}  // namespace

std::optional<nb::dlpack::dtype> DlpackType(DType dtype) {
  // clang-format off
  switch (dtype) {
    case DType::kBool: return ElementOf(Code::Bool, 8);
    case DType::kQInt8:
    case DType::kInt8: return ElementOf(Code::Int, 8);
    case DType::kQInt16:
    case DType::kInt16: return ElementOf(Code::Int, 16);
    case DType::kQInt32:
    case DType::kInt32: return ElementOf(Code::Int, 32);
    case DType::kInt64: return ElementOf(Code::Int, 64);
    case DType::kQUInt8:
    case DType::kUInt8: return ElementOf(Code::UInt, 8);
    case DType::kQUInt16:
    case DType::kUInt16: return ElementOf(Code::UInt, 16);
    case DType::kUInt32: return ElementOf(Code::UInt, 32);
    case DType::kUInt64: return ElementOf(Code::UInt, 64);
    case DType::kFloat16: return ElementOf(Code::Float, 16);
    case DType::kBFloat16: return ElementOf(Code::Bfloat, 16);
    case DType::kFloat32: return ElementOf(Code::Float, 32);
    case DType::kFloat64: return ElementOf(Code::Float, 64);
    case DType::kComplex64: return ElementOf(Code::Complex, 64);
    case DType::kComplex128: return ElementOf(Code::Complex, 128);
    default: return std::nullopt;
  }
  // clang-format on
}

void* PythonTensor::data() {
  if (data_ == nullptr) data_ = value_.mutable_bytes().data();
  // NumPy takes a null pointer as a request to allocate, even for no elements.
  return data_ != nullptr ? data_ : this;
}

void BorrowedTensors::Add(nb::handle value, const TensorInfo& wanted) {
  const std::optional<nb::dlpack::dtype> element = DlpackType(wanted.dtype);
  if (nb::isinstance<PythonTensor>(value)) {
    const Tensor& tensor = nb::cast<const PythonTensor&>(value).value();
    if (tensor.dtype() == wanted.dtype || !element) return tensors_.push_back(tensor);
  }
  if (wanted.dtype == DType::kString) return tensors_.push_back(ReadStrings(value, wanted.key));
  if (element && TryBorrow(value, wanted.dtype, *element)) return;
  if (element && TryBorrow(Helper("to_numbers")(value, Name(wanted.dtype), wanted.key),
                           wanted.dtype, NumpyType(wanted.dtype))) {
    return;
  }
  throw Error(FRIT_INVALID_ARGUMENT,
              "the value for '" + wanted.key + "' must be a " + Name(wanted.dtype) + " tensor");
}

bool BorrowedTensors::TryBorrow(nb::handle value, DType dtype, nb::dlpack::dtype element) {
  Array array;
  if (!nb::try_cast(value, array, /*convert=*/false) || array.dtype() != element) return false;
  const size_t alignment = array.itemsize() / (element.code == uint8_t(Code::Complex) ? 2 : 1);
  if (reinterpret_cast<uintptr_t>(array.data()) % alignment != 0) return false;
  tensors_.push_back(Tensor::Adopt(
      detail::Make<FritTensor>(frit_tensor_borrow, static_cast<FritDType>(dtype), array.shape_ptr(),
                               array.ndim(), array.data(), array.nbytes(), nullptr, nullptr)));
  arrays_.push_back(std::move(array));
  return true;
}

nb::object ToNumpy(Tensor tensor) {
  const bool opaque = tensor.dtype() == DType::kResource || tensor.dtype() == DType::kVariant;
  nb::object object = nb::cast(PythonTensor(std::move(tensor)));
  return opaque ? object : AsNumpy(object);
}

void DefineTensor(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<PythonTensor>(module, "Tensor", "A result in Frit's own memory, which speaks DLPack.")
      .def_prop_ro("dtype", [](const PythonTensor& self) { return Name(self.value().dtype()); })
      .def_prop_ro(
          "shape",
          [](const PythonTensor& self) { return nb::tuple(nb::cast(self.value().shape())); })
      .def("numpy", AsNumpy, "An array over the same memory. Strings are copied.")
      .def(
          "__array__",
          [](nb::handle self, nb::handle dtype, nb::handle copy) {
            return Helper("as_array")(AsNumpy(self), dtype, copy);
          },
          "dtype"_a = nb::none(), "copy"_a = nb::none())
      .def("__dlpack__", AsDlpack)
      .def("__dlpack_device__",
           [](const PythonTensor&) { return nb::make_tuple(nb::device::cpu::value, 0); })
      .def("__repr__", [](nb::handle self) {
        return nb::str("<frit.Tensor {} {}>").format(self.attr("dtype"), self.attr("shape"));
      });
}

}  // namespace frit::python
