#pragma once

#include <cstdint>
#include <string>
#include <vector>

// The part of a plan that a runner reads. It needs only the standard library.
namespace frit {

struct BufferRef {
  int slot = 0;
  int64_t offset = 0;  // In bytes.
};

// How the items of a product go through its packed weights: for each batch, block after block, and
// that perhaps several times.
struct WeightBlocks {
  int buffer = -1;  // Among the step's; -1 if it has no weights that are there before the run.
  int64_t count = 0;
  int64_t items = 0;  // For each block.
  int64_t bytes = 0;
  int64_t batch_items = 0;
  int64_t batch_bytes = 0;
};

// How much there is to a kernel's run. Any ranges of items may run at once.
struct Work {
  int64_t items = 1;
  int64_t cycles = 0;  // An estimate for all of them, on one core.
  WeightBlocks weights = {};
};

inline constexpr int kMaxStepBuffers = 256;

// Consecutive steps of a wave may form a chain, in which each is the only reader of what the one
// before wrote. A runner may run them one after another. Or a thread may take one stripe through
// all of them, keeping what they hand over in a little memory of its own, which stays in cache.
struct Handoff {
  int from = -1;  // The buffer, among this step's; -1 if the next step is not in its chain.
  int to = -1;    // Among the next step's.
  int64_t bytes = 0;
};

struct Stripe {
  int64_t begin = 0;  // Items. Those of neighbouring stripes may overlap, except in the last step.
  int64_t end = 0;
  int64_t first_byte = 0;  // All that it and the next step touch of the handoff's buffer.
  int64_t end_byte = 0;
};

// One run of one kernel.
struct PlanStep {
  int kernel = 0;  // Among the program's.
  int member = 0;  // Of that kernel, if it has members.
  std::vector<BufferRef> buffers;
  std::vector<int64_t> parameters;
  Work work;
  // For profiles: the floating-point operations that it does, and the bytes that it moves.
  int64_t flops = 0;
  int64_t bytes = 0;
  // It only copies its first buffer to its second, so is skipped when they are the same.
  bool is_copy = false;
  bool has_checks = false;
  Handoff handoff;
  std::vector<Stripe> stripes;  // Empty outside a chain.
  // For people. Origins go by their positions in the program.
  std::string label;         // Its costliest instruction.
  int origin = -1;           // Of that instruction, if it has one.
  std::vector<int> sources;  // The origins of all its instructions; all different.
};

// Steps, or chains of them, that do not depend on each other.
using Wave = std::vector<PlanStep>;

// The error channel is one word. A kernel lowers it to the number of each check that fails.
inline constexpr uint32_t kNoFailedCheck = UINT32_MAX;
// What a runner puts there when it has been told to stop.
inline constexpr uint32_t kInterrupted = kNoFailedCheck - 1;

}  // namespace frit
