#pragma once

#include <array>
#include <variant>

#include "codegen/ir/ir.h"

namespace frit::ir {

// The alternative that `opcode` takes, with nothing set.
Attributes DefaultAttributes(Opcode opcode);

// Gives a window's empty fields their defaults: unit steps, no padding, and the sizes of a
// convolution's filter.
void CompleteWindow(Window& window, const Shape& filter = {});

// Of what ForEachField visits.
size_t HashFields(const Attributes& attributes);

// The names of ListRules::Blank, in its order.
inline constexpr std::array kBlankNames = {"zeros", "zeros_if_any_is_written", "error"};

// Calls `visit(name, field)` for each field of an Attributes, const or not. Parameters, constants
// and regions have their own syntax, and are skipped.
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
    if constexpr (requires { attrs.is_assumption; }) visit("is_assumption", attrs.is_assumption);
    if constexpr (requires { attrs.is_grouped; }) visit("is_grouped", attrs.is_grouped);
    if constexpr (requires { attrs.row; }) visit("row", attrs.row);
    if constexpr (requires { attrs.count; }) visit("count", attrs.count);
    if constexpr (requires { attrs.max_size; }) visit("max_size", attrs.max_size);
    if constexpr (requires { attrs.grows; }) visit("grows", attrs.grows);
    if constexpr (requires { attrs.blank; }) visit("blank", attrs.blank);
    if constexpr (requires { attrs.writes_once; }) visit("writes_once", attrs.writes_once);
    if constexpr (requires { attrs.reads_once; }) visit("reads_once", attrs.reads_once);
  };
  std::visit(
      [&](auto& attrs) {
        visit_fields(attrs);
        if constexpr (requires { attrs.window; }) visit_fields(attrs.window);
      },
      attributes);
}

}  // namespace frit::ir
