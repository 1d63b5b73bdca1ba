#pragma once

#include <variant>

#include "codegen/ir/ir.h"

namespace frit::ir {

// The alternative that `opcode` takes, with nothing set.
Attributes DefaultAttributes(Opcode opcode);

// Gives a window's empty fields their defaults: unit steps, no padding, and the sizes of a
// convolution's filter.
void CompleteWindow(Window& window, const Shape& filter = {});

// Calls `visit(name, field)` for each field of an Attributes, const or not. Those of parameters and
// constants have their own syntax, and are skipped.
template <typename AnyAttributes, typename Visitor>
void ForEachField(AnyAttributes& attributes, const Visitor& visit) {
  const auto visit_fields = [&](auto& attrs) {
    // A struct has some of these, and they print in this order.
    if constexpr (requires { attrs.combine; }) visit("combine", attrs.combine);
    if constexpr (requires { attrs.axis; }) visit("axis", attrs.axis);
    if constexpr (requires { attrs.batch_axes; }) visit("batch_axes", attrs.batch_axes);
    if constexpr (requires { attrs.axes; }) visit("axes", attrs.axes);
    if constexpr (requires { attrs.starts; }) visit("starts", attrs.starts);
    if constexpr (requires { attrs.sizes; }) visit("sizes", attrs.sizes);
    if constexpr (requires { attrs.strides; }) visit("strides", attrs.strides);
    if constexpr (requires { attrs.dilations; }) visit("dilations", attrs.dilations);
    if constexpr (requires { attrs.low; }) visit("low", attrs.low);
    if constexpr (requires { attrs.high; }) visit("high", attrs.high);
    if constexpr (requires { attrs.interior; }) visit("interior", attrs.interior);
    if constexpr (requires { attrs.lhs; }) visit("lhs", attrs.lhs);
    if constexpr (requires { attrs.rhs; }) visit("rhs", attrs.rhs);
    if constexpr (requires { attrs.groups; }) visit("groups", attrs.groups);
    if constexpr (requires { attrs.code; }) visit("code", attrs.code);
    if constexpr (requires { attrs.message; }) visit("message", attrs.message);
  };
  std::visit(
      [&](auto& attrs) {
        visit_fields(attrs);
        if constexpr (requires { attrs.window; }) visit_fields(attrs.window);
      },
      attributes);
}

}  // namespace frit::ir
