#include "codegen/plan/pipeline.h"

#include "absl/strings/str_format.h"
#include "codegen/ir/text.h"
#include "codegen/passes/canonicalize_reductions.h"
#include "codegen/passes/compact_scatters.h"
#include "codegen/passes/contract_fma.h"
#include "codegen/passes/expand_conv_gradients.h"
#include "codegen/passes/expand_sorts.h"
#include "codegen/passes/flatten_pixel_rows.h"
#include "codegen/passes/fold_scales.h"
#include "codegen/passes/merge_sibling_products.h"
#include "codegen/passes/merge_summed_products.h"
#include "codegen/passes/remove_unread_elements.h"
#include "codegen/passes/simplify.h"
#include "codegen/passes/split_into_planes.h"
#include "codegen/passes/split_products.h"
#include "codegen/passes/widen_half_products.h"
#include "codegen/plan/policy.h"

namespace frit {
void Optimize(ir::Function& function, const Target& target, const DumpSink& dump) {
  const Policy& policy = PolicyFor(target);
  int stage = 0;
  bool is_simple = false;
  const auto record = [&](const char* name, bool changed) {
    is_simple = is_simple && !changed;
    if (!dump || !changed) return;
    dump(absl::StrFormat("%02d_%s.ir", stage++, name),
         Print(function, {.max_constant_elements = 16, .origins = true}));
  };
  const auto simplify = [&] {
    if (!is_simple) record("simplify", Simplify(function, ir::CheckDetails::kDrop));
    is_simple = true;
  };

  record("lowered", true);
  simplify();
  record("remove_unread_elements", RemoveUnreadElements(function));
  simplify();
  // A GPU hides the scale in its epilogue, and would have to wait for the assumption's outcome.
  if (target.kind == DeviceKind::kCpu) record("fold_scales", FoldScales(function));
  record("merge_summed_products", MergeSummedProducts(function));
  record("stack_short_products", StackShortProducts(function));
  record("join_narrow_products", JoinNarrowProducts(function));
  record("compact_scatters", CompactScatters(function));
  record("widen_half_products", WidenHalfProducts(function));
  if (policy.use_winograd != nullptr) record("winograd", policy.use_winograd(function, target));
  record("expand_conv_gradients", ExpandConvGradients(function));
  record("expand_sorts", ExpandSorts(function));
  simplify();
  if (target.kind == DeviceKind::kCpu) record("split_into_planes", SplitIntoPlanes(function));
  simplify();
  record("split_products", SplitProducts(function));
  record("canonicalize_reductions", CanonicalizeReductions(function));
  record("split_reductions", SplitReductions(function, policy.splits));
  simplify();
  if (target.has_fma) record("contract_fma", ContractFma(function));
  if (policy.lay_out != nullptr) record("lay_out", policy.lay_out(function, target));
  if (target.kind == DeviceKind::kCpu) record("flatten_pixel_rows", FlattenPixelRows(function));
}

}  // namespace frit
