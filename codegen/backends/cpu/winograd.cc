#include "codegen/backends/cpu/winograd.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "codegen/analysis/patterns.h"
#include "codegen/analysis/rounding_sensitivity.h"
#include "codegen/backends/cpu/multipliers.h"
#include "codegen/backends/cpu/tuning.h"
#include "codegen/ir/rewrite.h"

namespace frit {
namespace {

using ir::ConvAttrs;
using ir::Instruction;
using ir::Opcode;
using ir::Value;
using Matrix = std::vector<std::vector<double>>;

constexpr int kTaps = 3;

// The cost model's rates, for one core.
constexpr double kCyclesPerTransformedVector = 5;
constexpr double kTileOverheadDepth = 8;
constexpr double kDistantBytesPerCycle = 4;
// A filter gradient writes both its operands' tiles whole, far apart, and reads them again.
constexpr double kCyclesPerScatteredFloat = 1.2;
// The model is rough, and the direct sum is more accurate and keeps less in memory. So is a small
// tile beside a large one, whose weights take over twice the room.
constexpr double kLeastGain = 1.2;

// The Toom-Cook algorithm on a few points and infinity, as three matrices with a row for each
// point. For outputs y, filter w and inputs x, sum(y[k] * w[r] * x[k + r]) = sum((A y) * (G w) *
// (B' x)).
struct ToomCook {
  explicit ToomCook(int side) {
    // The larger set rounds several times less than 1 and 2 would, and is still exact in binary.
    const std::vector<double> points = side == 2 ? std::vector<double>{0, 1, -1}
                                                 : std::vector<double>{0, 0.625, -0.625, 1.5, -1.5};
    for (size_t i = 0; i <= points.size(); ++i) {
      const bool is_infinity = i == points.size();
      std::vector<double>& polynomial = inputs.emplace_back(points.size() + 1);
      polynomial[0] = 1;
      double scale = 1;
      for (size_t other = 0; other < points.size(); ++other) {
        if (other == i) continue;
        for (size_t power = points.size(); power > 0; --power) {
          polynomial[power] = polynomial[power - 1] - (points[other] * polynomial[power]);
        }
        polynomial[0] *= -points[other];
        if (!is_infinity) scale *= points[i] - points[other];
      }
      const auto powers = [&](int count, double divisor) {
        std::vector<double> row(count);
        for (int k = 0; k < count; ++k) {
          row[k] =
              is_infinity ? double{k == count - 1 ? 1.0 : 0.0} : std::pow(points[i], k) / divisor;
        }
        return row;
      };
      outputs.push_back(powers(side, 1));
      filter.push_back(powers(kTaps, scale));
    }
  }

  Matrix outputs;  // A.
  Matrix filter;   // G.
  Matrix inputs;   // B'.
};

Value MatrixConstant(ir::Function& function, const Matrix& matrix, bool transposed) {
  const int64_t rows = transposed ? std::ssize(matrix[0]) : std::ssize(matrix);
  const int64_t columns = transposed ? std::ssize(matrix) : std::ssize(matrix[0]);
  std::vector<float> elements(rows * columns);
  for (int64_t i = 0; i < rows * columns; ++i) {
    const int64_t row = i / columns;
    const int64_t column = i % columns;
    elements[i] = static_cast<float>(transposed ? matrix[column][row] : matrix[row][column]);
  }
  return Constant(function, Tensor::Of({rows, columns}, elements));
}

// Whether each tile's points should lie together, so that a chain can take a few tiles at a time
// through all three steps. It then reads all the weights for each stripe.
bool RunsInStripes(Estimate tiles, Extent points, Extent inputs, Extent outputs,
                   const Target& target) {
  const Extent bytes = points * points * ByteWidth(DType::kFloat32);
  return cpu::SuitsStripes(bytes * inputs * outputs, target) &&
         tiles * Estimate(bytes * Least(inputs, outputs)) >
             static_cast<double>(2 * target.l2_bytes);
}

// Against factors whose sums would be exact.
enum class Guard : uint8_t { kNone, kOfFloats, kOfHalves };

// One forward convolution, cut into tiles. Between the transforms there is one matrix product
// for each point of a tile.
class Tiling {
 public:
  Tiling(const ir::Shape& output, const ir::Window& window, int side, Guard guard)
      : guard_(guard),
        side_(side),
        points_(side + kTaps - 1),
        tiles_({CeilDiv(output[1], side), CeilDiv(output[2], side)}),
        window_(window),
        matrices_(side) {}

