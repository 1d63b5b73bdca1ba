// The instructions in which threads take part together.

#include <cstring>

#include "tests/driver_double/decoder.h"
#include "tests/driver_double/floats.h"

namespace frit::driver_double {
namespace {

constexpr LaneMask kAllLanes = ~LaneMask{0};

void RequireWholeWarp(LaneMask mask) {
  if (mask != kAllLanes)
    Fail(cuda::Result::kLaunchFailed, "all 32 lanes must execute this together");
}

Action DecodeBarrier(Decoder& decoder) {
  Instruction& instruction = decoder.instruction();
  if (decoder.Take("warp")) {
    decoder.Choose({"sync"});
    instruction.members = decoder.SlotAt(0);
    return [](Warp& warp, LaneMask) { warp.shared.SynchronizeWarp(warp.index); };
  }
  decoder.Take("cta");
  decoder.Take("aligned");
  instruction.flow = Instruction::kBarrier;
  if (decoder.Choose({"sync", "red"}) == 0) {
    decoder.ExpectOperands(1);
  } else {
    decoder.ExpectOperands(3);
    decoder.TakeType();
    instruction.outcome = decoder.SlotAt(0);
    instruction.vote = decoder.SlotAt(2);
    instruction.tally = [mode = decoder.Choose({"popc", "and", "or"})](int set,
                                                                       int all) -> uint64_t {
      return mode == 0 ? set : mode == 1 ? set == all : set > 0;
    };
  }
  return [](Warp&, LaneMask) {};
}

// The lane that `lane` reads, unless that is out of its segment's range.
std::optional<int> ShuffleSource(int mode, int lane, int distance, uint64_t control) {
  const int segment = static_cast<int>(control >> 8) & 31;
  const int first = lane & segment;
  const int limit = first | (static_cast<int>(control) & 31 & ~segment);
  const int sources[] = {lane - distance, lane + distance, lane ^ distance,
                         first | (distance & ~segment)};
  const int source = sources[mode];
  return (mode == 0 ? source >= limit : source <= limit) ? std::optional(source) : std::nullopt;
}

Action DecodeShuffle(Decoder& decoder) {
  decoder.ExpectOperands(5);
  decoder.Choose({"sync"});
  decoder.Choose({"b32"});
  const int mode = decoder.Choose({"up", "down", "bfly", "idx"});
  std::vector<Slot> results = decoder.SlotsAt(0);
  results.resize(2, kDiscarded);
  const Slot members = decoder.SlotAt(4);
  decoder.instruction().members = members;
  return [=, value = decoder.SlotAt(1), distance = decoder.SlotAt(2), control = decoder.SlotAt(3)](
             Warp& warp, LaneMask mask) {
    const Lanes values = warp[value];
    warp.ForEach(mask, [&](int lane) {
      const std::optional<int> source = ShuffleSource(
          mode, lane, static_cast<int>(warp[distance][lane] & 31), warp[control][lane]);
      const int from = source.value_or(lane);
      const bool is_defined = ((mask & warp[members][lane]) >> from & 1) != 0;
      warp[results[0]][lane] = is_defined ? values[from] : ~uint64_t{0};
      warp[results[1]][lane] = source.has_value();
    });
  };
}

Action DecodeVote(Decoder& decoder) {
  decoder.ExpectOperands(3);
  decoder.Choose({"sync"});
  decoder.TakeType();
  const int mode = decoder.Choose({"ballot", "all", "any"});
  const Slot members = decoder.SlotAt(2);
  decoder.instruction().members = members;
  return [=, result = decoder.SlotAt(0), vote = decoder.SlotAt(1)](Warp& warp, LaneMask mask) {
    LaneMask votes = 0;
    warp.ForEach(mask, [&](int lane) { votes |= (warp[vote][lane] & 1) << lane; });
    warp.ForEach(mask, [&](int lane) {
      const LaneMask voters = mask & warp[members][lane];
      const LaneMask ballot = votes & voters;
      warp[result][lane] = mode == 0 ? ballot : mode == 1 ? ballot == voters : ballot != 0;
    });
  };
}

// Up to four matrices of 8 by 8 halves. Lane 8m + r names row r of matrix m.
Action DecodeLoadMatrix(Decoder& decoder) {
  for (const char* modifier : {"sync", "aligned", "m8n8", "b16"}) decoder.Choose({modifier});
  const bool transposes = decoder.Take("trans");
  const Space space = decoder.TakeSpace();
  const std::vector<Slot> results = decoder.SlotsAt(0);
  if (std::ssize(results) != 1 << decoder.Choose({"x1", "x2", "x4"}))
    RefusePtx("bad vector length");
  decoder.instruction().members = decoder.Constant(kAllLanes);
  return [=, address = decoder.AddressAt(1)](Warp& warp, LaneMask mask) {
    RequireWholeWarp(mask);
    uint16_t rows[kWarpSize][8];
    warp.ForEach(kAllLanes >> (kWarpSize - 8 * results.size()), [&](int lane) {
      std::memcpy(rows[lane],
                  warp.Access(space, address.In(warp, lane), 16, AccessKind::kRead, lane), 16);
    });
    for (size_t m = 0; m < results.size(); ++m) {
      const auto at = [&](int row, int column) -> uint64_t {
        return transposes ? rows[8 * m + column][row] : rows[8 * m + row][column];
      };
      warp.ForEach(mask, [&](int lane) {
        warp[results[m]][lane] = at(lane / 4, lane % 4 * 2) | at(lane / 4, lane % 4 * 2 + 1) << 16;
      });
    }
  };
}

// Spreads fragments over rows of k. Successive registers cover `row_blocks` blocks of eight rows,
// and then move along k. Each quartet of lanes holds one row's share.
using Rows = std::array<std::array<double, 16>, 16>;
Rows GatherFragments(Warp& warp, const std::vector<Slot>& slots, FloatCodec codec, int row_blocks) {
  Rows rows{};
  const int packed = 32 / codec.type.bits;
  for (int i = 0; i < std::ssize(slots); ++i) {
    for (int lane = 0; lane < kWarpSize; ++lane) {
      for (int j = 0; j < packed; ++j) {
        rows[i % row_blocks * 8 + lane / 4][(i / row_blocks * 4 + lane % 4) * packed + j] =
            codec.Read(warp[slots[i]][lane] >> 16 * j);
      }
    }
  }
  return rows;
}

// D = A B + C on tensor cores, for 16 by 8 results in f32.
Action DecodeMatrixProduct(Decoder& decoder) {
  decoder.ExpectOperands(4);
  for (const char* modifier : {"sync", "aligned", "row", "col", "f32", "f32"})
    decoder.Choose({modifier});
  const int depth = 4 << decoder.Choose({"m16n8k4", "m16n8k8", "m16n8k16"});
  const FloatCodec a_codec{decoder.TakeType()};
  const FloatCodec b_codec{decoder.TakeType()};
  const std::vector<Slot> d = decoder.SlotsAt(0);
  const std::vector<Slot> a = decoder.SlotsAt(1);
  const std::vector<Slot> b = decoder.SlotsAt(2);
  const std::vector<Slot> c = decoder.SlotsAt(3);
  if (!a_codec.type.is_float() || a_codec.type.bits > 32 || d.size() != 4 || c.size() != 4 ||
      std::ssize(a) != depth * a_codec.type.bits / 64 || a.size() != 2 * b.size()) {
    RefusePtx("bad fragments");
  }
  decoder.instruction().members = decoder.Constant(kAllLanes);
  return [=](Warp& warp, LaneMask mask) {
    RequireWholeWarp(mask);
    const Rows left = GatherFragments(warp, a, a_codec, 2);
    const Rows right = GatherFragments(warp, b, b_codec, 1);
    const FloatCodec single{{Type::kFloat, 32}};
    warp.ForEach(mask, [&](int lane) {
      double sums[4];
      for (int i = 0; i < 4; ++i) {
        sums[i] = single.Read(warp[c[i]][lane]);
        for (int k = 0; k < depth; ++k) {
          sums[i] += left[i / 2 * 8 + lane / 4][k] * right[lane % 4 * 2 + i % 2][k];
        }
      }
      for (int i = 0; i < 4; ++i) warp[d[i]][lane] = single.Write(sums[i]);
    });
  };
}

}  // namespace

Action DecodeCollective(Decoder& decoder) {
  const std::string_view name = decoder.name();
  if (name == "bar" || name == "barrier") return DecodeBarrier(decoder);
  if (name == "shfl") return DecodeShuffle(decoder);
  if (name == "vote") return DecodeVote(decoder);
  if (name == "ldmatrix") return DecodeLoadMatrix(decoder);
  if (name == "mma") return DecodeMatrixProduct(decoder);
  return {};
}

}  // namespace frit::driver_double
