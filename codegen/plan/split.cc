#include "codegen/plan/split.h"

#include <algorithm>
#include <iterator>
#include <ranges>
#include <set>
#include <span>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "codegen/ir/rewrite.h"
#include "codegen/ir/statements.h"
#include "codegen/plan/timetable.h"

namespace frit {
namespace {

using ir::Instruction;
using ir::Opcode;
using Op = Command::Op;
using ir::Region;
using Values = ir::Instructions;

bool IsView(Opcode opcode) {
  return opcode == Opcode::kConstant || opcode == Opcode::kIota || opcode == Opcode::kBroadcast ||
         opcode == Opcode::kReshape || opcode == Opcode::kTranspose || opcode == Opcode::kSlice;
}

bool IsStableParameter(const Instruction& value) {
  return value.opcode == Opcode::kParameter && value.attrs<ir::ParameterAttrs>().stable;
}

// New values, and the old ones whose memory they would best take.
std::vector<std::pair<const Instruction*, const Instruction*>> FindSuccessions(
    const ir::Module& module) {
  const ir::Function& function = module.function;
  std::vector<std::pair<const Instruction*, const Instruction*>> successions;
  for (const Instruction* statement : function.instructions()) {
    for (const Region& region : statement->regions()) {
      const Values& old = statement->opcode == Opcode::kWhile ? region.arguments : region.replaced;
      for (size_t i = 0; i < old.size(); ++i) {
        if (old[i] != nullptr) successions.emplace_back(region.results[i], old[i]);
      }
    }
  }
  for (const auto [result, parameter] : module.updates) {
    successions.emplace_back(function.results()[result], function.parameters()[parameter]);
  }
  return successions;
}

// By id, the instructions that belong to no block, and that each user computes for itself.
std::vector<bool> FindFloating(const ir::Function& function) {
  std::vector<bool> floating(function.size());
  std::vector<bool> is_weight(function.size());
  for (const Instruction* instruction : function.instructions()) {
    const int id = instruction->id;
    if (IsGiven(instruction->opcode) || IsStatement(instruction->opcode)) {
      is_weight[id] = IsStableParameter(*instruction);
      continue;
    }
    Extent read = 0;
    is_weight[id] = instruction->opcode != Opcode::kCheck;
    for (const Instruction* operand : instruction->operands) {
      read += operand->type.size();
      is_weight[id] = is_weight[id] && is_weight[operand->id];
    }
    const bool is_view = IsView(instruction->opcode);
    is_weight[id] = is_weight[id] && (is_view || instruction->type.size() <= read);
    floating[id] = is_view || is_weight[id];
  }
  return floating;
}

using Registers = std::set<int>;

std::vector<int> Successors(const Script& script, int position) {
  const Command& command = script.commands[position];
  return command.targets.empty() ? std::vector{position + 1} : command.targets;
}

// What the command's successors need, less what it writes itself.
Registers Surviving(const Script& script, int position, const std::vector<Registers>& live) {
  Registers registers;
  for (const int next : Successors(script, position)) {
    registers.insert(live[next].begin(), live[next].end());
  }
  for (const int output : script.commands[position].outputs) registers.erase(output);
  return registers;
}

// The registers that are needed from each command on, and last at the end.
std::vector<Registers> FindLive(const Script& script) {
  const int end = static_cast<int>(script.commands.size());
  std::vector<Registers> live(end + 1);
  live[end].insert(script.results.begin(), script.results.end());
  for (bool changed = true; std::exchange(changed, false);) {
    for (int position = end - 1; position >= 0; --position) {
      Registers needed = Surviving(script, position, live);
      for (const Command::Input& input : script.commands[position].inputs) {
        needed.insert(input.source);
      }
      changed = changed || needed != live[position];
      live[position] = std::move(needed);
    }
  }
  return live;
}

// Sets the commands' `is_last` and `expired`, so that a value is changed in place, or its memory
// used again, as soon as nothing else needs it.
void FindLastUses(Script& script) {
  const std::vector<Registers> live = FindLive(script);
  const int end = static_cast<int>(script.commands.size());
  for (int position = 0; position < end; ++position) {
    Command& command = script.commands[position];
    Registers held = Surviving(script, position, live);
    Registers kept = held;
    for (Command::Input& input : std::views::reverse(command.inputs)) {
      input.is_last = kept.insert(input.source).second;
    }
    held.insert(command.outputs.begin(), command.outputs.end());
    for (const int next : Successors(script, position)) {
      if (next == end) continue;
      std::ranges::set_difference(held, live[next],
                                  std::back_inserter(script.commands[next].expired));
    }
  }
}

class Splitter {
 public:
  Splitter(const ir::Module& module, SplitModule& split)
      : function_(module.function),
        split_(split),
        successions_(FindSuccessions(module)),
        floating_(FindFloating(function_)),
        homes_(function_.size(), -1) {}