  Value Forward(Value input, Value filter, const Target& target) const {
    const Value weights =
        TransformFilter(Guarded(filter), cpu::PanelColumns(target, DType::kFloat32, filter.dim(3)));
    Value products;
    if (RunsInStripes(Estimate(input.dim(0) * tiles_[0] * tiles_[1]), points_, filter.dim(2),
                      filter.dim(3), target)) {
      // Padding that no tile reads keeps it from being merged with the filter gradient's transform,
      // which has to be stored whole.
      const Value tiles = AsMatrices(Transform(input, matrices_.inputs, tiles_, window_.low, 1));
      const Value by_tile = Copy(Transpose(tiles, {1, 0, 2}));
      products = Transpose(Copy(Dot(by_tile, weights, {0, 1, 3}, {1, 3, 2}, 3)), {1, 0, 2});
    } else {
      products = Dot(TransformInput(input), weights, {0, 1, 3}, {0, 3, 2}, 3);
    }
    const ir::Shape shape = {points_, points_, input.dim(0), tiles_[0], tiles_[1], filter.dim(3)};
    return Finish(input, filter, window_, Reshape(products, shape), matrices_.outputs);
  }

  // It is a convolution too, of the input by the gradient, with the batch as channels.
  Value FilterGradient(Value input, Value gradient) const {
    const Value tiles = AsMatrices(Transform(Guarded(gradient), matrices_.outputs, tiles_, {0, 0}));
    const Value products = Reshape(Dot(TransformInput(input), tiles, {0, 3, 1}, {0, 3, 2}, 3),
                                   {points_, points_, input.dim(3), 1, 1, gradient.dim(3)});
    ir::Window window = window_;
    window.sizes = {gradient.dim(1), gradient.dim(2)};
    return Transpose(Finish(Transpose(input, {3, 1, 2, 0}), Transpose(gradient, {1, 2, 0, 3}),
                            window, products, matrices_.filter),
                     {1, 2, 0, 3});
  }

 private:
  // The transforms have fractions that would spoil a sum of whole numbers. NaN in the place of such
  // a factor makes the last step sum directly.
  Value Guarded(Value factor) const {
    // Most 16-bit floats are short fractions, so theirs must be shorter still to count.
    constexpr double kShorter = 0x1p-6;
    if (guard_ == Guard::kNone) return factor;
    return Select(IsCoarse(guard_ == Guard::kOfHalves ? factor * kShorter : factor), NAN, factor);
  }

  Value Transform(Value image, const Matrix& matrix, const Extents& tiles, const Extents& low,
                  int spare_padding = 0) const {
    const Extent taps = std::ssize(matrix[0]);
    ir::Window window{{taps, taps}, {side_, side_}, {1, 1}, low, {}};
    for (const int axis : {0, 1}) {
      window.high.push_back(((tiles[axis] - 1) * side_) + taps - low[axis] - image.dim(axis + 1) +
                            spare_padding);
    }
    return ir::Emit(Opcode::kTileTransform,
                    std::array{image, MatrixConstant(image.function(), matrix, false)},
                    ConvAttrs{window});
  }

