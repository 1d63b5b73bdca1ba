#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "codegen/from_tensorflow/lowering/op_context.h"
#include "runtime/ops/op_registry.h"

namespace frit::ops {

// Makes a host op compilable. It keeps its kernel.
OpDef& AttachLowering(OpRegistry& registry, absl::string_view name,
                      std::function<std::vector<Operand>(OpContext&)> lower);

// Why a node of a list or array cannot be compiled: its elements are not real numbers or bools.
std::optional<std::string> RefuseOtherElements(const Node& node);

// AddN and ZerosLike of variants, which the gradients of loops apply to their lists.
bool IsArithmeticOnLists(const Node& node);
std::vector<Operand> LowerArithmeticOnLists(OpContext& op);

void AddListLowerings(OpRegistry& registry);
void AddArrayLowerings(OpRegistry& registry);

// TensorFlow 1 stacks an array by gathering Range(0, its size). If the node is such a Range and the
// size is unknown, this gives what stands for its result.
std::optional<Operand> LowerRangeOverArray(const Node& node, std::span<const Operand> inputs);

}  // namespace frit::ops
