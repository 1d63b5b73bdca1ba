#include "codegen/compile.h"

#include <algorithm>
#include <string>
#include <utility>

#include "absl/strings/str_format.h"
#include "codegen/backends/backends.h"
#include "codegen/ir/builder.h"
#include "codegen/ir/text.h"
#include "codegen/kernel/access.h"
#include "codegen/passes/canonicalize_reductions.h"
#include "codegen/passes/compact_scatters.h"
#include "codegen/passes/contract_fma.h"
#include "codegen/passes/expand_conv_gradients.h"
#include "codegen/passes/expand_sorts.h"
#include "codegen/passes/isolate_updates.h"
#include "codegen/passes/merge_sibling_products.h"
#include "codegen/passes/merge_summed_products.h"
#include "codegen/passes/move_pairs.h"
#include "codegen/passes/quantize.h"
#include "codegen/passes/remove_unread_elements.h"
#include "codegen/passes/simplify.h"
#include "codegen/passes/split_products.h"
#include "codegen/passes/widen.h"
#include "codegen/plan/planner.h"
#include "runtime/base/status.h"

namespace frit {
namespace {

constexpr ir::PrintOptions kForDumps{.max_constant_elements = 16, .origins = true};

// Whether running it may take tens of milliseconds.
bool TakesLong(const ir::Function& function) {
  constexpr double kQuickOperations = 2e8;
  constexpr double kTermsPerOperation = 16;  // Products run nearer the machine's peak.
  Estimate operations = 0;
  for (const ir::Instruction* op : function.instructions()) {
    const Estimate terms = Estimate(TermCount(*op)) / kTermsPerOperation;
    if (op->operands.empty() || IsStridedView(*op)) continue;
    operations += Estimate(op->type.size()) * Larger(terms, 1.0);
  }
  return operations > kQuickOperations;
}

// Runs every pass between lowering and fusion, and dumps the IR after each that changes it.
void Optimize(ir::Function& function, const Target& target, const CompileOptions& options,
              const DumpSink& dump) {
  const Policy& policy = PolicyFor(target);
  int stage = 0;
  bool is_simple = false;
  const auto record = [&](const char* name, bool changed) {
    is_simple = is_simple && !changed;
    if (dump && changed)
      dump(absl::StrFormat("%02d_%s.ir", stage++, name), Print(function, kForDumps));
  };
  const auto simplify = [&] {
    if (!is_simple) record("simplify", Simplify(function, ir::CheckDetails::kDrop));
    is_simple = true;
  };
  const auto run = [&](std::span<const Pass> passes) {
    for (const Pass& pass : passes) {
      if (options.may_assume || !pass.may_assume) record(pass.name, pass.run(function, target));
    }
  };

  record("lowered", true);
  record("fold_shape_arithmetic", FoldShapeArithmetic(function));
  run(policy.first);
  record("expand_selections", ExpandSelections(function));
  simplify();
  record("remove_unread_elements", RemoveUnreadElements(function));
  simplify();
  run(policy.before_merging);
  if (policy.gains_from_quantizing) record("quantize", Quantize(function, options.quantization));
  record("merge_summed_products", MergeSummedProducts(function));
  record("stack_short_products", StackShortProducts(function));
  record("join_narrow_products", JoinNarrowProducts(function));
  record("compact_scatters", CompactScatters(function));
  record("widen_half_reductions", WidenHalfReductions(function));
  run(policy.before_expanding);
  record("expand_conv_gradients", ExpandConvGradients(function));
  record("expand_sorts", ExpandSorts(function));
  simplify();
  run(policy.before_splitting);
  simplify();
  record("move_pairs", MovePairs(function));
  record("split_products", SplitProductsFor(policy.splits, function));
  record("canonicalize_reductions", CanonicalizeReductions(function));
  record("split_reductions", SplitReductions(function, policy.splits));
  simplify();
  if (target.has_fma) record("contract_fma", ContractFma(function));
  record("isolate_updates", IsolateUpdates(function));
  run(policy.last);
}

absl::Status CompileBlock(ir::Module block, const Target& target, const CompileOptions& options,
                          const DumpSink& dump, Linker& linker) {
  try {
    Optimize(block.function, target, options, dump);
  } catch (const ir::TypeError& error) {
    // As when a pass pads an image for a window of absurd reach.
    return Unimplemented("the compiler cannot lay out a value: ", error.what());
  }
  std::vector<Preparation> preparations = HoistPreparations(block.function);
  const Policy& policy = PolicyFor(target);
  FRIT_ASSIGN_OR_RETURN(PlanOutline plan,
                        OutlinePlan(block.function, block.updates, policy, linker));
  linker.AddBlock(std::move(plan));
  for (Preparation& preparation : preparations) {
    FRIT_RETURN_IF_ERROR(linker.AddPreparation(
        std::move(preparation),
        [&](const ir::Function& recipe) { return OutlinePlan(recipe, {}, policy, linker); }));
  }
  return absl::OkStatus();
}

// Where there are statements, each block's files have its number.
DumpSink DumpOfBlock(const DumpSink& dump, bool has_statements, size_t block) {
  if (!dump || !has_statements) return dump;
  return [&dump, block](const std::string& file, const std::string& text) {
    dump(absl::StrCat("block_", block, "_", file), text);
  };
}

}  // namespace

absl::StatusOr<ProgramOutline> MakeOutline(ir::Module module, const Target& target,
                                           const CompileOptions& options, const DumpSink& dump) {
  const bool has_statements = module.function.HasStatements();
  if (dump && has_statements) dump("module.ir", Print(module, kForDumps));

  SplitModule split = Split(std::move(module));
  std::vector<ir::Module>& blocks = split.blocks;
  if (options.stays_stoppable && !blocks.empty() && TakesLong(blocks.back().function)) {
    blocks.back().updates.clear();
  }
  Linker linker(split);
  for (size_t i = 0; i < blocks.size(); ++i) {
    FRIT_RETURN_IF_ERROR(CompileBlock(std::move(blocks[i]), target, options,
                                      DumpOfBlock(dump, has_statements, i), linker));
  }
  return std::move(linker).Finish();
}

Program FillIn(const ProgramOutline& outline, std::span<const int64_t> values,
               const Target& target) {
  return FillIn(outline, values, target, PolicyFor(target));
}

absl::StatusOr<Program> Compile(ir::Module module, const Target& target,
                                const CompileOptions& options, const DumpSink& dump) {
  const bool has_statements = module.function.HasStatements();
  FRIT_ASSIGN_OR_RETURN(const ProgramOutline outline,
                        MakeOutline(std::move(module), target, options, dump));
  Program program = FillIn(outline, {}, target);

  if (!dump) return program;
  if (has_statements) dump("script.txt", ScriptText(program.script));
  for (size_t i = 0; i < program.script.blocks.size(); ++i) {
    const Plan& plan = program.script.plans[program.script.blocks[i].plan];
    DumpOfBlock(dump, has_statements, i)("plan.txt", PlanText(program, plan));
  }
  return program;
}

}  // namespace frit