  // A panel at a time, so that the result is packed as it is made.
  Value TransformFilter(Value filter, Extent width) const {
    const Extent inputs = filter.dim(2);
    const Extent outputs = filter.dim(3);
    const Extent panels = CeilDiv(outputs, width);
    Value x = Pad(filter, 0.0, {0, 0, 0, 0}, {0, 0, 0, (panels * width) - outputs});
    x = Transpose(Reshape(x, {kTaps, kTaps, inputs, panels, width}), {3, 2, 0, 1, 4});
    x = Transform(Reshape(x, {panels * inputs, kTaps, kTaps, width}), matrices_.filter, {1, 1},
                  {0, 0});
    x = Transpose(Reshape(x, {points_ * points_, panels, inputs, width}), {0, 2, 1, 3});
    return SliceAxis(Reshape(x, {points_ * points_, inputs, panels * width}), 2, 0, outputs);
  }

  Value TransformInput(Value input) const {
    return AsMatrices(Transform(input, matrices_.inputs, tiles_, window_.low));
  }

  Value AsMatrices(Value tiles) const {
    return Reshape(tiles,
                   {points_ * points_, tiles.dim(2) * tiles.dim(3) * tiles.dim(4), tiles.dim(5)});
  }

  static Value Finish(Value input, Value filter, const ir::Window& window, Value products,
                      const Matrix& matrix) {
    const Value transposed = MatrixConstant(input.function(), matrix, true);
    return ir::Emit(Opcode::kWinogradConv, std::array{input, filter, products, transposed},
                    ConvAttrs{window});
  }

