#include "codegen/passes/four_bit_product.h"

#include <algorithm>
#include <cmath>

#include "codegen/composites/arrays.h"
#include "codegen/kernel/access.h"

namespace frit::ir {
namespace {

constexpr int kBlockTerms = 32;
constexpr int kWordTerms = 8;
constexpr int kBlockWords = kBlockTerms / kWordTerms;
constexpr int kPanelColumns = 32;
constexpr int64_t kMostFourBitRows = 4;
// Codes run from -8 to 7. A word's last is stored so, and the others with this added.
constexpr double kCodeBias = 8;

// [kept, summed].
Value AsMatrix(const Factor& factor, Extent depth) {
  Dims order = AxisRange(0, factor.value.rank());
  std::ranges::sort(order, {}, [&](int64_t axis) { return factor.labels[axis]; });
  return Reshape(Transpose(factor.value, order), {factor.value.size() / depth, depth});
}

struct PackedWeights {
  Value words;  // [panels, blocks, words, columns].
  Value steps;  // [panels, blocks, 1, columns].
};

PackedWeights Pack(Value matrix) {
  const Extent panels = CeilDiv(matrix.dim(0), kPanelColumns);
  const Extent blocks = matrix.dim(1) / kBlockTerms;
  matrix = PadAxis(matrix, 0, 0, 0, (panels * kPanelColumns) - matrix.dim(0));
  const Value weights =
      Transpose(Reshape(matrix, {panels, kPanelColumns, blocks, kBlockTerms}), {0, 2, 3, 1});
  // The largest in magnitude gets the code -8, so no code is wasted.
  const Value most = ReduceMax(weights, {2}, kKeepDims);
  const Value least = Reduce(Opcode::kMin, weights, {2}, kKeepDims);
  const Value steps = Convert(Select(Gt(most, -least), most, least) / -kCodeBias, DType::kBFloat16);
  const Value wide = Convert(steps, DType::kFloat32);
  const Value codes =
      Min(Max(Round(weights * Select(Eq(wide, 0), 0, 1 / wide)), -kCodeBias), kCodeBias - 1);
  const Value terms = Reshape(Convert(codes, DType::kInt32),
                              {panels, blocks, kBlockWords, kWordTerms, kPanelColumns});
  Value words = TakeAt(terms, 3, kWordTerms - 1);
  for (int term = kWordTerms - 2; term >= 0; --term)
    words = (words << 4) | (TakeAt(terms, 3, term) + kCodeBias);
  return {Copy(words), Copy(steps)};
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
  Extent depth = 1;
  for (const int64_t axis : weights.summed()) depth *= weights.value.dim(axis);
  const Value matrix = AsMatrix(weights, depth);
  const auto [words, steps] = Pack(matrix);
  const Value wide_steps = Convert(steps, DType::kFloat32);

  // A code is only masked, and not shifted down: its input is scaled down instead.
  std::vector<float> places(kWordTerms);
  for (int term = 0; term < kWordTerms; ++term) places[term] = std::ldexp(1.0F, -4 * term);
  const Value x = Reshape(AsMatrix(inputs, depth), {inputs.value.size() / depth,
                                                    depth / kBlockTerms, kBlockWords, kWordTerms});
  const Value scaled = Copy(x * Constant(x.function(), Tensor::Of({kWordTerms}, places)));
  const Value biases =
      Copy(ReduceSum(SliceAxis(x, 3, 0, kWordTerms - 1), {3}, kKeepDims) * -kCodeBias);

  std::vector<Value> sums;
  sums.reserve(x.dim(0));
  for (int64_t row = 0; row < x.dim(0); ++row) sums.push_back(TakeAt(biases, 0, row));
  for (int term = 0; term < kWordTerms; ++term) {
    const Value codes = Convert(words & static_cast<int32_t>(0xFU << (4 * term)), DType::kFloat32);
    for (int64_t row = 0; row < x.dim(0); ++row) {
      sums[row] = Elementwise(Opcode::kFma,
                              {codes, SliceAxis(TakeAt(scaled, 0, row), 2, term, 1), sums[row]});
    }
  }

  // Stored, or a reader's shape could cut the panel into narrower vectors.
  for (Value& sum : sums) sum = Flatten(Copy(ReduceSum(sum * wide_steps, {1, 2})));
  return Reshape(SliceAxis(Stack(sums, 0), 1, 0, matrix.dim(0)), result);
}

}  // namespace frit::ir