  void Run() && {
    for (const Instruction* parameter : function_.parameters()) RegisterOf(parameter->id);
    AddRegion(function_.Body(), /*loop_begin=*/-1, /*is_top=*/true);
    for (const Instruction* result : function_.results()) {
      script().results.push_back(RegisterOf(result->id));
    }
    for (const Draft& draft : drafts_) split_.blocks.push_back(Build(draft));
    script().register_count = static_cast<int>(registers_.size());
    FindLastUses(script());
  }

 private:
  using Many = std::span<const Instruction* const>;

  // A block, as ids of instructions.
  struct Draft {
    int command = 0;
    int loop_begin = -1;  // What comes before this does not change in the innermost loop.
    std::set<int> members;
    std::set<int> inputs;
    std::set<int> outputs;
  };

  Script& script() { return split_.script; }
  int NextCommand() { return static_cast<int>(script().commands.size()); }
  int RegisterOf(int id) { return registers_.try_emplace(id, registers_.size()).first->second; }

  // Notes that a value is needed outside its block.
  int Export(const Instruction* value) {
    if (homes_[value->id] >= 0) drafts_[homes_[value->id]].outputs.insert(value->id);
    return RegisterOf(value->id);
  }

  int AddCommand(Command command, Many inputs, Many outputs, int loop_begin) {
    command.repeats = loop_begin >= 0;
    for (const Instruction* input : inputs) command.inputs.push_back({Export(input)});
    for (const Instruction* output : outputs) command.outputs.push_back(RegisterOf(output->id));
    script().commands.push_back(std::move(command));
    return NextCommand() - 1;
  }

  void AddRegion(const Region& region, int loop_begin, bool is_top = false) {
    const Timetable timetable(region, is_top);
    const std::vector<Timetable::Statement>& statements = timetable.statements();
    const int last_phase = statements.empty() ? 0 : statements.back().phase;
    std::vector<Values> roots(std::max(last_phase, timetable.last_block()) + 1);
    for (const Instruction* instruction : region.instructions) {
      const int block = timetable.BlockOf(instruction);
      if (block == Timetable::kUnused || floating_[instruction->id]) continue;
      if (!IsGiven(instruction->opcode)) roots[block].push_back(instruction);
    }
    const auto add_floating = [&](Many values, int block) {
      for (const Instruction* value : values) {
        if (floating_[value->id]) roots[block].push_back(value);
      }
    };
    add_floating(region.results, timetable.last_block());
    for (const auto& [statement, phase] : statements) add_floating(statement->operands, phase);

    auto next = statements.begin();
    for (int phase = 0; phase < std::ssize(roots); ++phase) {
      if (!roots[phase].empty()) AddBlock(roots[phase], loop_begin);
      for (; next != statements.end() && next->phase == phase; ++next) {
        AddStatement(*next->instruction, loop_begin);
      }
    }
    for (const Instruction* result : region.results) Export(result);
  }

  void AddBlock(Values pending, int loop_begin) {
    const int number = static_cast<int>(drafts_.size());
    Draft draft{.command = AddCommand({.block = number}, {}, {}, loop_begin),
                .loop_begin = loop_begin};
    for (const Instruction* root : pending) {
      if (floating_[root->id]) {
        draft.outputs.insert(root->id);
      } else {
        homes_[root->id] = number;
      }
    }
    while (!pending.empty()) {
      const Instruction* next = pending.back();
      pending.pop_back();
      if (!floating_[next->id] && homes_[next->id] != number) {
        Export(next);
        draft.inputs.insert(next->id);
      } else if (draft.members.insert(next->id).second) {
        pending.insert(pending.end(), next->operands.begin(), next->operands.end());
      }
    }
    drafts_.push_back(std::move(draft));
  }

  void AddStatement(const Instruction& statement, int loop_begin) {
    const Many outputs = OutputsOf(function_, statement);
    if (statement.opcode == Opcode::kWhile) return AddLoop(statement, outputs, loop_begin);
    if (statement.opcode == Opcode::kBranch) return AddBranch(statement, outputs, loop_begin);
    const int command = AddCommand(ListCommand(statement), statement.operands, outputs, loop_begin);
    split_.list_rules.emplace_back(command, statement.attrs<ir::ListRules>());
  }

