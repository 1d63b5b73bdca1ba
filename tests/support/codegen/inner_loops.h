#pragma once

#include <cstdint>
#include <vector>

#include "absl/strings/string_view.h"
#include "codegen/ir/builder.h"

namespace frit {

// What one thread does in one turn of a kernel's main loop, with each loop inside that counted
// once. Of a kernel without loops, all that it does. These are instructions of PTX.
struct InnerLoop {
  int instructions = 0;
  int matrix_products = 0;
  int multiply_adds = 0;
  int integer_divisions = 0;
  int branches = 0;
  int barriers = 0;
  int global_bytes = 0;  // Loaded and stored.
};

InnerLoop InnerLoopOf(absl::string_view ptx);

// A function of a realistic size, whose costliest kernel is of one kind.
struct GpuKernelKind {
  const char* name;
  DType dtype;
  std::vector<Shape> shapes;
  ir::Value (*body)(const std::vector<ir::Value>& parameters);
  bool multiplies_matrices = false;

  ir::Function Build() const;
};

const std::vector<GpuKernelKind>& GpuKernelKinds();

}  // namespace frit
