#include "codegen/backends/cpu/passes/keep_four_bits.h"

#include <algorithm>
#include <array>
#include <optional>

#include "codegen/analysis/patterns.h"
#include "codegen/analysis/rounding_sensitivity.h"
#include "codegen/ir/rewrite.h"
#include "codegen/kernel/access.h"
#include "codegen/passes/four_bit_product.h"
#include "codegen/passes/quantize.h"

namespace frit::ir {
namespace {

// Masks, shifts, the sign's extension and the views that interleave the halves of bytes.
constexpr int kMostUnpackingSteps = 8;

bool MasksNibbles(Value x) { return x.opcode() == Opcode::kAnd && IsSplatOf(x.operand(1), 0xF); }

bool ComesFromNibbles(Value x, int steps = kMostUnpackingSteps) {
  return MasksNibbles(x) ||
         (steps > 0 && !x->operands.empty() && ComesFromNibbles(x.operand(0), steps - 1));
}

std::optional<FourBitWeights> FindFourBits(Value x) {
  const Opcode opcode = x.opcode();
  if (opcode == Opcode::kConvert) {
    if (!IsInteger(x.operand(0).dtype()) || !ComesFromNibbles(x.operand(0))) return std::nullopt;
    return FourBitWeights{x};
  }
  const bool rearranges = opcode == Opcode::kReshape || opcode == Opcode::kTranspose;
  if (!rearranges && opcode != Opcode::kSub && opcode != Opcode::kMul && opcode != Opcode::kDiv)
    return std::nullopt;
  const int side = opcode == Opcode::kMul && !FindFourBits(x.operand(0)) ? 1 : 0;
  std::optional<FourBitWeights> parts = FindFourBits(x.operand(side));
  if (!parts) return std::nullopt;
  if (rearranges) {
    for (Value* part : {&parts->codes, &parts->zeros, &parts->steps}) {
      if (*part) *part = CloneWith(x.function(), *x.get(), std::array{*part});
    }
  } else if (parts->steps || (opcode == Opcode::kSub && parts->zeros)) {
    return std::nullopt;
  } else if (opcode == Opcode::kSub) {
    parts->zeros = x.operand(1);
  } else {
    parts->steps = opcode == Opcode::kDiv ? 1 / x.operand(1) : x.operand(1 - side);
  }
  return parts;
}

// The longest block of which a column has one for each step in the table that they come from.
Extent GuessBlock(Value steps, Extent depth) {
  constexpr int64_t kLongestBlock = 128;
  const Instruction& source = ViewSource(*steps.get());
  const Extent table = source.opcode == Opcode::kGather ? source.operand(0).type.size() : Extent(0);
  Extent block = Gcd(depth, kLongestBlock);
  while (block > 1 && steps.size() / block < table) block /= 2;
  return block;
}

}  // namespace

bool KeepFourBits(Function& function) {
  constexpr int64_t kShortestBlock = 32;
  const auto masks = [&](const Instruction* op) { return MasksNibbles({function, op}); };
  if (std::ranges::none_of(function.instructions(), masks)) return false;
  const std::vector<bool> stable = FindStableValues(function);
  const RoundingSensitivity sensitivity(function);
  return Rewrite(function, [&](Function&, const Instruction& old, std::span<const Value> operands) {
    const std::optional<int> side = SideOfWeights(old, stable);
    if (!side || !SuitsFourBits(old, *side) || !WaitsForWeights(old, *side) ||
        sensitivity.IsRounded(old))
      return Value();
    const std::optional<FourBitWeights> parts = FindFourBits(operands[*side]);
    if (!parts || !parts->steps) return Value();
    const Extent block = GuessBlock(parts->steps, TermCount(old));
    if (block < kShortestBlock) return Value();
    if (sensitivity.MayBeExact(old))
      Assume(Not(IsCoarse(parts->steps)), "no sum of the weights is exact");
    return FourBitProduct({old, 1 - *side, operands[1 - *side]}, {old, *side, operands[*side]},
                          *parts, block, old.type.shape);
  });
}

}  // namespace frit::ir
