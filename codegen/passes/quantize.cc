#include "codegen/passes/quantize.h"

#include <algorithm>
#include <array>
#include <limits>
#include <string_view>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "codegen/analysis/bounds.h"
#include "codegen/analysis/patterns.h"
#include "codegen/composites/factors.h"
#include "codegen/composites/pooling.h"
#include "codegen/ir/rewrite.h"
#include "codegen/passes/four_bit_product.h"

namespace frit::ir {
namespace {

using Mode = Quantization::Mode;

constexpr double kMostWeight = 127;
// AVX2 sums pairs of such terms without saturating. Beside one range for a whole tensor, the lost
// bit hardly shows.
constexpr double kMostSmallWeight = 64;
constexpr double kMostByte = 255;
constexpr double kLeastStep = std::numeric_limits<float>::min();

enum class Method : uint8_t { kFloat, kFourBitWeights, kEightBitWeights, kBytes };

// Executors differ in how many calls, such as "PartitionedCall_1/", they put before a node's name.
std::string_view WithoutCalls(std::string_view name) {
  for (size_t slash = 0; (slash = name.find('/')) != std::string_view::npos;) {
    const std::string_view scope = name.substr(0, slash);
    if (!scope.substr(0, scope.find_last_not_of("_0123456789") + 1).ends_with("Call")) break;
    name.remove_prefix(slash + 1);
  }
  return name;
}

bool Names(const std::string& name, const Instruction& op) {
  return op.origin != nullptr && WithoutCalls(name) == WithoutCalls(op.origin->node);
}

Method ChooseMethod(const Instruction& product, int side, const Quantization& quantization) {
  constexpr int64_t kLeastColumns = 16;
  constexpr int64_t kLeastDepth = 16;
  // Finding a range takes a pass of its own, which few columns do not repay.
  constexpr int64_t kLeastDynamicColumns = 48;
  constexpr int64_t kLeastTerms = 1 << 16;
  const Mode mode = quantization.mode;
  const auto is_named = [&](const std::string& name) { return Names(name, product); };
  if (mode == Mode::kOff || std::ranges::any_of(quantization.kept_nodes, is_named))
    return Method::kFloat;
  if (mode == Mode::kWeights8 || mode == Mode::kWeights4) {
    if (!WaitsForWeights(product, side)) return Method::kFloat;
    return mode == Mode::kWeights4 && SuitsFourBits(product, side) ? Method::kFourBitWeights
                                                                   : Method::kEightBitWeights;
  }
  const Extent weights = product.operand(side).type.size();
  const Extent rows = ReadsPerWeight(product, side);
  const Extent columns = product.type.size() / rows;
  const bool gains = columns >= (mode == Mode::kDynamic8 ? kLeastDynamicColumns : kLeastColumns) &&
                     weights >= kLeastDepth * columns && rows * weights >= kLeastTerms;
  return gains ? Method::kBytes : Method::kFloat;
}

// `codes * steps`, with a step for each result.
struct CodedWeights {
  Value codes;
  Value steps;
};

CodedWeights CodeWeights(const Factor& weights, double most) {
  const Value steps = Max(weights.ReduceTerms(Opcode::kMax, Abs(weights.value)) / most, kLeastStep);
  return {Convert(Min(Max(Round(weights.value / steps), -most), most), DType::kInt8),
          weights.Aligned(steps)};
}

// `(codes - zero) * step`. `zero` is absent if it is known to be 0.
struct CodedInputs {
  Value codes;
  Value zero;
  Value step;
};

CodedInputs CodeInputs(Value x, const Bounds& bounds) {
  const bool has_zero = !bounds.IsNonnegative();
  const Value most = Max(bounds.most, 0);
  const Value least = has_zero ? Min(bounds.least, 0) : Value();
  const Value step = Max((has_zero ? most - least : most) / kMostByte, kLeastStep);
  const Value zero = has_zero ? Round(-least / step) : Value();
  const Value scaled = has_zero ? Elementwise(Opcode::kFma, {x, 1 / step, zero}) : x * (1 / step);
  // Adding this rounds to the nearest integer, and leaves that in the lowest bits.
  constexpr double kRoundingShift = 0x1.8p23;
  const Value bits = Bitcast(Min(Max(scaled, 0), kMostByte) + kRoundingShift, DType::kUInt32);
  return {Copy(Convert(bits, DType::kUInt8)), has_zero ? Convert(zero, DType::kInt32) : Value(),
          step};
}

class Quantizer {
 public:
  explicit Quantizer(const Quantization& quantization) : quantization_(quantization) {}

  Value Product(const Instruction& old, std::span<const Value> operands, int side) {
    const Factor weights(old, side, operands[side]);
    const Factor inputs(old, 1 - side, operands[1 - side]);
    switch (ChooseMethod(old, side, quantization_)) {
      case Method::kFloat: return {};
      case Method::kFourBitWeights: return FourBitProduct(inputs, weights, old.type.shape);
      case Method::kBytes: return OfBytes(old, inputs, weights, side);
      case Method::kEightBitWeights: break;
    }
    const auto [codes, steps] = CodeWeights(weights, kMostWeight);
    return Multiply(old, old.attributes, inputs.value, Convert(codes, DType::kFloat32), side) *
           steps;
  }

