#include "codegen/from_tensorflow/ops/indexing.h"

#include "absl/strings/str_cat.h"
#include "codegen/from_tensorflow/ops/helpers.h"

namespace frit::ops {

bool IgnoresBadIndices(const OpContext& op) {
  if (!op.HasAttr("bad_indices_policy")) return false;
  const std::string& policy = op.StringAttr("bad_indices_policy");
  Require(policy.empty() || policy == "DEFAULT" || policy == "ERROR" || policy == "IGNORE",
          "bad_indices_policy must be DEFAULT, ERROR or IGNORE, got '", policy, "'");
  return policy == "IGNORE";
}

RowNumbers NumberRows(const OpContext& op, Value indices, const Shape& shape) {
  const int last = indices.rank() - 1;
  const Extent depth = indices.dim(last);
  Require(depth <= std::ssize(shape), "indices of the shape ", indices.shape(),
          " have too many coordinates for the shape ", shape);
  const Extent count = NumElements(SubDims(shape, 0, depth));
  const Shape positions = SubDims(indices.shape(), 0, last);
  RowNumbers numbers = {Full(op.function(), IndexTypeFor(count), positions, 0),
                        Full(op.function(), DType::kBool, positions, 1), count};
  Values coordinates;
  std::string pattern;
  for (int axis = 0; axis < depth; ++axis) {
    const Value coordinate = coordinates.emplace_back(TakeAt(indices, last, axis));
    numbers.valid = numbers.valid & InRange(coordinate, shape[axis]);
    numbers.rows = numbers.rows * shape[axis] + Convert(coordinate, numbers.rows.dtype());
    absl::StrAppend(&pattern, axis == 0 ? "{" : ", {", axis + 1, "}");
  }
  if (!IgnoresBadIndices(op)) {
    Check(numbers.valid, absl::StatusCode::kInvalidArgument,
          absl::StrCat("indices[{index}] = [", pattern, "] does not index into the shape ",
                       DimsToString(shape)),
          coordinates);
  }
  return numbers;
}

}  // namespace frit::ops
