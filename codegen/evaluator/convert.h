#pragma once

#include <cstdint>

#include "runtime/tensor/dtype.h"

namespace frit::ir::eval {

// The meaning of `convert`, over contiguous elements.
void ConvertElements(DType from, const void* source, DType to, void* result, int64_t count);

}  // namespace frit::ir::eval
