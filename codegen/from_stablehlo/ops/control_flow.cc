// `while`, `case` and `if`.

#include "codegen/analysis/patterns.h"
#include "codegen/from_stablehlo/ops/families.h"
#include "codegen/from_stablehlo/ops/loops.h"
#include "codegen/from_stablehlo/ops/slices.h"

namespace frit::stablehlo {
namespace {

// Unrolled turns fuse with each other and with their surroundings, as those of Threefry must, but
// planning them takes time in proportion.
int MostUnrolledTurns(const Region& turn) {
  constexpr int kFewTurns = 8;
  constexpr int kFewInstructions = 2000;
  const auto has_regions = [](const Instruction* op) { return !op->regions().empty(); };
  if (std::ranges::any_of(turn.instructions, has_regions)) return 0;
  return std::min(kFewTurns, kFewInstructions / static_cast<int>(turn.instructions.size() + 1));
}

// The test comes once before the loop and then at the end of each turn, so that it is in the same
// plan as the body.
Arrays LowerWhile(OpContext& op) {
  const auto test = [&](const Arrays& state) {
    const Arrays results = op.Run(0, state);
    return At(results, 0, "result").real;
  };
  const auto step = [&](const Arrays& state) {
    Arrays next = op.Run(1, state);
    Require(next.size() == state.size(), "a turn gives ", next.size(), " values for ",
            state.size());
    return next;
  };
  Arrays state = op.arrays();
  const Value enters = test(state);

  // JAX passes all that a turn reads as state. What never changes is worth preparing once.
  const Body& body = op.region(1);
  Require(body.arguments.size() == state.size() && body.ops.back().operands.size() == state.size(),
          "its body has another number of values");
  std::vector<size_t> carried;
  for (size_t i = 0; i < state.size(); ++i) {
    if (body.ops.back().operands[i] != body.arguments[i]) carried.push_back(i);
  }
  const auto carried_of = [&](const Arrays& all, Arrays some = {}) {
    for (const size_t i : carried) some.push_back(all[i]);
    return some;
  };
  const auto with_carried = [&](const Arrays& some) {
    Arrays all = state;
    for (size_t i = 0; i < carried.size(); ++i) all[carried[i]] = some[i];
    return all;
  };

  const Function::Mark start = op.function().mark();
  std::vector<size_t> changed;
  const auto write_loop = [&] {
    return Loop(enters, carried_of(state), [&](const Arrays& some) {
      const Arrays now = with_carried(some);
      const Arrays next = step(now);
      changed = carried;
      std::erase_if(changed, [&](size_t i) { return next[i] == now[i]; });
      return carried_of(next, {test(next)});
    });
  };
  Loop loop = write_loop();
  if (changed != carried) {  // Some more only pass through calls and branches.
    op.function().RollBack(start);
    carried = changed;
    loop = write_loop();
  }
  const std::optional<int> turns = loop.CountTurns(MostUnrolledTurns(loop.region()));
  if (!turns) return with_carried(std::move(loop).Finish());
  op.function().RollBack(start);
  for (int turn = 0; turn < *turns; ++turn) state = EachOf(step(state), Folded);
  return state;
}

// An index that is out of range chooses the last of the regions.
Arrays Branch(const OpContext& op, Value index, const Dims& regions) {
  Require(!regions.empty() && index.rank() == 0, "it needs a scalar and a region");
  if (const ConstantAttrs* known = ConstantOf(Folded(index))) {
    const uint64_t chosen = known->value().IntegerAt(0);
    return op.Run(regions[std::min<uint64_t>(chosen, regions.size() - 1)], {});
  }
  const int first_id = op.function().size();
  RegionAttrs ways;
  Arrays results;
  for (const int64_t region : regions) {
    op.function().OpenRegion();
    results = op.Run(region, {});
    Region& way = ways.regions.emplace_back(op.function().CloseRegion());
    for (const Value result : PartsOf(results)) way.results.push_back(result.get());
  }
  const std::vector<Value> outputs = Statement(Opcode::kBranch, {&index, 1}, ways);
  // What every way only hands on is itself, so that a loop around this need not carry it.
  std::vector<Value> parts = PartsOf(results);
  for (size_t i = 0; i < parts.size(); ++i) {
    const auto gives_it = [&](const Region& way) { return way.results[i] == parts[i].get(); };
    const bool is_older = parts[i]->id < first_id;
    if (!is_older || !std::ranges::all_of(ways.regions, gives_it)) parts[i] = outputs[i];
  }
  return WithParts(results, parts);
}

Arrays LowerCase(OpContext& op) {
  return Branch(op, op.input(0), AxisRange(0, static_cast<int64_t>(op.region_count())));
}

Arrays LowerIf(OpContext& op) { return Branch(op, op.input(0), {1, 0}); }

}  // namespace

void AddControlFlow(OpTable& table) {
  table.Add("while_v1", LowerWhile);
  table.Add("case_v1", LowerCase);
  table.Add("if_v1", LowerIf);
}

}  // namespace frit::stablehlo
