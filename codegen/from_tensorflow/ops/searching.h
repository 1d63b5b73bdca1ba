#pragma once

#include "codegen/from_tensorflow/lowering/op_context.h"

namespace frit::ops {

// Bisects the last axis of `sorted`, whose other axes `values` shares, as std::lower_bound or, with
// `or_equal`, std::upper_bound would.
Value CountBefore(Value sorted, Value values, bool or_equal);

}  // namespace frit::ops
