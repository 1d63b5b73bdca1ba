#pragma once

#include <memory>
#include <vector>

#include "codegen/executable.h"

namespace frit {

// The IR sees a complex tensor as pairs of reals. This makes `executable` take and give tensors of
// these types, over the same buffers. If none is complex, it is returned as it is.
std::unique_ptr<Executable> WithComplexBoundary(std::unique_ptr<Executable> executable,
                                                const std::vector<DType>& parameter_types,
                                                std::vector<DType> result_types);

}  // namespace frit
