#pragma once

#include <oneapi/dnnl/dnnl.hpp>
#include <vector>

#include "runtime/tensor/tensor.h"
#include "tests/benchmarks/kernels/contest.h"

namespace frit {

const dnnl::engine& OneDnnEngine();

// Float32 with oneDNN's own choice of layout, unless one is named.
dnnl::memory::desc OneDnnArray(const dnnl::memory::dims& dims,
                               dnnl::memory::format_tag layout = dnnl::memory::format_tag::any);

struct OneDnnArgument {
  int role;                   // DNNL_ARG_...
  dnnl::memory::desc layout;  // As Frit has it.
  Tensor value;               // Unused for the result.
};

// Runs the primitive on the layouts that it chose. Converting to and from them is not timed.
ContestRival OneDnnRival(const dnnl::primitive_desc_base& primitive,
                         const std::vector<OneDnnArgument>& operands, const OneDnnArgument& result);

}  // namespace frit
