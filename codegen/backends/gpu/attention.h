#pragma once

#include <optional>
#include <vector>

#include "codegen/fusion/fusion.h"
#include "codegen/kernel/product.h"

namespace frit::gpu {

// The nodes of a kernel that sums f(query · key) · value over the keys, and whatever follows that.
// Its row loops are the keys, and its last outer loop is the values' columns.
//
// In a forward pass `f` is a softmax, with any elementwise work before and after it, such as a
// scale, a mask, a bias and dropout. In a backward pass it is all elementwise, since the softmax's
// maxima and totals are loaded. It may then take a second product, the gradient of the weights, and
// for the gradients of the keys and values, queries and keys trade places.
struct Attention {
  struct Score {
    NodeId sum;
    NodeId query;
    NodeId key;
  };
  struct Softmax {
    NodeId logit;
    NodeId largest;      // Of the row's logits.
    NodeId exponential;  // exp(logit - largest).
    NodeId total;        // Of the row's exponentials.
    // The weight is proportional to `exponential`, and inversely to `total` if this is set;
    // otherwise it depends on neither `largest` nor `total`.
    bool is_normalized;
  };

  NodeId depth;  // A loop in neither nest, over which only the scores sum.
  absl::InlinedVector<Score, 2> scores;
  std::optional<Softmax> softmax;
  NodeId weight;      // In the values' type.
  NodeId value = -1;  // Without values, the weights are summed as they are, in one column.
  NodeId sum;

  bool HasValues() const { return value >= 0; }
};

std::optional<Attention> FindAttention(const Kernel& kernel);

// A condition under which a key's weight does not depend on its scores, as a causal or a padding
// mask makes. Before a softmax, its logit is then the same as that of the query's other such keys.
struct AttentionMask {
  NodeId condition;
  bool hides;  // The condition's value where the score is not used.
};

// Of a softmax, nothing unless a hidden key's weight is zero whenever its exponential is.
std::optional<AttentionMask> FindMask(const Kernel& kernel, const Attention& attention);

// Gives the kernel the attention style, with its loops arranged as a product's are, and its tiles.
ProductShape ArrangeAttention(Kernel& kernel, const Attention& attention);

// Those that a block holds in shared memory at a time.
int KeysPerTile(const Kernel& kernel, const Attention& attention);

// Joins the kernels of each attention into one, so that its scores never reach memory. Scores that
// something else reads are left alone; but see recompute_scores.h.
void FuseAttention(const ir::Function& function, std::vector<FusedKernel>& kernels);

}  // namespace frit::gpu