  Guard guard_;
  Extent side_;
  Extent points_;
  Extents tiles_;
  ir::Window window_;
  ToomCook matrices_;
};

DType NarrowType(const Instruction& factor) {
  return (factor.opcode == Opcode::kConvert ? factor.operand(0) : factor).type.dtype;
}

// Whether the direct sum would take two terms of bfloat16 at each step.
bool MultipliesPairs(const Instruction& op, const Target& target) {
  return !target.sums_portably && op.opcode != Opcode::kConvFilterGrad &&
         cpu::MultiplierFor(NarrowType(op.operand(0)), NarrowType(op.operand(1)), target) ==
             cpu::Multiplier::kBFloat16;
}

// The side of the cheapest tile; 0 for the direct sum.
int ChooseSide(const Instruction& op, const ir::Shape& output, bool filter_is_stable,
               const Target& target) {
  const Extent input_channels = op.operand(0).type.shape[3];
  const int lanes = cpu::OrderingLanes(target, sizeof(float));
  if (input_channels % lanes != 0 || output[3] % lanes != 0) return 0;
  const auto inputs = Estimate(input_channels);
  const auto outputs = Estimate(output[3]);
  // A model's weights seldom fit in cache. Fetching them mostly overlaps the arithmetic.
  const auto product_cycles = [&](Estimate matrices, Estimate rows, Estimate depth) {
    const Estimate arithmetic = matrices * Larger(rows, 4.0) * depth * outputs / (2 * lanes);
    const Estimate fetching = matrices * inputs * outputs * sizeof(float) / kDistantBytesPerCycle;
    return (Larger(arithmetic, fetching) * 3 + arithmetic + fetching) / 4;
  };
  const auto pixels = Estimate(output[0] * output[1] * output[2]);
  Estimate least = product_cycles(kTaps * kTaps, pixels, inputs) / kLeastGain;
  if (MultipliesPairs(op, target)) least = least / 2;
  int best = 0;
  for (const int side : {2, 4}) {
    const double points = std::pow(side + kTaps - 1, 2);
    const auto tiles = Estimate(output[0] * CeilDiv(output[1], side) * CeilDiv(output[2], side));
    const Estimate of_images = points * tiles * (inputs + outputs);
    const Estimate transformed = of_images + (filter_is_stable ? 0 : points * 2 * inputs * outputs);
    const Estimate bytes = transformed * sizeof(float);
    const bool is_striped =
        op.opcode != Opcode::kConvFilterGrad && !target.sums_portably &&
        RunsInStripes(tiles, side + kTaps - 1, input_channels, output[3], target);
    const Estimate cycles =
        product_cycles(points, tiles, inputs + kTileOverheadDepth) +
        (transformed / lanes * kCyclesPerTransformedVector) +
        (op.opcode == Opcode::kConvFilterGrad ? of_images * kCyclesPerScatteredFloat : 0) +
        (!is_striped && bytes > cpu::kLargestCachedBytes ? 2 * bytes / kDistantBytesPerCycle : 0);
    if (least <= cycles) continue;
    least = filter_is_stable ? cycles / kLeastGain : cycles;
    best = side;
  }
  return best;
}

bool HasWinogradForm(const Instruction& op) {
  if (op.opcode < Opcode::kConv || op.opcode > Opcode::kConvFilterGrad) return false;
  const auto& [window, groups] = op.attrs<ConvAttrs>();
  const auto is_narrow = [](Extent padding) { return padding >= 0 && padding < kTaps; };
  return op.type.dtype == DType::kFloat32 && op.type.size() > 0 && op.operand(0).type.size() > 0 &&
         op.operand(1).type.size() > 0 && groups == 1 && window.sizes == Dims{kTaps, kTaps} &&
         ir::AllEqual(window.strides, 1) && ir::AllEqual(window.dilations, 1) &&
         std::ranges::all_of(window.low, is_narrow) && std::ranges::all_of(window.high, is_narrow);
}

Value ByWinograd(const Instruction& op, std::span<const Value> operands, bool filter_is_stable,
                 bool may_be_exact, const Target& target) {
  ir::Window window = op.attrs<ConvAttrs>().window;
  const ir::Shape& output =
      op.opcode == Opcode::kConvFilterGrad ? operands[1].shape() : op.type.shape;
  const int side = ChooseSide(op, output, filter_is_stable, target);
  if (side == 0) return {};
  const bool has_halves =
      IsFloat(NarrowType(op.operand(1))) && ByteWidth(NarrowType(op.operand(1))) == 2;
  const Guard guard =
      !may_be_exact ? Guard::kNone : (has_halves ? Guard::kOfHalves : Guard::kOfFloats);
  if (op.opcode == Opcode::kConvFilterGrad) {
    return Tiling(output, window, side, guard).FilterGradient(operands[0], operands[1]);
  }
  Value filter = operands[1];
  if (op.opcode == Opcode::kConvInputGrad) {
    // Copied, so that the transform finds the new output channels side by side.
    filter = Copy(Transpose(Reverse(filter, {0, 1}), {0, 1, 3, 2}));
    for (Extents* padding : {&window.low, &window.high}) {
      for (Extent& amount : *padding) amount = kTaps - 1 - amount;
    }
  }
  const auto convolve = [&](Value weights) {
    return Tiling(output, window, side, guard).Forward(operands[0], weights, target);
  };
  // The direct sum needs the filter too. Scaling the result instead saves storing a scaled copy.
  const Value scales = filter.opcode() == Opcode::kMul ? filter.operand(1) : filter;
  if (!filter_is_stable || scales == filter || scales.opcode() != Opcode::kBroadcast ||
      scales->attrs<ir::AxesAttrs>().axes != Dims{3}) {
    return convolve(filter);
  }
  return convolve(filter.operand(0)) * scales.operand(0);
}

}  // namespace

bool UseWinograd(ir::Function& function, const Target& target) {
  const auto has_form = [](const auto& op) { return HasWinogradForm(*op); };
  if (!target.allows_winograd || std::ranges::none_of(function.instructions(), has_form)) {
    return false;
  }
  const std::vector<bool> stable = FindStableValues(function);
  const ir::RoundingSensitivity sensitivity(function);

  return RewriteWhere(
      function,
      [&](const Instruction& op) { return HasWinogradForm(op) && !sensitivity.IsRounded(op); },
      [&](ir::Function&, const Instruction& old, std::span<const Value> operands) {
        return ByWinograd(old, operands, stable[old.operand(1).id], sensitivity.MayBeExact(old),
                          target);
      });
}

}  // namespace frit