  void AddLoop(const Instruction& loop, Many outputs, int outer_begin) {
    const Region& body = loop.regions()[0];
    const int begin = body.arguments[0]->id;
    AddCommand({Op::kMove}, loop.operands, body.arguments, outer_begin);
    const int test = AddCommand({Op::kSelect}, Many(body.arguments).first(1), {}, begin);
    AddRegion(body, begin);
    AddCommand({Op::kMove}, body.results, body.arguments, begin);
    AddCommand({.op = Op::kJump, .targets = {test}}, {}, {}, begin);
    script().commands[test].targets = {NextCommand(), test + 1};
    AddCommand({Op::kMove}, body.arguments, outputs, outer_begin);
  }

  void AddBranch(const Instruction& branch, Many outputs, int loop_begin) {
    const bool by_bool = branch.operand(0).type.dtype == DType::kBool;
    const int test = AddCommand({.op = Op::kSelect, .selects_by_bool = by_bool}, branch.operands,
                                {}, loop_begin);
    std::vector<int> jumps;
    for (const Region& region : branch.regions()) {
      script().commands[test].targets.push_back(NextCommand());
      AddRegion(region, loop_begin);
      AddCommand({Op::kMove}, region.results, outputs, loop_begin);
      jumps.push_back(AddCommand({Op::kJump}, {}, {}, loop_begin));
    }
    for (const int jump : jumps) script().commands[jump].targets = {NextCommand()};
  }

  ir::Module Build(const Draft& draft) {
    ir::Module block;
    Command& command = script().commands[draft.command];
    absl::flat_hash_map<int, ir::Value> copies;
    for (const int id : draft.inputs) {
      const Instruction& input = function_.at(id);
      const bool is_stable = id < draft.loop_begin || IsStableParameter(input);
      copies[id] = Parameter(block.function, input.type, is_stable);
      command.inputs.push_back({RegisterOf(id)});
    }
    std::vector<ir::Value> operands;
    for (const int id : draft.members) {
      operands.clear();
      for (const Instruction* operand : function_.at(id).operands) {
        operands.push_back(copies.at(operand->id));
      }
      copies[id] = CloneWith(block.function, function_.at(id), operands);
    }
    for (const int id : draft.outputs) {
      block.function.AddResult(copies.at(id).get());
      command.outputs.push_back(RegisterOf(id));
    }
    block.updates = FindUpdates(draft);
    return block;
  }

  std::vector<ir::Module::Update> FindUpdates(const Draft& draft) const {
    const auto position = [](const std::set<int>& ids, int id) {
      return static_cast<int>(std::distance(ids.begin(), ids.find(id)));
    };
    std::vector<ir::Module::Update> updates;
    std::set<int> taken;
    for (const auto& [next, old] : successions_) {
      if (draft.outputs.contains(next->id) && draft.inputs.contains(old->id) &&
          old->id >= draft.loop_begin && next->type == old->type && taken.insert(old->id).second) {
        updates.push_back({position(draft.outputs, next->id), position(draft.inputs, old->id)});
      }
    }
    return updates;
  }

  const ir::Function& function_;
  SplitModule& split_;
  const std::vector<std::pair<const Instruction*, const Instruction*>> successions_;
  const std::vector<bool> floating_;
  std::vector<int> homes_;  // By id: the block that computes it, if there is just one.
  absl::flat_hash_map<int, int> registers_;  // By id.
  std::vector<Draft> drafts_;
};

}  // namespace

SplitModule Split(ir::Module module) {
  SplitModule split;
  Script& script = split.script;
  for (const Instruction* parameter : module.function.parameters()) {
    split.is_weight.push_back(IsStableParameter(*parameter));
    ++script.argument_count;
  }
  for (const Instruction* result : module.function.results()) {
    ir::Type& type = split.result_types.emplace_back(result->type);
    if (IsOpenEnded(*result)) type.shape[0] = -1;
  }
  if (module.function.HasStatements()) {
    Splitter(module, split).Run();
    return split;
  }
  Command& run = script.commands.emplace_back();
  while (script.register_count < script.argument_count) {
    run.inputs.push_back({.source = script.register_count++, .is_last = true});
  }
  while (run.outputs.size() < split.result_types.size())
    run.outputs.push_back(script.register_count++);
  script.results = run.outputs;
  split.blocks.push_back(std::move(module));
  return split;
}

}  // namespace frit
