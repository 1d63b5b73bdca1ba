#pragma once

#include <optional>
#include <vector>

#include "codegen/fusion/fusion.h"
#include "codegen/kernel/product.h"

namespace frit::gpu {

// The nodes of a kernel that computes softmax(f(query · key)) · value, and whatever follows that.
// Its row loops are the keys, and its last outer loop is the values' columns. `f` and the weights
// may be any elementwise work, such as a scale, a mask, a bias and dropout.
struct Attention {
  NodeId depth;  // A loop in neither nest, over which only `score` sums.
  NodeId query;
  NodeId key;
  NodeId value;
  NodeId score;
  NodeId logit;
  NodeId largest;      // Of the row's logits.
  NodeId exponential;  // exp(logit - largest).
  NodeId total;        // Of the row's exponentials.
  // In the values' type. It is proportional to `exponential`, and inversely to `total` if
  // `is_normalized`; otherwise it depends on neither `largest` nor `total`.
  NodeId weight;
  bool is_normalized;
  NodeId sum;
};

std::optional<Attention> FindAttention(const Kernel& kernel);

// A choice between the score and a value that is the same for all of a query's keys, as a causal or
// a padding mask makes.
struct AttentionMask {
  NodeId condition;
  bool hides;  // The condition's value where the score is not used.
};

// Nothing unless a hidden key's weight is zero whenever its exponential is.
std::optional<AttentionMask> FindMask(const Kernel& kernel, const Attention& attention);

// Gives the kernel the attention style, with its loops arranged as a product's are, and its tiles.
ProductShape ArrangeAttention(Kernel& kernel, const Attention& attention);

// Those that a block holds in shared memory at a time.
int KeysPerTile(const Schedule& schedule);

// Joins the three kernels of each attention into one, so that its scores never reach memory. Scores
// that something else reads, as a backward pass does, are left alone.
void FuseAttention(const ir::Function& function, std::vector<FusedKernel>& kernels);

}  // namespace frit::gpu
