// `reduce_window`, as which JAX also writes `cumsum`, and `select_and_scatter`.

#include "codegen/composites/max_pool_gradient.h"
#include "codegen/composites/pooling.h"
#include "codegen/from_stablehlo/ops/families.h"
#include "codegen/from_stablehlo/ops/numbers.h"
#include "codegen/from_stablehlo/ops/reductions.h"
#include "codegen/from_stablehlo/ops/regions.h"

namespace frit::stablehlo {
namespace {

// A region that the IR has no opcode for is written out once for each tap.
constexpr int64_t kMostSpelledTaps = 256;

Window WindowOf(const OpContext& op, size_t rank) {
  Window window{.sizes = op.PerAxis("window_dimensions", rank, 1),
                .strides = op.PerAxis("window_strides", rank, 1),
                .dilations = op.HasAttr("window_dilations")
                                 ? op.PerAxis("window_dilations", rank, 1)
                                 : Dims(rank, 1)};
  const Dims padding = op.PerAxis("padding", 2 * rank, INT64_MIN);
  for (size_t axis = 0; axis < rank; ++axis) {
    window.low.push_back(padding[2 * axis]);
    window.high.push_back(padding[(2 * axis) + 1]);
  }
  return window;
}

int64_t CountTaps(const Window& window) {
  const std::optional<Extent> taps = CheckedNumElements(window.sizes);
  if (!taps || *taps > kMostSpelledTaps) Decline("its window is too large for such a region");
  return *taps;
}

// What lies under one tap, in row-major order, at each of the window's positions.
Value UnderTap(Value padded, const Window& window, const Extents& positions, int64_t tap) {
  Extents starts(padded.rank());
  for (int axis = padded.rank() - 1; axis >= 0; --axis) {
    starts[axis] = tap % window.sizes[axis] * window.dilations[axis];
    tap = tap / window.sizes[axis];
  }
  return Slice(padded, starts, positions, window.strides);
}

struct Running {
  int axis;
  bool is_reversed;
};

// Whether each window reaches from one end of an axis to its own position.
std::optional<Running> AsRunning(const Window& window, const Extents& shape) {
  if (!AllEqual(window.strides, 1) || !AllEqual(window.dilations, 1)) return std::nullopt;
  std::optional<Running> running;
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    const auto [least, most] = std::minmax(window.low[axis], window.high[axis]);
    if (least != 0 || most != window.sizes[axis] - 1) return std::nullopt;
    if (most == 0) continue;
    if (running || window.sizes[axis] != shape[axis]) return std::nullopt;
    running = {axis, window.low[axis] == 0};
  }
  return running;
}

// A long sum of floats is taken in blocks, as XLA's is, so that its error does not grow with it.
Value ScanInBlocks(Opcode combine, Value x, int axis) {
  constexpr int64_t kBlock = 64;
  const Extent length = x.dim(axis);
  if (!IsFloat(x.dtype()) || combine != Opcode::kAdd || length <= 4 * kBlock) {
    return Scan(combine, x, axis);
  }
  const Extent blocks = CeilDiv(length, kBlock);
  const Value padded = PadAxis(x, 0, axis, 0, (blocks * kBlock) - length);
  const Extents shape =
      JoinDims({SubDims(x.shape(), 0, axis), {blocks, kBlock}, SubDims(x.shape(), axis + 1)});
  const Value within = Scan(combine, Reshape(padded, shape), axis + 1);
  const Value totals = ScanInBlocks(combine, SliceAxis(within, axis + 1, kBlock - 1, 1), axis);
  const Value before = PadAxis(SliceAxis(totals, axis, 0, blocks - 1), 0, axis, 1, 0);
  return SliceAxis(Reshape(within + before, padded.shape()), axis, 0, length);
}

// Each step doubles how far back the partial results reach.
Arrays ScanByRegion(const OpContext& op, Arrays arrays, int axis) {
  const Extent length = arrays[0].shape()[axis];
  for (Extent reach = 1; reach < length; reach *= 2) {
    const auto part = [&](Extent start, Extent size) {
      return EachOf(arrays, [&](Value x) { return SliceAxis(x, axis, start, size); });
    };
    const std::vector<Value> done = PartsOf(part(0, reach));
    std::vector<Value> parts =
        PartsOf(op.Map(0, part(0, length - reach), part(reach, length - reach)));
    for (size_t i = 0; i < parts.size(); ++i) {
      parts[i] = Copy(Concat(std::array{At(done, i, "operand"), parts[i]}, axis));
    }
    arrays = WithParts(arrays, parts);
  }
  return arrays;
}

Arrays LowerRunning(const OpContext& op, Arrays inputs, const Arrays& initial, Running running) {
  const auto turn = [&](Value x) { return running.is_reversed ? Reverse(x, {running.axis}) : x; };
  inputs = EachOf(inputs, turn);
  if (const std::optional<Opcode> combine = ReducerOf(op, 0, inputs[0].dtype())) {
    return EachOf(inputs, [&](Value x) {
      return turn(Convert(ScanInBlocks(*combine, Widen(x), running.axis), x.dtype()));
    });
  }
  op.DeclineIfLarge(inputs[0].real.size(), "a running total by such a region");
  return op.Map(0, initial, EachOf(ScanByRegion(op, inputs, running.axis), turn));
}

// Moves the padding that is negative out of the window, for each end of the axes.
std::pair<Dims, Dims> TakeCropping(Window& window) {
  Dims low;
  Dims high;
  for (size_t axis = 0; axis < window.sizes.size(); ++axis) {
    low.push_back(Least(window.low[axis], 0));
    high.push_back(Least(window.high[axis], 0));
    window.low[axis] -= low.back();
    window.high[axis] -= high.back();
  }
  return {low, high};
}

// The holes and the padding take no part, and the initial value takes part once.
Value PoolWindows(Opcode combine, Value x, Window window, const Dims& holes,
                  const Extents& positions) {
  const auto [low, high] = TakeCropping(window);
  const Value wide = Widen(x);
  const Value neutral = Constant(x.function(), IdentityOf(combine, wide.dtype()));
  return Convert(Pool(combine, PadOrCrop(wide, neutral, low, high, holes), {window, positions}),
                 x.dtype());
}

Arrays LowerReduceWindow(OpContext& op) {
  const auto [inputs, initial] = ReducedAndInitial(op);
  const Extents& shape = inputs[0].shape();
  const Extents positions = op.result_type().shape;
  const Window window = WindowOf(op, shape.size());
  Dims holes = op.PerAxis("base_dilations", shape.size(), 1);
  for (int64_t& count : holes) --count;
  Require(positions.size() == shape.size(), "its result has another rank");
  if (NumElements(positions) == 0 || NumElements(shape) == 0) {
    return EachOf(initial, [&](Value x) { return BroadcastTo(x, positions); });
  }

  const std::optional<Opcode> combine = ReducerOf(op, 0, inputs[0].dtype());
  const std::optional<Running> running =
      AllEqual(holes, 0) ? AsRunning(window, shape) : std::nullopt;
  if (combine) {
    const Arrays reduced =
        running ? LowerRunning(op, inputs, initial, *running) : EachOf(inputs, [&](Value x) {
          return PoolWindows(*combine, x, window, holes, positions);
        });
    return IsIdentity(initial[0], *combine) ? reduced : op.Map(0, initial, reduced);
  }
  if (running) return LowerRunning(op, inputs, initial, *running);

  std::vector<Value> parts = PartsOf(inputs);
  const std::vector<Value> fills = PartsOf(initial);
  for (size_t i = 0; i < parts.size(); ++i) {
    parts[i] = PadOrCrop(parts[i], fills[i], window.low, window.high, holes);
  }
  const Arrays padded = WithParts(inputs, parts);
  Arrays reduced = initial;
  for (int64_t tap = 0, taps = CountTaps(window); tap < taps; ++tap) {
    reduced = op.Map(0, reduced,
                     EachOf(padded, [&](Value x) { return UnderTap(x, window, positions, tap); }));
  }
  return reduced;
}

// The tap that each window selects, or -1 if it covers only padding.
Value SelectTaps(const OpContext& op, Value x, const Window& window, const Extents& positions) {
  const Body& region = op.region(0);
  const std::optional<std::string> rule =
      Spell(op, region, At(region.ops.back().operands, 0, "result"), "ab");
  if (x.dtype() != DType::kBool && (rule == "GE(a,b)" || rule == "LE(a,b)")) {
    if (rule == "LE(a,b)") x = IsFloat(x.dtype()) ? -x : Not(x);
    return WindowWinner(Opcode::kLe, x, window);
  }
  const Value padded = Pad(x, 0, window.low, window.high);
  const Value is_inside =
      Pad(Full(op.function(), DType::kBool, x.shape(), 1), 0, window.low, window.high);
  Value best = UnderTap(padded, window, positions, 0);
  Value winner = Convert(UnderTap(is_inside, window, positions, 0), DType::kInt32) - 1;
  for (int64_t tap = 1, taps = CountTaps(window); tap < taps; ++tap) {
    const Value rival = UnderTap(padded, window, positions, tap);
    const Value stays = (op.Map(0, {best}, {rival})[0].real & Ge(winner, 0)) |
                        Not(UnderTap(is_inside, window, positions, tap));
    best = Select(stays, best, rival);
    winner = Select(stays, winner, Extent(tap));
  }
  return winner;
}

Value LowerSelectAndScatter(OpContext& op) {
  const Value source = op.input(1);
  Window window = WindowOf(op, op.input(0).rank());
  Require(source.rank() == op.input(0).rank(), "its source has another rank");
  const std::optional<Opcode> combine = CombinerOf(op, 1, source.dtype());
  if (combine != OpcodeFor(Opcode::kAdd, source.dtype())) Decline("it scatters with no sum");
  if (source.size() == 0 || op.input(0).size() == 0)
    return BroadcastTo(op.input(2), op.input(0).shape());

  auto [low, high] = TakeCropping(window);
  const Value x = PadOrCrop(op.input(0), 0, low, high);
  const Value winners = SelectTaps(op, x, window, source.shape());
  Require(winners.shape() == source.shape(), "its source has not one element for each window");
  const Value amounts =
      source.dtype() == DType::kBool ? Convert(source, DType::kInt32) : Widen(source);
  for (Dims* side : {&low, &high}) std::ranges::transform(*side, side->begin(), std::negate());
  Value sums = PadOrCrop(AwardToWinners(amounts, winners, window, x.shape()), 0, low, high);
  sums = Convert(sums, source.dtype());
  return IsIdentity(op.array(2), *combine) ? sums : op.Map(1, {op.array(2)}, {sums})[0].real;
}

}  // namespace

void AddWindows(OpTable& table) {
  table.Add(
      "reduce_window_v1 base_dilations padding window_dilations window_dimensions window_strides",
      LowerReduceWindow);
  table.Add("select_and_scatter_v1 padding window_dimensions window_strides",
            LowerSelectAndScatter);
}

}  // namespace frit::stablehlo
