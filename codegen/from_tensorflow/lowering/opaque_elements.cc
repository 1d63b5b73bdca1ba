#include "codegen/from_tensorflow/lowering/opaque_elements.h"

#include <algorithm>
#include <numeric>

#include "runtime/base/status.h"
#include "runtime/tensor/run_memory.h"

namespace frit::ops {

absl::StatusOr<Tensor> OpaqueElements::Number(const Tensor& elements) {
  FRIT_ASSIGN_OR_RETURN(Tensor result, Tensor::Allocate(DType::kInt64, elements.shape()));
  const std::span<int64_t> numbers = result.mutable_elements<int64_t>();
  std::iota(numbers.begin(), numbers.end(), next_number_);
  if (merge_equal_ && elements.dtype() == DType::kString) {
    const std::span<const std::string> strings = elements.elements<std::string>();
    for (size_t i = 0; i < strings.size(); ++i) {
      numbers[i] = strings[i].empty()
                       ? 0
                       : first_occurrence_.try_emplace(strings[i], numbers[i]).first->second;
    }
  }
  sources_.push_back({next_number_, elements, result});
  next_number_ += elements.size();
  return result;
}

template <typename T>
void OpaqueElements::CopyElements(const Tensor& numbers, Tensor& result) const {
  T* out = result.mutable_elements<T>().data();
  // Neighbours mostly come from one source.
  int64_t first = 0;
  std::span<const T> source;
  for (const int64_t number : numbers.elements<int64_t>()) {
    if (number != 0 && (number < first || number - first >= std::ssize(source))) {
      const Source& found =
          *--std::ranges::upper_bound(sources_, number, {}, &Source::first_number);
      first = found.first_number;
      source = found.elements.elements<T>();
    }
    if (number != 0) {
      if constexpr (std::is_same_v<T, std::string>) {
        CopyText(source[number - first], *out);
      } else {
        *out = source[number - first];
      }
    }
    ++out;
  }
}

absl::StatusOr<Tensor> OpaqueElements::LookUp(const Tensor& numbers, DType dtype) const {
  for (const Source& source : sources_) {
    if (numbers.buffer() == source.numbers.buffer() && numbers.size() == source.numbers.size())
      return source.elements.Reshaped(numbers.shape());
  }
  FRIT_ASSIGN_OR_RETURN(Tensor result, Tensor::Allocate(dtype, numbers.shape()));
  switch (dtype) {
    case DType::kString: CopyElements<std::string>(numbers, result); break;
    case DType::kResource: CopyElements<ResourceHandle>(numbers, result); break;
    default: CopyElements<Variant>(numbers, result); break;
  }
  return result;
}

}  // namespace frit::ops
