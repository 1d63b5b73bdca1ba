// Calls of functions, of ops that come with a decomposition, and of code outside the module.

#include "codegen/composites/special_functions.h"
#include "codegen/from_stablehlo/ops/families.h"
#include "codegen/from_stablehlo/ops/numbers.h"

namespace frit::stablehlo {
namespace {

Arrays LowerCall(OpContext& op) {
  return op.lowering().Call(op.attr("callee").String(), op.arrays());
}

Arrays LowerTopK(const OpContext& op) {
  const Value x = op.input(0);
  const ArrayType& result = op.result_type();
  Require(x.rank() > 0 && result.rank() == x.rank() && result.shape.back() <= x.dim(-1),
          "it cannot choose ", result.ToString(), " from ", x.type().ToString());
  if (NumElements(result.shape) == 0) {
    return {ZerosOf(op.function(), result), Full(op.function(), DType::kInt32, result.shape, 0)};
  }
  const Value positions = Largest(TotalOrderKeys(x), result.shape.back());
  return {Gather(x, positions, x.rank() - 1, x.rank() - 1), Convert(positions, DType::kInt32)};
}

Arrays LowerComposite(OpContext& op) {
  const absl::string_view name = op.attr("name").String();
  if (name == "chlo.erf") return {Erf(op.input(0))};
  if (name == "chlo.top_k" && !op.lowering().is_mapping()) return LowerTopK(op);
  return op.lowering().CallWhole(op.attr("decomposition").String(), op.arrays());
}

// jaxlib's kernels work in double precision.
Value InDoubles(Value (*function)(Value), Value x) {
  return Convert(function(Convert(x, DType::kFloat64)), x.dtype());
}

Arrays LowerCustomCall(OpContext& op) {
  const absl::string_view target = op.attr("call_target_name").String();
  if (target == "Sharding" || target == "xla.sdy.FuncResultSharding") return op.arrays();
  if (target == "cpu_lgamma_ffi") return {InDoubles(Lgamma, op.input(0))};
  if (target == "cpu_digamma_ffi") return {InDoubles(Digamma, op.input(0))};
  Decline("it calls '", target, "', which is outside the module");
}

}  // namespace

void AddCalls(OpTable& table) {
  const std::string composite = " composite_attributes decomposition name version";
  const std::string custom = " api_version backend_config call_target_name";
  table.Add("call_v1 callee", LowerCall).Mappable();
  table.Add("composite_v1" + composite, LowerComposite).Mappable();
  table.Add("composite_v2" + composite, LowerComposite).Mappable();
  table.Add("custom_call_v1" + custom, LowerCustomCall).Mappable();
  table.Add("custom_call_v2" + custom, LowerCustomCall).Mappable();
  table.Add("optimization_barrier_v1", [](OpContext& op) { return op.arrays(); }).Mappable();
}

}  // namespace frit::stablehlo
