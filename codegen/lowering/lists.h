#pragma once

#include <functional>
#include <vector>

#include "codegen/lowering/op_context.h"
#include "runtime/ops/op_registry.h"

namespace frit::ops {

// A TensorList while its cluster is planned. Like the list, it is a value.
struct List {
  DType dtype = DType::kInvalid;
  PartialShape element_shape;
  int64_t max_size = -1;  // Negative for no limit.
  Values elements;        // One that was never set is empty, and reads as zeros.
};

// Makes a host op compilable. It keeps its kernel.
OpDef& AttachLowering(OpRegistry& registry, absl::string_view name,
                      std::function<std::vector<Operand>(OpContext&)> lower);

void AddListLowerings(OpRegistry& registry);

}  // namespace frit::ops
