#pragma once

#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "runtime/tensor/tensor.h"

namespace frit::ops {

// Numbers the strings, handles or variants that one run of a node takes, so that an op which only
// moves elements can move their numbers instead. Number 0 is the empty element.
class OpaqueElements {
 public:
  // With `merge_equal`, equal strings get equal numbers.
  explicit OpaqueElements(bool merge_equal) : merge_equal_(merge_equal) {}

  absl::StatusOr<Tensor> Number(const Tensor& elements);
  // `dtype` is that of the tensors that were numbered.
  absl::StatusOr<Tensor> LookUp(const Tensor& numbers, DType dtype) const;

 private:
  struct Source {
    int64_t first_number;
    Tensor elements;
    Tensor numbers;
  };

  template <typename T>
  void CopyElements(const Tensor& numbers, Tensor& result) const;

  bool merge_equal_;
  int64_t next_number_ = 1;
  std::vector<Source> sources_;
  absl::flat_hash_map<absl::string_view, int64_t> first_occurrence_;
};

}  // namespace frit::ops
