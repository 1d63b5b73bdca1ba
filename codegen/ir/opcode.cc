#include "codegen/ir/opcode.h"

#include <array>

namespace frit::ir {
namespace {

// In the order of the enumerators.
// clang-format off
constexpr std::array kNames = {
    "parameter", "constant", "iota",
    "neg", "abs", "not", "pop_count", "floor", "ceil", "round", "sqrt", "rsqrt", "exp", "expm1",
    "log", "log1p", "tanh", "logistic", "erf", "erfc", "sin", "cos", "tan", "convert", "bitcast",
    "add", "sub", "mul", "div", "rem", "pow", "atan2", "min", "max", "and", "or", "xor",
    "shift_left", "shift_right", "eq", "ne", "lt", "le", "select", "fma",
    "broadcast", "reshape", "transpose", "restride", "slice", "pad", "concat", "dynamic_slice",
    "dynamic_update_slice", "gather", "scatter", "copy",
    "reduce", "reduce_window", "window_winner", "scan", "arg_sort", "largest", "dot", "conv",
    "conv_input_grad", "conv_filter_grad",
    "tile_transform", "winograd_conv", "sort_by_byte", "sort_rows",
    "check",
    "while", "branch", "new_list", "adopt", "write", "push", "read", "pop", "length", "stack",
    "result", "argument"};
// clang-format on
static_assert(kNames.size() == static_cast<size_t>(Opcode::kArgument) + 1);

}  // namespace

const char* OpcodeName(Opcode opcode) { return kNames[static_cast<size_t>(opcode)]; }

std::optional<Opcode> ParseOpcode(absl::string_view name) {
  for (size_t i = 0; i < kNames.size(); ++i) {
    if (name == kNames[i]) return static_cast<Opcode>(i);
  }
  return std::nullopt;
}

}  // namespace frit::ir