  // A residual sum reads the bytes of an image too, which is then never stored as floats.
  Value Sum(std::span<const Value> operands) const {
    const auto from_bytes = [&](Value x) {
      const auto found = images_.find(x.get());
      if (found == images_.end()) return x;
      const auto& [codes, zero, step] = found->second;
      const Value wide = Convert(codes, DType::kInt32);
      return Convert(zero ? wide - zero : wide, DType::kFloat32) * step;
    };
    return from_bytes(operands[0]) + from_bytes(operands[1]);
  }

 private:
  static Value Multiply(const Instruction& old, const Attributes& attributes, Value inputs,
                        Value weights, int side) {
    return Emit(inputs.function(), old.opcode, {inputs.dtype(), old.type.shape},
                side == 1 ? std::array{inputs, weights} : std::array{weights, inputs}, attributes);
  }

  std::optional<Bounds> StaticBounds(const Instruction& old, Value x) const {
    if (quantization_.mode != Mode::kStatic8) return std::nullopt;
    // A function that is called twice has two ranges under one name.
    std::optional<Quantization::Range> all;
    for (const auto& [name, range] : quantization_.ranges) {
      if (!Names(name, old)) continue;
      all = all ? Quantization::Range{std::min(all->least, range.least),
                                      std::max(all->most, range.most)}
                : range;
    }
    if (!all) {
      const Bounds clamped = FindBounds(x);
      return clamped.least && clamped.most ? std::optional(clamped) : std::nullopt;
    }
    return Bounds{Scalar(x.function(), x.dtype(), all->least),
                  Scalar(x.function(), x.dtype(), all->most)};
  }

  static Bounds MeasureBounds(const Factor& inputs) {
    const Bounds clamped = FindBounds(inputs.value);
    return {
        clamped.IsNonnegative() ? clamped.least : inputs.ReduceTerms(Opcode::kMin, inputs.value),
        inputs.ReduceTerms(Opcode::kMax, inputs.value)};
  }

  Value OfBytes(const Instruction& old, const Factor& inputs, const Factor& weights, int side) {
    const std::optional<Bounds> fixed = StaticBounds(old, inputs.value);
    const Bounds bounds = fixed ? *fixed : MeasureBounds(inputs);
    Value x = inputs.value;
    Attributes attributes = old.attributes;
    auto* conv = std::get_if<ConvAttrs>(&attributes);
    if (conv != nullptr && !bounds.IsNonnegative()) {  // The code of padding is not 0.
      x = PadForWindow(x, 0.0, conv->window);
      std::ranges::fill(conv->window.low, 0);
      std::ranges::fill(conv->window.high, 0);
    }
    CodedInputs& coded = coded_[{x.get(), inputs.summed()}];
    if (!coded.codes) coded = CodeInputs(x, bounds);
    if (conv != nullptr && fixed) images_.emplace(x.get(), coded);

    const auto [codes, steps] =
        CodeWeights(weights, quantization_.mode == Mode::kStatic8 ? kMostSmallWeight : kMostWeight);
    const Value wide = Convert(codes, DType::kInt32);
    Value sum = Multiply(old, attributes, Convert(coded.codes, DType::kInt32), wide, side);
    if (coded.zero)
      sum = sum -
            inputs.Aligned(coded.zero) * weights.Aligned(weights.ReduceTerms(Opcode::kAdd, wide));
    const Value step = inputs.Aligned(coded.step);
    const Value real = Convert(sum, DType::kFloat32);
    return coded.step.rank() == 0 ? real * (step * steps) : real * step * steps;
  }

  const Quantization& quantization_;
  absl::flat_hash_map<std::pair<const Instruction*, Dims>, CodedInputs> coded_;
  absl::flat_hash_map<const Instruction*, CodedInputs> images_;
};

}  // namespace

std::optional<int> SideOfWeights(const Instruction& op, const std::vector<bool>& stable) {
  const bool is_conv = op.opcode == Opcode::kConv && op.attrs<ConvAttrs>().groups == 1;
  if ((!is_conv && op.opcode != Opcode::kDot) || op.operand(0).type.dtype != DType::kFloat32 ||
      stable[op.id] || op.type.size() == 0 || op.operand(0).type.size() == 0)
    return std::nullopt;
  if (stable[op.operand(1).id]) return 1;
  return !is_conv && stable[op.operand(0).id] ? std::optional(0) : std::nullopt;
}

std::optional<int64_t> QuantizedBytes(const Instruction& product, int side,
                                      const Quantization& quantization) {
  const Method method = ChooseMethod(product, side, quantization);
  if (method == Method::kFloat) return std::nullopt;
  const int64_t weights = product.operand(side).type.size();
  if (method == Method::kFourBitWeights) return FourBitBytes(weights);
  return weights + (product.type.byte_size() / ReadsPerWeight(product, side));
}

bool Quantize(Function& function, const Quantization& quantization) {
  if (quantization.mode == Mode::kOff) return false;
  const std::vector<bool> stable = FindStableValues(function);
  Quantizer quantizer(quantization);
  return Rewrite(function, [&](Function&, const Instruction& old, std::span<const Value> operands) {
    if (old.opcode == Opcode::kAdd) return quantizer.Sum(operands);
    const std::optional<int> side = SideOfWeights(old, stable);
    return side ? quantizer.Product(old, operands, *side) : Value();
  });
}

}  // namespace frit::ir
