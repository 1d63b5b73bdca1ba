#pragma once

#include <vector>

#include "codegen/kernel/kernel.h"

namespace frit {

// One sweep over the row loops.
struct Stage {
  std::vector<NodeId> reductions;  // Complete once it ends.
  std::vector<NodeId> scans;
  std::vector<NodeId> sinks;
  std::vector<NodeId> saves;     // Kept for later stages.
  std::vector<NodeId> restores;  // Kept by earlier ones.
  int cost = 0;                  // For each point.
};

// The sweeps that a row needs: softmax takes one for the maximum, one for the sum and one to store.
// Every store waits for the last, so a kernel may overwrite what it reads.
struct Stages {
  // A value that a later stage needs again is saved if it would cost more than `save_above` to
  // recompute, up to `max_saved` values.
  Stages(const Kernel& kernel, int save_above, int max_saved);

  std::vector<Stage> sweeps;
  std::vector<NodeId> saved;
  std::vector<NodeId> final_sinks;  // Those that do not vary along the row.
};

// The sinks of a kernel that sorts its rows.
struct SortSinks {
  explicit SortSinks(const Kernel& kernel);

  NodeId sorted_store = -1;
  // What else was fused into it.
  std::vector<NodeId> for_each_key;
  std::vector<NodeId> for_each_row;
};

}  // namespace frit
