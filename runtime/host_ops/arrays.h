#pragma once

#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "runtime/base/status.h"
#include "runtime/host_ops/host_kernel.h"
#include "runtime/tensor/run_memory.h"

namespace frit {

class ThreadPool;

// What the kernels on strings, sparse and ragged tensors, signals and images share. In all of
// these, `what` names an input in the error.

using Indices = std::vector<int64_t>;

absl::Status RequireRank(const Tensor& tensor, int rank, absl::string_view what);
absl::Status RequireMinimumRank(const Tensor& tensor, int rank, absl::string_view what);
absl::Status RequireShape(const Tensor& tensor, const Shape& shape, absl::string_view what);
// That the shape of `data` starts with that of `labels`.
absl::Status RequirePrefix(const Tensor& data, const Tensor& labels, absl::string_view what);
// That each of `values` is an index below `limit`.
absl::Status CheckRange(const Indices& values, int64_t limit, absl::string_view what);

absl::StatusOr<std::string> ScalarString(const Tensor& tensor, absl::string_view what);
absl::StatusOr<float> ScalarFloat(const Tensor& tensor, absl::string_view what);

Indices ToIndices(const Tensor& integers);
Tensor IndexVector(const Indices& values, DType dtype = DType::kInt64);
Tensor StringVector(std::vector<std::string> strings);

// A vector that starts at 0, never falls, and ends at `total`: where each row of a ragged tensor
// starts.
absl::StatusOr<Indices> RowSplits(const Tensor& splits, int64_t total, absl::string_view what);

// The element of `shape` that broadcasting puts at `index` of `full`.
int64_t BroadcastSource(int64_t index, const Shape& full, const Shape& shape);

// `leading`, followed by the extents of `tensor` from `first_axis` on.
Shape WithTrailingAxes(Shape leading, const Tensor& tensor, int first_axis = 1);

// Between tensors of one type, whatever it is.
void CopyElements(const Tensor& source, int64_t from, Tensor& destination, int64_t to,
                  int64_t count);

// A tensor of `shape`, made of equal blocks of `source`'s elements, one for each of `blocks`. Where
// a block's number is negative, the elements of `fill` repeat instead.
absl::StatusOr<Tensor> TakeBlocks(const Tensor& source, const Indices& blocks, Shape shape,
                                  const Tensor& fill = {});
// The same for rows.
absl::StatusOr<Tensor> TakeRows(const Tensor& source, const Indices& rows, const Tensor& fill = {});

// The bytes of one plain element, or of one string.
absl::string_view ElementBytes(const Tensor& tensor, int64_t index);

// Real numbers as another real type, as a C++ cast would give them.
Tensor ConvertNumbers(const Tensor& tensor, DType dtype);

// Arithmetic on any real type runs in float, double or uint64_t, which wraps as narrower integers
// do. This is the type for `dtype`.
DType ArithmeticType(DType dtype);
template <typename Visitor>
decltype(auto) VisitArithmeticType(DType dtype, const Visitor& visit) {
  if (dtype == DType::kFloat32) return visit(std::type_identity<float>());
  if (dtype == DType::kFloat64) return visit(std::type_identity<double>());
  return visit(std::type_identity<uint64_t>());
}

// Sets output 0 to `map` of each string of input 0.
template <typename Result>
absl::Status MapStrings(KernelContext& context,
                        absl::FunctionRef<absl::StatusOr<Result>(const std::string&)> map) {
  const Tensor& input = context.inputs[0];
  FRIT_ASSIGN_OR_RETURN(context.outputs[0], Tensor::Allocate(kDTypeOf<Result>, input.shape()));
  auto result = context.outputs[0].mutable_elements<Result>().begin();
  for (const std::string& text : input.elements<std::string>()) {
    FRIT_ASSIGN_OR_RETURN(*result, map(text));
    if constexpr (std::is_same_v<Result, std::string>) ReserveText(std::ssize(*result));
    ++result;
  }
  return absl::OkStatus();
}

// The kernel of an op that spreads its work over the session's threads.
using ParallelFunction = std::function<absl::Status(const Node&, KernelContext&, ThreadPool&)>;
KernelFactory ParallelHostKernel(ParallelFunction compute);

}  // namespace frit
