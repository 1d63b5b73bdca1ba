#include "codegen/backends/gpu/split_scans.h"

#include "codegen/ir/rewrite.h"

namespace frit::gpu {
namespace {

using ir::Opcode;
using ir::Value;

constexpr int64_t kRun = 32;
// A shorter scan takes less time than the launches that would replace it.
constexpr int64_t kLongScan = 256;
// This many columns fill the device by themselves.
constexpr int64_t kManyColumns = 1 << 14;

ir::AxisSplit SplitOf(const ir::Instruction& scan) {
  const int64_t axis = scan.attrs<ir::ReduceAttrs>().axes[0];
  return ir::SplitAround(scan.type.shape, axis);
}

bool IsWorthSplitting(const ir::AxisSplit& split) {
  return split.extent >= kLongScan && split.outer * split.inner < kManyColumns;
}

// Along the middle one of three axes.
Value ScanInRuns(Opcode combine, Value x) {
  const ir::AxisSplit split = ir::SplitAround(x.shape(), 1);
  if (!IsWorthSplitting(split)) return Scan(combine, x, 1);
  const Extent runs = CeilDiv(split.extent, kRun);
  const Value identity = Constant(x.function(), ir::IdentityOf(combine, x.dtype()));
  const Value padded = Pad(x, identity, {0, 0, 0}, {0, (runs * kRun) - split.extent, 0});
  const Value within = Scan(combine, Reshape(padded, {split.outer, runs, kRun, split.inner}), 2);
  const Value totals = Reshape(SliceAxis(within, 2, kRun - 1, 1), {split.outer, runs, split.inner});
  const Value earlier =
      Pad(SliceAxis(ScanInRuns(combine, totals), 1, 0, runs - 1), identity, {0, 1, 0}, {0, 0, 0});
  const Value whole = Elementwise(combine, {Broadcast(earlier, within.shape(), {0, 1, 3}), within});
  return SliceAxis(Reshape(whole, padded.shape()), 1, 0, split.extent);
}

}  // namespace

bool SplitScans(ir::Function& function) {
  const auto applies = [](const ir::Instruction& op) {
    return op.opcode == Opcode::kScan && IsWorthSplitting(SplitOf(op)) &&
           (op.attrs<ir::ReduceAttrs>().combine != Opcode::kMul || !IsFloat(op.type.dtype));
  };
  return RewriteWhere(
      function, applies,
      [](ir::Function&, const ir::Instruction& old, std::span<const Value> operands) {
        const auto [before, length, after] = SplitOf(old);
        const Value columns = Reshape(operands[0], {before, length, after});
        return Reshape(ScanInRuns(old.attrs<ir::ReduceAttrs>().combine, columns), old.type.shape);
      });
}

}  // namespace frit::gpu
