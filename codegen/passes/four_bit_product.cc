#include "codegen/passes/four_bit_product.h"

#include <algorithm>
#include <cmath>

#include "codegen/composites/arrays.h"
#include "codegen/kernel/access.h"

namespace frit::ir {
namespace {

constexpr int kBlockTerms = 32;
constexpr int kWordTerms = 8;
constexpr int kPanelColumns = 32;
constexpr int64_t kMostFourBitRows = 4;
// Codes run from -8 to 7. A word's last is stored so, and the others with this added.
constexpr double kCodeBias = 8;

// `x` has the factor's shape. Gives [kept, summed].
Value AsMatrix(const Factor& factor, Value x) {
  Extent depth = 1;
  for (const int64_t axis : factor.summed()) depth *= x.dim(axis);
  Dims order = AxisRange(0, x.rank());
  std::ranges::sort(order, {}, [&](int64_t axis) { return factor.labels[axis]; });
  return Reshape(Transpose(x, order), {x.size() / depth, depth});
}

// Gives [panels, blocks, terms, columns].
Value InPanels(Value matrix, Extent block) {
  const Extent panels = CeilDiv(matrix.dim(0), kPanelColumns);
  matrix = PadAxis(matrix, 0, 0, 0, (panels * kPanelColumns) - matrix.dim(0));
  return Transpose(Reshape(matrix, {panels, kPanelColumns, matrix.dim(1) / block, block}),
                   {0, 2, 3, 1});
}

Value PackWords(Value codes) {
  const Value terms =
      Reshape(Convert(codes, DType::kInt32),
              {codes.dim(0), codes.dim(1), codes.dim(2) / kWordTerms, kWordTerms, kPanelColumns});
  Value words = TakeAt(terms, 3, kWordTerms - 1);
  for (int term = kWordTerms - 2; term >= 0; --term)
    words = (words << 4) | (TakeAt(terms, 3, term) + kCodeBias);
  return Copy(words);
}

// The weights are in panels, where zeros and steps have one term for each block.
Value MultiplyPanels(const Factor& inputs, const FourBitWeights& panels, const Shape& result) {
  const Value words = PackWords(panels.codes);
  const Value steps = Convert(Copy(panels.steps), DType::kFloat32);
  const Value matrix = AsMatrix(inputs, inputs.value);
  const Value x = Reshape(matrix, {matrix.dim(0), words.dim(1), words.dim(2), kWordTerms});

  // A code is only masked, and not shifted down: its input is scaled down instead.
  std::vector<float> places(kWordTerms);
  for (int term = 0; term < kWordTerms; ++term) places[term] = std::ldexp(1.0F, -4 * term);
  const Value scaled = Copy(x * Constant(x.function(), Tensor::Of({kWordTerms}, places)));
  const Value biases =
      Copy(ReduceSum(SliceAxis(x, 3, 0, kWordTerms - 1), {3}, kKeepDims) * -kCodeBias);

  std::vector<Value> sums;
  sums.reserve(x.dim(0));
  for (int64_t row = 0; row < x.dim(0); ++row) sums.push_back(TakeAt(biases, 0, row));
  const auto add_terms = [&](Value codes, Value rows) {
    for (int64_t row = 0; row < x.dim(0); ++row)
      sums[row] = Elementwise(Opcode::kFma, {codes, TakeAt(rows, 0, row), sums[row]});
  };
  if (panels.zeros) add_terms(Copy(-panels.zeros), Copy(ReduceSum(x, {3}, kKeepDims)));
  for (int term = 0; term < kWordTerms; ++term) {
    add_terms(Convert(words & static_cast<int32_t>(0xFU << (4 * term)), DType::kFloat32),
              SliceAxis(scaled, 3, term, 1));
  }

  // Stored, or a reader's shape could cut the panel into narrower vectors.
  for (Value& sum : sums) sum = Flatten(Copy(ReduceSum(sum * steps, {1, 2})));
  return Reshape(SliceAxis(Stack(sums, 0), 1, 0, NumElements(result) / x.dim(0)), result);
}

}  // namespace

bool SuitsFourBits(const Instruction& product, int side) {
  if (product.opcode != Opcode::kDot || TermCount(product) % kBlockTerms != 0 ||
      ReadsPerWeight(product, side) > kMostFourBitRows)
    return false;
  // The weights' axes must be the result's last, and theirs alone.
  const Dims weights = Factor(product, side, {}).labels;
  const auto is_first = [&](int64_t label) {
    return label >= product.type.rank() || label < std::ranges::min(weights);
  };
  return std::ranges::all_of(Factor(product, 1 - side, {}).labels, is_first);
}

int64_t FourBitBytes(int64_t weights) {
  return (weights / 2) + (weights / kBlockTerms * ByteWidth(DType::kBFloat16));
}

Value FourBitProduct(const Factor& inputs, const Factor& weights, const Shape& result) {
  const Value panels = InPanels(AsMatrix(weights, weights.value), kBlockTerms);
  // The largest in magnitude gets the code -8, so no code is wasted.
  const Value most = ReduceMax(panels, {2}, kKeepDims);
  const Value least = Reduce(Opcode::kMin, panels, {2}, kKeepDims);
  const Value steps = Convert(Select(Gt(most, -least), most, least) / -kCodeBias, DType::kBFloat16);
  const Value wide = Convert(steps, DType::kFloat32);
  const Value codes =
      Min(Max(Round(panels * Select(Eq(wide, 0), 0, 1 / wide)), -kCodeBias), kCodeBias - 1);
  return MultiplyPanels(inputs, {.codes = codes, .steps = steps}, result);
}

Value FourBitProduct(const Factor& inputs, const Factor& weights, const FourBitWeights& parts,
                     Extent block, const Shape& result) {
  const Value codes = InPanels(AsMatrix(weights, parts.codes), block);
  Value fits = Ge(codes, -kCodeBias) & Lt(codes, kCodeBias);
  const auto of_blocks = [&](Value part) {
    if (!part) return part;
    const Value panels = InPanels(AsMatrix(weights, part), block);
    const Value first = SliceAxis(panels, 2, 0, 1);
    fits = fits & Eq(panels - first, 0);
    return first;
  };
  const FourBitWeights panels{codes, of_blocks(parts.zeros), of_blocks(parts.steps)};
  Assume(Reduce(Opcode::kAnd, Flatten(fits), {0}), "the weights are blocks of four bits");
  return MultiplyPanels(inputs, panels, result);
}

}  // namespace frit::ir
