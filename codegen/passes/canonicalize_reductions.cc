#include "codegen/passes/canonicalize_reductions.h"

#include "absl/algorithm/container.h"
#include "codegen/ir/rewrite.h"

namespace frit::ir {
namespace {

constexpr int64_t kMostUnrolledElements = 4;

// The axes from `begin` up to `end`.
struct Run {
  int begin = 0;
  int end = 0;
  Extent elements = 0;
};

// An axis of extent 1 does not end a run, whether it is reduced or not.
Run LargestRun(const Shape& shape, const Dims& axes) {
  Run largest;
  Run run;
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    if (absl::c_linear_search(axes, axis)) {
      if (run.elements == 0) run = {axis, axis, 1};
      run.end = axis + 1;
      run.elements *= shape[axis];
      if (run.elements >= largest.elements) largest = run;
    } else if (shape[axis] != 1) {
      run = {};
    }
  }
  return largest;
}

Value CombineSlices(Opcode combine, Value x, const Run& run) {
  Shape sizes = x.shape();
  std::fill(sizes.begin() + run.begin, sizes.begin() + run.end, 1);
  Value result;
  for (int64_t element = 0; element < run.elements; ++element) {
    Extents starts(x.rank(), 0);
    Extent rest = element;
    for (int axis = run.end; axis-- > run.begin; rest /= x.dim(axis))
      starts[axis] = rest % x.dim(axis);
    const Value slice = Slice(x, starts, sizes);
    result = result ? Elementwise(combine, {result, slice}) : slice;
  }
  sizes.erase(sizes.begin() + run.begin, sizes.begin() + run.end);
  return Reshape(result, sizes);
}

Value ReduceRunByRun(Opcode combine, Value x, Dims axes) {
  while (!axes.empty()) {
    const Run run = LargestRun(x.shape(), axes);
    x = run.elements <= kMostUnrolledElements ? CombineSlices(combine, x, run)
                                              : Reduce(combine, x, AxisRange(run.begin, run.end));
    Dims remaining;
    for (const int64_t axis : axes) {
      if (axis < run.begin) remaining.push_back(axis);
      if (axis >= run.end) remaining.push_back(axis - (run.end - run.begin));
    }
    axes = remaining;
  }
  return x;
}

// A running vector of bools has no register of its own on most processors.
bool IsLongReduceOfBools(const Instruction& op) {
  constexpr int64_t kLeastElements = 64;
  return op.opcode == Opcode::kReduce && op.type.dtype == DType::kBool && op.type.size() > 0 &&
         op.operand(0).type.size() / op.type.size() >= kLeastElements;
}

bool IsIrregularReduce(const Instruction& op) {
  if (op.opcode != Opcode::kReduce || op.operand(0).type.size() == 0) return false;
  const Dims& axes = op.attrs<ReduceAttrs>().axes;
  return op.operand(0).type.size() / op.type.size() <= kMostUnrolledElements ||
         axes.back() - axes.front() >= std::ssize(axes);
}

}  // namespace

bool CanonicalizeReductions(Function& function) {
  return RewriteWhere(
      function,
      [](const Instruction& op) { return IsIrregularReduce(op) || IsLongReduceOfBools(op); },
      [](Function&, const Instruction& old, std::span<const Value> operands) {
        const auto& [combine, axes] = old.attrs<ReduceAttrs>();
        const DType dtype = old.type.dtype;
        const Value x =
            Convert(operands[0], IsLongReduceOfBools(old) ? DType::kUInt8 : AccumulatorType(dtype));
        return Convert(Reshape(ReduceRunByRun(combine, x, axes), old.type.shape), dtype);
      });
}

}  // namespace frit::ir
