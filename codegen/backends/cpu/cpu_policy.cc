#include "codegen/backends/cpu/chains.h"
#include "codegen/backends/cpu/cpu_backend.h"
#include "codegen/backends/cpu/narrow_factors.h"
#include "codegen/backends/cpu/pack_operands.h"
#include "codegen/backends/cpu/passes/expand_groups.h"
#include "codegen/backends/cpu/passes/flatten_pixel_rows.h"
#include "codegen/backends/cpu/passes/fold_scales.h"
#include "codegen/backends/cpu/passes/keep_four_bits.h"
#include "codegen/backends/cpu/passes/select_by_insertion.h"
#include "codegen/backends/cpu/passes/select_from_products.h"
#include "codegen/backends/cpu/passes/split_into_planes.h"
#include "codegen/backends/cpu/passes/taps_as_features.h"
#include "codegen/backends/cpu/schedule.h"
#include "codegen/backends/cpu/turn_products.h"
#include "codegen/backends/cpu/winograd.h"
#include "codegen/passes/canonicalize_reductions.h"
#include "codegen/passes/expand_sorts.h"
#include "codegen/passes/widen.h"
#include "codegen/plan/policy.h"

namespace frit {

const Policy& CpuPolicy() {
  static constexpr Pass kFirst[] = {{"select_from_products", ir::SelectFromProducts},
                                    {"select_by_insertion", OnAnyTarget<ir::SelectByInsertion>}};
  // A GPU hides the scale in its epilogue, and would have to wait for the assumption's outcome.
  static constexpr Pass kBeforeMerging[] = {
      {"keep_four_bits", OnAnyTarget<ir::KeepFourBits>, /*may_assume=*/true},
      {"fold_scales", OnAnyTarget<ir::FoldScales>, /*may_assume=*/true}};
  static constexpr Pass kBeforeExpanding[] = {
      {"widen_factors", OnAnyTarget<ir::WidenFactors>},
      {"winograd", UseWinograd},
      {"sort_by_bytes", OnAnyTarget<ir::ExpandSortsByBytes>}};
  static constexpr Pass kBeforeSplitting[] = {
      {"split_into_planes", OnAnyTarget<ir::SplitIntoPlanes>},
      {"taps_as_features", OnAnyTarget<ir::TapsAsFeatures>},
      {"turn_products", ir::TurnProducts}};
  static constexpr Pass kLast[] = {
      {"expand_groups", OnAnyTarget<ir::ExpandGroups>},
      {"narrow_factors", ir::NarrowFactors},
      {"canonicalize_reductions", OnAnyTarget<ir::CanonicalizeReductions>},
      {"lay_out", PackOperands},
      {"flatten_pixel_rows", OnAnyTarget<ir::FlattenPixelRows>}};
  static constexpr Policy kPolicy{.first = kFirst,
                                  .before_merging = kBeforeMerging,
                                  .before_expanding = kBeforeExpanding,
                                  .before_splitting = kBeforeSplitting,
                                  .last = kLast,
                                  .gains_from_quantizing = true,
                                  .schedule = ScheduleForCpu,
                                  .form_chains = cpu::FormChains};
  return kPolicy;
}

}  // namespace frit
