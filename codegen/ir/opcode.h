#pragma once

#include <cstdint>
#include <optional>

#include "absl/strings/string_view.h"

namespace frit::ir {

// The primitives. None of them can fail or trap, except `check` and those of lists. Integer
// arithmetic wraps. Each operation on a 16-bit float computes in f32 and rounds its result.
enum class Opcode : uint8_t {
  kParameter,
  kConstant,
  kIota,  // Each element is its own coordinate along `axis`.

  // Elementwise. All operands have the result's shape.
  kNeg,
  kAbs,
  kNot,  // Logical for bool, bitwise for integers; likewise and, or and xor.
  kPopCount,
  kFloor,
  kCeil,
  kRound,  // Ties to even.
  kSqrt,
  kRsqrt,
  kExp,
  kExpm1,
  kLog,
  kLog1p,
  kTanh,
  kLogistic,
  kErf,
  kErfc,
  kSin,
  kCos,
  kTan,
  // Floats become integers by truncation, and give what x86 does when out of range or NaN: the
  // lowest i64 for 64-bit results and u32, else the lowest i32, wrapped to the result's width.
  // Anything becomes bool by comparison with zero.
  kConvert,
  kBitcast,  // Between types of one width.
  kAdd,
  kSub,
  kMul,
  kDiv,  // Integers truncate; x / 0 is 0, and lowest / -1 wraps.
  kRem,  // Has the dividend's sign, as fmod; for integers, x % 0 is 0.
  kPow,  // With C's special cases. An integer exponent counts as unsigned.
  kAtan2,
  kMin,  // NaN if either is; of two zeros, either.
  kMax,
  kAnd,
  kOr,
  kXor,
  kShiftLeft,   // The count is taken modulo the width.
  kShiftRight,  // Arithmetic for signed types.
  kEq,
  kNe,
  kLt,
  kLe,
  kSelect,  // condition, if true, if false.
  kFma,     // a * b + c, rounded once where the target can.

  // Movement.
  kBroadcast,  // Operand axis i becomes result axis `axes[i]`, of equal extent. Axes ascend.
  kReshape,
  kTranspose,  // Result axis i is operand axis `axes[i]`.
  kRestride,   // Reads the operand's row-major elements at any strides, so windows may overlap.
  kSlice,
  kPad,  // operand, scalar fill.
  kConcat,
  kDynamicSlice,        // operand, then an integer scalar start per axis, clamped to fit.
  kDynamicUpdateSlice,  // operand, update, then starts likewise.
  kGather,              // operand, integer indices, which are clamped.
  // operand [m, rest...], integer indices [n], updates [n, rest...]. Combines each update with its
  // row, in order. Indices out of range are skipped.
  kScatter,
  kCopy,  // The operand, in a buffer of its own. Layout passes use it to pin a layout.

  // Reductions. The order of summation is the back end's, and depends only on shapes.
  kReduce,        // Removes `axes`, which ascend.
  kReduceWindow,  // Padding does not take part.
  // The i32 row-major number of the tap under which each window has the first of its largest
  // elements, or -1 if it covers only padding. The taps challenge the best so far in order, and
  // `combine` says how NaN fares: with `lt` one wins if best < tap, with `le` unless tap <= best.
  kWindowWinner,
  kScan,     // Inclusive and forward, along the one axis in `axes`.
  kArgSort,  // The i32 permutation that sorts each run along `axis`: stable, with NaN last.
  // The i32 positions of the largest along the last axis, as many as its type says, in order. Of
  // equal elements the first comes first, and NaN ranks with minus infinity.
  kLargest,
  // The type of these four is that of their accumulator, so `i8` factors give an `i32`.
  kDot,
  kConv,            // input [n, spatial..., c], filter [spatial..., c / groups, o].
  kConvInputGrad,   // output gradient, filter. The window is the forward convolution's.
  kConvFilterGrad,  // input, output gradient.

  // The steps of Winograd's convolution, which only a back end's layout pass makes.
  //
  // image [n, h, w, c], constant matrix T [m, a]. Each a by a window X becomes the m by m tile
  // T X T'. The result is [m, m, n, rows of tiles, columns of tiles, c].
  kTileTransform,
  // input, filter, products, constant matrix. The value is conv(input, filter). Transforming the
  // tiles of `products`, laid out as above, gives it more cheaply, except where that loses
  // accuracy.
  kWinogradConv,

  // A step of a radix sort, likewise. Orders each row of a u64 matrix, which has several columns,
  // by its elements' lowest bytes. It is stable.
  kSortByByte,
  // Likewise. The smallest of each row of such a matrix, as many as its type says, in order.
  kSortRows,

  // Fails the run if any element of its first, bool operand is false. The other operands serve
  // its message. It has no value, and is never dead.
  kCheck,

  // Statements. One has no value itself: a `result` follows it for each of its outputs. Like
  // checks, they take effect in their order. Only Split and the evaluator see them, and no pass
  // does.
  //
  // The operands are the first turn's arguments, and the region yields the next turn's. The first
  // is a bool scalar. Once that is false, they are the outputs.
  kWhile,
  // A bool or i32 scalar chooses a region, or the last if it is out of range, and the outputs are
  // what that yields.
  kBranch,
  // Of lists, whose attributes are ListRules. Command::Op gives their operands and outputs.
  kNewList,
  kAdopt,
  kWrite,
  kPush,
  kRead,
  kPop,
  kLength,
  kStack,

  kResult,    // One output of the statement that is its operand.
  kArgument,  // What a loop gives to a turn. They come first in its region.
};

constexpr bool IsElementwise(Opcode op) { return op >= Opcode::kNeg && op <= Opcode::kFma; }
constexpr bool IsComparison(Opcode op) { return op >= Opcode::kEq && op <= Opcode::kLe; }

constexpr bool IsPooling(Opcode op) {
  return op == Opcode::kReduceWindow || op == Opcode::kWindowWinner;
}
constexpr bool IsProduct(Opcode op) { return op >= Opcode::kDot && op <= Opcode::kConvFilterGrad; }
constexpr bool IsStatement(Opcode op) { return op >= Opcode::kWhile && op <= Opcode::kStack; }
constexpr bool HasValue(Opcode op) { return op != Opcode::kCheck && !IsStatement(op); }
// Whether the value is not computed from operands, but comes from a caller or a statement.
constexpr bool IsGiven(Opcode op) { return op == Opcode::kParameter || op >= Opcode::kResult; }

const char* OpcodeName(Opcode opcode);  // "shift_left".
std::optional<Opcode> ParseOpcode(absl::string_view name);

}  // namespace frit::ir
