#include "runtime/tensor/tensor_limits.h"

#include <optional>
#include <string>
#include <utility>

#include "runtime/base/cgroup.h"
#include "runtime/base/limits.h"
#include "runtime/base/status.h"
#include "runtime/tensor/shape.h"

namespace frit {

absl::Status CheckRankLimit(size_t rank) {
  if (std::cmp_less_equal(rank, CurrentLimits().rank)) return absl::OkStatus();
  return InvalidArgument(
      OverLimit(&Limits::rank, absl::StrCat("a tensor has ", rank, " axes")).message());
}

absl::Status CheckTensorLimits(DType dtype, std::span<const int64_t> shape) {
  const Limits& limits = CurrentLimits();
  if (std::ssize(shape) > limits.rank) return CheckRankLimit(shape.size());
  const std::optional<int64_t> count = CheckedNumElements(shape);
  if (!count) return InvalidArgument("no tensor can have the shape ", DimsToString(shape));
  const int64_t bytes = *count * (IsPlain(dtype) ? ByteWidth(dtype) : int64_t{sizeof(std::string)});
  if (bytes <= limits.tensor_bytes) return absl::OkStatus();
  return OverLimit(&Limits::tensor_bytes, absl::StrCat(DTypeName(dtype), DimsToString(shape),
                                                       " would take ", bytes, " bytes"));
}

absl::Status CheckItemLimit(int64_t count, size_t item_bytes) {
  const auto width = static_cast<int64_t>(item_bytes);
  if (count > CurrentLimits().tensor_bytes / width) {
    return OverLimit(&Limits::tensor_bytes,
                     absl::StrCat("keeping track of ", count, " items would take too much memory"));
  }
  if (count * width <= OwnCgroupLimits().memory_bytes) return absl::OkStatus();
  return ResourceExhausted("out of memory for ", count, " items");
}

}  // namespace frit
