#pragma once

#include "runtime/host_ops/host_ops.h"

namespace frit {

// The host ops, and a few that stand for any others.
inline const OpRegistry& ToyOps() {
  static const OpRegistry registry = [] {
    OpRegistry ops;
    RegisterHostOps(ops);
    for (const char* signature :
         {"Identity(input: T) -> (output: T) {T: type}",
          "IdentityN(input: T) -> (output: T) {T: list(type)}", "NoOp() -> ()",
          "Const() -> (output: dtype) {value: tensor, dtype: type}",
          "PlaceholderWithDefault(input: dtype) -> (output: dtype) {dtype: type, shape: shape}",
          "Pure(x: f32) -> (y: f32)", "Pair(x: f32) -> (a: f32, b: i32)",
          "stateful Effect() -> (y: f32)"}) {
      if (ops.Find(ParseOpSignature(signature).name) == nullptr) ops.Add(signature);
    }
    ops.Add("SameShape(x: f32) -> (y: f32)").infer_shapes = [](const Node&, auto inputs,
                                                               auto outputs) {
      outputs[0].shape = inputs[0].shape;
      return inputs[0].shape.dims == Dims() ? absl::InvalidArgumentError("a scalar")
                                            : absl::OkStatus();
    };
    return ops;
  }();
  return registry;
}

}  // namespace frit
