#include "codegen/from_stablehlo/ops/products.h"

#include "codegen/composites/complex_product.h"
#include "codegen/from_stablehlo/ops/families.h"
#include "codegen/from_stablehlo/ops/numbers.h"
#include "codegen/ir/type_inference.h"

namespace frit::stablehlo {
namespace {

// Factors stay narrow if their accumulator holds all that the result can.
DType FactorType(DType lhs, DType rhs, DType result) {
  if (result == DType::kBool) return DType::kInt32;
  const bool is_alike = lhs == rhs && lhs != DType::kBool && IsFloat(lhs) == IsFloat(result);
  if (is_alike && ByteWidth(ProductType(lhs)) >= ByteWidth(result)) return lhs;
  if (!IsFloat(result)) return result;
  return lhs == DType::kFloat64 || rhs == DType::kFloat64 ? DType::kFloat64
                                                          : AccumulatorType(result);
}

// An algorithm may round the factors first, as long as it then takes one ordinary product of them.
Array FactorOf(OpContext& op, int side) {
  if (!op.HasAttr("accumulation_type") || op.attr("accumulation_type").IsNoType())
    return op.array(side);
  const DType factor =
      op.attr(side == 0 ? "lhs_precision_type" : "rhs_precision_type").ScalarType();
  if (!IsFloat(factor) || op.array(side).is_complex() ||
      op.attr("accumulation_type").ScalarType() != ProductType(factor) ||
      op.attr("num_primitive_operations").Integer() != 1) {
    Decline("it asks for an algorithm that Frit lacks");
  }
  if (factor == DType::kFloat32) op.lowering().NeedExactProducts();
  return ConvertTo(op.array(side), factor);
}

Array LowerDot(OpContext& op) {
  NotePrecision(op);
  const int rank = op.result_type().rank();
  int64_t next_free = std::ssize(op.attr("lhs_batching_dimensions").Integers());
  const auto labels_of = [&](const std::string& side, int side_rank) {
    const Dims batch = op.Axes(side + "_batching_dimensions", side_rank);
    const Dims summed = op.Axes(side + "_contracting_dimensions", side_rank);
    Dims labels(side_rank);
    for (int i = 0; i < std::ssize(batch); ++i) labels[batch[i]] = i;
    for (int i = 0; i < std::ssize(summed); ++i) labels[summed[i]] = rank + i;
    for (const int64_t axis : OtherAxes(side_rank, {batch, summed})) labels[axis] = next_free++;
    return labels;
  };
  const Dims lhs = labels_of("lhs", op.array(0).real.rank());
  const Dims rhs = labels_of("rhs", op.array(1).real.rank());
  const Array left = FactorOf(op, 0);
  return Multiply(left, FactorOf(op, 1), op.result_type().dtype, [&](Value a, Value b) {
    // With no rows or columns nothing is used twice, and a sum fuses with what it sums.
    const bool is_inner = a.rank() == b.rank() && next_free == rank &&
                          std::ranges::is_permutation(lhs, rhs) && a.rank() >= rank;
    if (!is_inner) return Dot(a, b, lhs, rhs, rank);
    const DType wide = ProductType(a.dtype());
    return ReduceSum(SortAxes(Convert(a, wide), lhs) * SortAxes(Convert(b, wide), rhs),
                     AxisRange(rank, a.rank()));
  });
}

}  // namespace

void NotePrecision(const OpContext& op) {
  constexpr uint64_t kHighest = 2;
  for (const Attribute precision : op.attr("precision_config").List()) {
    if (precision.Choice() >= kHighest) op.lowering().NeedExactProducts();
  }
}

Array Multiply(const Array& lhs, const Array& rhs, DType result,
               absl::FunctionRef<Value(Value, Value)> product) {
  const DType factor = FactorType(lhs.real.dtype(), rhs.real.dtype(), PartType(result));
  const auto times = [&](Value a, Value b) {
    return product(ConvertTo(a, factor).real, ConvertTo(b, factor).real);
  };
  if (!lhs.is_complex() && !rhs.is_complex()) return ConvertTo(times(lhs.real, rhs.real), result);
  return ConvertTo(ComplexProduct(lhs.complex(), rhs.complex(), times), result);
}

void AddProducts(OpTable& table) {
  table.Add(
      "dot_general_v1 lhs_batching_dimensions lhs_contracting_dimensions precision_config "
      "rhs_batching_dimensions rhs_contracting_dimensions",
      LowerDot);
  table.Add(
      "dot_general_v2 accumulation_type allow_imprecise_accumulation lhs_batching_dimensions "
      "lhs_component_count lhs_contracting_dimensions lhs_precision_type num_primitive_operations "
      "precision_config rhs_batching_dimensions rhs_component_count rhs_contracting_dimensions "
      "rhs_precision_type",
      LowerDot);
}

}  // namespace frit::stablehlo
