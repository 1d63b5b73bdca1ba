#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <optional>
#include <vector>

#include "frit/frit.hpp"

// Tensors to and from Python's arrays, sharing their memory where it can be shared.

namespace frit::python {

namespace nb = nanobind;

// Absent for strings, resources and variants.
std::optional<nb::dlpack::dtype> DlpackType(DType dtype);

// frit.Tensor.
class PythonTensor {
 public:
  explicit PythonTensor(Tensor value) : value_(std::move(value)) {}

  const Tensor& value() const { return value_; }
  // Writable, and the same for as long as this object lives. The first call copies the elements if
  // a variable or a constant shares them.
  void* data();

 private:
  Tensor value_;
  void* data_ = nullptr;
};

// Tensors over the memory of Python objects, which it keeps alive. Needs the GIL.
class BorrowedTensors {
 public:
  // A value that is not a dense array of the wanted type is converted to one.
  void Add(nb::handle value, const TensorInfo& wanted);
  const std::vector<Tensor>& tensors() const { return tensors_; }

 private:
  using Array = nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu>;

  bool TryBorrow(nb::handle value, DType dtype, nb::dlpack::dtype element);

  std::vector<Array> arrays_;
  std::vector<Tensor> tensors_;
};

// A NumPy array, or a frit.Tensor for resources and variants.
nb::object ToNumpy(Tensor tensor);

void DefineTensor(nb::module_& module);

}  // namespace frit::python
