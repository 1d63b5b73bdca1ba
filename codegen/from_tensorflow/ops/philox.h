#pragma once

#include "codegen/from_tensorflow/lowering/op_context.h"

// The Philox 4x32-10 generator (Salmon, Moraes, Dror and Shaw, 2011), and samples drawn from it as
// TensorFlow draws them, so that equal seeds give equal numbers.
namespace frit::ops {

// A position in a stream. All three are u64 scalars.
struct Philox {
  Value counter_low;
  Value counter_high;
  Value key;

  // The stream of a stateless op's two seeds, a u64 vector.
  static Philox FromSeeds(Value seeds);
  // Past the part of the stream that TensorFlow reserves for `samples`, a u64 scalar.
  Philox Skip(Value samples) const;
};

// In [0, 1).
Value SampleUniform(const Philox& stream, DType dtype, const Shape& shape);
Value SampleNormal(const Philox& stream, DType dtype, const Shape& shape);
// Within two standard deviations.
// TensorFlow draws until a sample fits. This gives up, with zero, less than once in 10^14 blocks,
// and says in `all_fit` whether each block had enough.
Value SampleTruncatedNormal(const Philox& stream, DType dtype, const Shape& shape, Value& all_fit);
// Any value of an integer type of 32 or 64 bits.
Value SampleBits(const Philox& stream, DType dtype, const Shape& shape);

}  // namespace frit::ops
