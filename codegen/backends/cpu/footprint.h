#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "codegen/kernel/kernel.h"
#include "codegen/target/target.h"

namespace frit::cpu {

// From `begin` to `end` - 1.
struct Interval {
  int64_t begin = 0;
  int64_t end = 0;

  int64_t size() const { return end - begin; }
};

// Which bytes of its buffers a range of a kernel's work items may touch.
class Footprint {
 public:
  // For a scheduled kernel whose numbers are all known. Gives nothing unless its items go through
  // its outer loops in order. Those of a product do once its groups are single strips.
  static std::optional<Footprint> Of(const Kernel& kernel, const Target& target);

  int64_t items() const { return lines_ * pieces_ * repeats_; }
  // Whether the items decide where in the buffer they go. Otherwise each may touch all of it.
  bool IsKnown(int buffer) const { return buffers_[buffer].is_known; }
  // A bound on what those items touch, of which there is at least one.
  Interval Bytes(int buffer, Interval items) const;
  // The fewest consecutive items that include all those that touch any of `bytes`.
  Interval ItemsThatTouch(int buffer, Interval bytes) const;

 private:
  // The lowest and highest values of part of an index.
  struct Bounds {
    int64_t low = 0;
    int64_t high = 0;
  };
  struct Pattern {
    std::vector<int64_t> strides;  // Along each of the loops that items go through.
    Bounds rest;                   // All its other terms.
  };
  struct BufferUse {
    bool is_known = true;
    int64_t width = 1;
    int64_t elements = 0;
    std::vector<Pattern> patterns;
  };

  static std::optional<Bounds> TermBounds(const Kernel& kernel, NodeId id);
  void AddAccess(const Kernel& kernel, const KernelNode& access, const std::vector<NodeId>& loops);
  int64_t FirstPoint(int64_t piece) const;
  Bounds Along(const Pattern& pattern, size_t depth, int64_t first, int64_t last) const;

  // Each line of points is cut into pieces, long ones first, and each piece is so many items.
  int64_t lines_ = 1;
  int64_t line_points_ = 1;
  int64_t pieces_ = 1;
  int64_t long_pieces_ = 1;
  int64_t long_points_ = 1;
  int64_t short_points_ = 0;
  int64_t repeats_ = 1;
  std::vector<int64_t> points_within_;  // One turn of each loop; first comes the whole nest.
  std::vector<BufferUse> buffers_;
};

}  // namespace frit::cpu
