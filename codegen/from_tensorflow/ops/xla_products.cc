// XLA's general product and convolution, as TensorFlow's quantiser writes them.

#include <algorithm>

#include "codegen/from_tensorflow/ops/any_layout.h"
#include "codegen/from_tensorflow/ops/families.h"

namespace frit::ops {
namespace {

Value LowerXlaDot(OpContext& op) {
  constexpr uint32_t kSummedField = 1;  // The right operand's is the next, as for the batch.
  constexpr uint32_t kBatchField = 3;
  std::map<uint32_t, Dims> numbers = DimensionNumbers(op);
  const std::array operands = {Convert(op.input(0), op.output_type()),
                               Convert(op.input(1), op.output_type())};
  const auto batches = std::ssize(numbers[kBatchField]);
  const auto sums = std::ssize(numbers[kSummedField]);
  const int64_t rank = operands[0].rank() + operands[1].rank() - batches - (2 * sums);
  std::array<Dims, 2> labels;
  int64_t next_kept = batches;
  for (const uint32_t side : {0, 1}) {
    labels[side].assign(operands[side].rank(), -1);
    const auto name = [&](const Dims& axes, int64_t count, int64_t first) {
      Require(std::ssize(axes) == count, "both operands must have as many batch and summed axes");
      for (const int64_t axis : axes) {
        Require(axis >= 0 && axis < operands[side].rank() && labels[side][axis] < 0, "axis ", axis,
                " is repeated, or does not fit the shape ", operands[side].shape());
        labels[side][axis] = first++;
      }
    };
    name(numbers[kBatchField + side], batches, 0);
    name(numbers[kSummedField + side], sums, std::max<int64_t>(rank, 0));
    for (int64_t& label : labels[side]) {
      if (label < 0) label = next_kept++;
    }
  }
  return Convert(Dot(operands[0], operands[1], labels[0], labels[1], static_cast<int>(rank)),
                 op.output_type());
}

Value LowerXlaConvolution(OpContext& op) {
  RequireSupported(op.IntAttr("batch_group_count") == 1, "batch_group_count must be 1");
  const ConvLayout layout(op, {7, 11, 8}, {3, 6, 4}, {9, 12, 10});
  Window window{.strides = op.IntsInput(2), .dilations = op.IntsInput(5)};
  const Extents padding = op.FlatIntsInput(3);
  for (size_t i = 0; i < padding.size(); ++i)
    (i % 2 == 0 ? window.low : window.high).push_back(padding[i]);
  const DType dtype = op.output_type();
  const Value sum = layout.Convolve(Convert(op.input(0), dtype), Convert(op.input(1), dtype),
                                    window, op.IntsInput(4), op.IntInput(6));
  return layout.Restore(Convert(sum, dtype));
}

}  // namespace

void AddXlaProductOps(OpTable& table) {
  const std::string rest =
      ") -> (output: preferred_element_type) {LhsT: real, RhsT: real, preferred_element_type: "
      "real, dimension_numbers: string, precision_config: string";
  table.Add("XlaDotV2(lhs: LhsT, rhs: RhsT" + rest + "}", LowerXlaDot);
  table.Add(
      "XlaConvV2(lhs: LhsT, rhs: RhsT, const window_strides: Tindices, const padding: Tindices, "
      "const lhs_dilation: Tindices, const rhs_dilation: Tindices, const feature_group_count: "
      "Tindices" +
          rest + ", Tindices: index, batch_group_count: int = 1}",
      LowerXlaConvolution);
}

}  // namespace frit::ops
