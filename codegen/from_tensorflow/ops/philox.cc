#include "codegen/from_tensorflow/ops/philox.h"
#include "codegen/composites/arrays.h"

#include <array>
#include <numbers>

namespace frit::ops {
namespace {

constexpr int kRounds = 10;
constexpr double kMultipliers[] = {0xD2511F53, 0xCD9E8D57};
constexpr double kKeySteps[] = {0x9E3779B9, 0xBB67AE85};
constexpr int64_t kSeedingKey = 0x02461e293ec8f720;
// TensorFlow reserves this many steps of the counter for each sample.
constexpr int kStepsPerSample = 256;
// A truncated normal block tries this many more candidates than it has samples. All but one block
// in 10^14 finds enough; a sample that is left over is zero.
constexpr int kSpareCandidates = 12;

// One step of the counter gives four u32 words.
using Block = std::array<Value, 4>;

Value Low(Value x) { return Convert(x, DType::kUInt32); }
Value High(Value x) { return Low(x >> 32); }
Value Wide(Value x) { return Convert(x, DType::kUInt64); }
Value Join(Value low, Value high) { return Wide(low) | (Wide(high) << 32); }

Philox Advance(const Philox& stream, Value steps) {
  const Value low = stream.counter_low + steps;
  return {low, stream.counter_high + Wide(Lt(low, steps)), stream.key};
}

Block Generate(const Philox& at) {
  Block x = {Low(at.counter_low), High(at.counter_low), Low(at.counter_high),
             High(at.counter_high)};
  std::array key = {Low(at.key), High(at.key)};
  for (int round = 0; round < kRounds; ++round) {
    const Value first = Wide(x[0]) * kMultipliers[0];
    const Value second = Wide(x[2]) * kMultipliers[1];
    x = {High(second) ^ x[1] ^ key[0], Low(second), High(first) ^ x[3] ^ key[1], Low(first)};
    key = {key[0] + kKeySteps[0], key[1] + kKeySteps[1]};
  }
  return x;
}

int SamplesPerBlock(DType dtype) { return ByteWidth(dtype) == 8 ? 2 : 4; }

// 0, 1, ..., for as many blocks as fill the shape.
Value BlockNumbers(const Philox& stream, DType dtype, const Shape& shape) {
  const Extent count = CeilDiv(NumElements(shape), SamplesPerBlock(dtype));
  return Iota(stream.key.function(), {DType::kUInt64, {count}}, 0);
}

Block GenerateFor(const Philox& stream, DType dtype, const Shape& shape) {
  return Generate(Advance(stream, BlockNumbers(stream, dtype, shape)));
}

// Takes a vector for each place within a block.
Value Interleave(const Values& places, DType dtype, const Shape& shape) {
  const Value all = Flatten(Stack(places, 1));
  return Convert(Reshape(SliceAxis(all, 0, 0, NumElements(shape)), shape), dtype);
}

// Random digits under the exponent of 1 give a float in [1, 2).
Values UniformsOf(const Block& words, DType dtype) {
  Values uniforms;
  if (dtype == DType::kFloat64) {
    for (const int i : {0, 2}) {
      uniforms.push_back(Bitcast(Join(words[i + 1], (words[i] & 0xfffff) | 0x3ff00000), dtype) - 1);
    }
    return uniforms;
  }
  const int unused = dtype == DType::kFloat16 ? 13 : dtype == DType::kBFloat16 ? 16 : 0;
  for (const Value word : words) {
    uniforms.push_back(Bitcast(((word << unused) & 0x7fffff) | 0x3f800000, DType::kFloat32) - 1);
  }
  return uniforms;
}

// TensorFlow multiplies in float64, which would halve the lanes of the whole kernel.
Value AngleOf(Value turns) {
  constexpr double kTurn = 2 * std::numbers::pi;
  if (turns.dtype() == DType::kFloat64) return turns * kTurn;
  constexpr double kHigh = static_cast<float>(kTurn);
  return Emit(Opcode::kFma, std::array{turns, FullLike(turns, kHigh), turns * (kTurn - kHigh)});
}

// Box and Muller's transform.
Values NormalsOf(const Block& words, DType dtype) {
  const Values uniforms = UniformsOf(words, AccumulatorType(dtype));
  Values normals;
  for (size_t i = 0; i < uniforms.size(); i += 2) {
    const Value radius = Sqrt(-2 * Log(Max(uniforms[i], 1e-7)));
    const Value angle = AngleOf(uniforms[i + 1]);
    normals.insert(normals.end(), {Sin(angle) * radius, Cos(angle) * radius});
  }
  return normals;
}

}  // namespace

Philox Philox::FromSeeds(Value seeds) {
  Function& function = seeds.function();
  const Block mixed = Generate({TakeAt(seeds, 0, 0), TakeAt(seeds, 0, 1),
                                IntegerScalar(function, DType::kUInt64, kSeedingKey)});
  return {Scalar(function, DType::kUInt64, 0), Join(mixed[2], mixed[3]), Join(mixed[0], mixed[1])};
}

Philox Philox::Skip(Value samples) const { return Advance(*this, samples * kStepsPerSample); }

Value SampleUniform(const Philox& stream, DType dtype, const Shape& shape) {
  return Interleave(UniformsOf(GenerateFor(stream, dtype, shape), dtype), dtype, shape);
}

Value SampleNormal(const Philox& stream, DType dtype, const Shape& shape) {
  return Interleave(NormalsOf(GenerateFor(stream, dtype, shape), dtype), dtype, shape);
}

// Each block has a stretch of the stream to itself, and keeps the first candidates that fit.
Value SampleTruncatedNormal(const Philox& stream, DType dtype, const Shape& shape, Value& all_fit) {
  const int per_block = SamplesPerBlock(dtype);
  const Value starts = BlockNumbers(stream, dtype, shape) * (per_block * kStepsPerSample / 4.0);
  const Shape grid = {1 + kSpareCandidates / per_block, starts.size()};
  const Value steps = starts + Iota(stream.key.function(), {DType::kUInt64, grid}, 0);
  const Values normals = NormalsOf(Generate(Advance(stream, steps)), dtype);

  Values places(per_block, Full(starts.function(), normals[0].dtype(), starts.shape(), 0));
  Value found = FullLike(places[0], 0);
  for (int step = 0; step < grid[0]; ++step) {
    for (const Value normal : normals) {
      const Value candidate = TakeAt(normal, 0, step);
      const Value fits = Lt(Abs(candidate), 2);
      for (int i = 0; i < per_block; ++i)
        places[i] = Select(fits & Eq(found, i), candidate, places[i]);
      found = Select(fits, found + 1, found);
    }
  }
  all_fit = Ge(found, per_block);
  return Interleave(places, dtype, shape);
}

Value SampleBits(const Philox& stream, DType dtype, const Shape& shape) {
  const Block words = GenerateFor(stream, dtype, shape);
  return Interleave(ByteWidth(dtype) == 8
                        ? Values{Join(words[0], words[1]), Join(words[2], words[3])}
                        : Values(words.begin(), words.end()),
                    dtype, shape);
}

}  // namespace frit::ops
