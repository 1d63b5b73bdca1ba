// A region alternates between blocks and statements: block 0, the statements of phase 0, block 1,
// and so on. Statements keep their order, and each has the earliest phase that its inputs allow.

#include "codegen/script/split.h"

#include <algorithm>
#include <iterator>
#include <limits>
#include <ranges>
#include <set>
#include <span>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "codegen/ir/rewrite.h"

namespace frit {
namespace {

using ir::Instruction;
using ir::Opcode;
using Op = Command::Op;
using Region = Structure::Region;
using Statement = Structure::Statement;
using Values = Structure::Values;

constexpr int kUnused = std::numeric_limits<int>::max();

bool IsView(Opcode opcode) {
  return opcode == Opcode::kConstant || opcode == Opcode::kIota || opcode == Opcode::kBroadcast ||
         opcode == Opcode::kReshape || opcode == Opcode::kTranspose || opcode == Opcode::kSlice;
}

// By id, the instructions that belong to no block, and that each user computes for itself.
std::vector<bool> FindFloating(const ir::Function& function) {
  std::vector<bool> floating(function.size());
  std::vector<bool> is_weight(function.size());
  for (const Instruction* instruction : function.instructions()) {
    const int id = instruction->id;
    if (instruction->opcode == Opcode::kParameter) {
      is_weight[id] = instruction->attrs<ir::ParameterAttrs>().stable;
      continue;
    }
    int64_t read = 0;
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

// The instructions of a region that are in none of its statements' regions.
Values OwnInstructions(const ir::Function& function, const Region& region) {
  Values own;
  int id = region.begin;
  const auto take_until = [&](int end) {
    for (; id < end; ++id) own.push_back(&function.at(id));
  };
  for (const Statement& statement : region.statements) {
    for (const Region& nested : statement.regions) {
      take_until(nested.begin);
      id = nested.end;
    }
  }
  take_until(region.end);
  return own;
}

// Adds what the regions of a statement take from before it.
void AddCaptures(const ir::Function& function, const Statement& statement, Values& values) {
  if (statement.regions.empty()) return;
  const int begin = statement.regions.front().begin;
  const auto add = [&](const auto& used) {
    std::ranges::copy_if(used, std::back_inserter(values),
                         [&](const Instruction* value) { return value->id < begin; });
  };
  for (int id = begin; id < statement.regions.back().end; ++id) add(function.at(id).operands);
  for (std::vector<const Statement*> pending = {&statement}; !pending.empty();) {
    const Statement* next = pending.back();
    pending.pop_back();
    for (const Region& region : next->regions) {
      add(region.results);
      for (const Statement& nested : region.statements) {
        add(nested.inputs);
        pending.push_back(&nested);
      }
    }
  }
}

// When a region's instructions and statements run.
class Timetable {
 public:
  Timetable(const ir::Function& function, const Region& region, bool is_top)
      : region_(region), own_(OwnInstructions(function, region)) {
    for (const Statement& statement : region.statements) {
      AddCaptures(function, statement, needs_.emplace_back(statement.inputs));
    }
    FindEarliest();
    // Only a block after which nothing can fail may overwrite an argument.
    if (is_top && !phases_.empty()) last_block_ = phases_.back() + 1;
    FindLatest();
  }

  const Values& own() const { return own_; }
  int phase(size_t statement) const { return phases_[statement]; }
  int last_block() const { return last_block_; }  // It computes the region's results.
  int BlockOf(const Instruction* value) const {
    const auto found = latest_.find(value);
    return found == latest_.end() ? kUnused : found->second;
  }

 private:
  int Earliest(const Instruction* value) const {
    const auto found = earliest_.find(value);
    return found == earliest_.end() ? 0 : found->second;
  }

  void FindEarliest() {
    int checked = 0;  // The first block by which all checks so far can have run.
    const auto add_statements_before = [&](int id) {
      for (size_t s = phases_.size(); s < needs_.size() && region_.statements[s].position <= id;
           ++s) {
        const Statement& statement = region_.statements[s];
        // A loop might never end on values that a check refuses.
        int phase = std::max(s == 0 ? 0 : phases_.back(), statement.regions.empty() ? 0 : checked);
        for (const Instruction* need : needs_[s]) {
          if (need->opcode != Opcode::kParameter) phase = std::max(phase, Earliest(need));
        }
        phases_.push_back(phase);
        for (const Instruction* output : statement.outputs) earliest_[output] = phase + 1;
      }
    };
    for (const Instruction* instruction : own_) {
      add_statements_before(instruction->id);
      if (instruction->opcode == Opcode::kParameter) continue;
      int block = 0;
      for (const Instruction* operand : instruction->operands) {
        block = std::max(block, Earliest(operand));
      }
      earliest_[instruction] = block;
      last_block_ = std::max(last_block_, block);
      if (instruction->opcode == Opcode::kCheck) checked = std::max(checked, block);
    }
    add_statements_before(region_.end);
  }

  void FindLatest() {
    const auto need = [&](const Instruction* value, int block) {
      int& latest = latest_.try_emplace(value, block).first->second;
      latest = std::min(latest, block);
    };
    for (const Instruction* result : region_.results) need(result, last_block_);
    for (size_t s = 0; s < needs_.size(); ++s) {
      for (const Instruction* value : needs_[s]) need(value, phases_[s]);
    }
    int check_by = last_block_;
    size_t next_statement = phases_.size();
    for (const Instruction* instruction : std::views::reverse(own_)) {
      for (;
           next_statement > 0 && region_.statements[next_statement - 1].position > instruction->id;
           --next_statement) {
        if (region_.statements[next_statement - 1].regions.empty()) continue;
        check_by = std::min(check_by, phases_[next_statement - 1]);
      }
      if (instruction->opcode == Opcode::kCheck) need(instruction, check_by);
      const int block = BlockOf(instruction);
      if (block == kUnused) continue;
      for (const Instruction* operand : instruction->operands) need(operand, block);
    }
  }

  const Region& region_;
  const Values own_;
  std::vector<Values> needs_;  // By statement, as are the phases.
  std::vector<int> phases_;
  int last_block_ = 0;
  absl::flat_hash_map<const Instruction*, int> earliest_;
  absl::flat_hash_map<const Instruction*, int> latest_;
};

class Splitter {
 public:
  Splitter(const ir::Function& function, const Structure& structure)
      : function_(function),
        structure_(structure),
        floating_(FindFloating(function)),
        homes_(function.size(), -1) {}

  SplitFunction Run() && {
    for (const Instruction* argument :
         std::span(function_.parameters()).first(structure_.argument_count)) {
      const int number = RegisterOf(argument->id);
      if (argument->attrs<ir::ParameterAttrs>().stable) script().stable_arguments.push_back(number);
    }
    AddRegion(structure_.top, /*loop_begin=*/-1);
    for (const Instruction* result : structure_.top.results) {
      script().results.push_back({RegisterOf(result->id), result->type});
    }
    for (const int index : structure_.open_results) script().results[index].type.shape[0] = -1;
    for (const Draft& draft : drafts_) split_.blocks.push_back(Build(draft));
    script().register_count = static_cast<int>(registers_.size());
    FindLastUses(script());
    return std::move(split_);
  }

 private:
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

  int AddCommand(Op op, const Values& inputs, const Values& outputs, int loop_begin) {
    Command command{.op = op, .repeats = loop_begin >= 0};
    for (const Instruction* input : inputs) command.inputs.push_back({Export(input)});
    for (const Instruction* output : outputs) command.outputs.push_back(RegisterOf(output->id));
    script().commands.push_back(std::move(command));
    return NextCommand() - 1;
  }

  void AddRegion(const Region& region, int loop_begin) {
    const Timetable timetable(function_, region, &region == &structure_.top);
    const size_t statements = region.statements.size();
    const int last_phase = statements == 0 ? 0 : timetable.phase(statements - 1);
    std::vector<Values> roots(std::max(last_phase, timetable.last_block()) + 1);
    for (const Instruction* instruction : timetable.own()) {
      const int block = timetable.BlockOf(instruction);
      if (block == kUnused || floating_[instruction->id]) continue;
      if (instruction->opcode != Opcode::kParameter) roots[block].push_back(instruction);
    }
    const auto add_floating = [&](const Values& values, int block) {
      for (const Instruction* value : values) {
        if (floating_[value->id]) roots[block].push_back(value);
      }
    };
    add_floating(region.results, timetable.last_block());
    for (size_t s = 0; s < statements; ++s)
      add_floating(region.statements[s].inputs, timetable.phase(s));

    size_t s = 0;
    for (int phase = 0; phase < std::ssize(roots); ++phase) {
      if (!roots[phase].empty()) AddBlock(roots[phase], loop_begin);
      for (; s < statements && timetable.phase(s) == phase; ++s) {
        AddStatement(region.statements[s], loop_begin);
      }
    }
    for (const Instruction* result : region.results) Export(result);
  }

  void AddBlock(Values pending, int loop_begin) {
    const int number = static_cast<int>(drafts_.size());
    Draft draft{.command = AddCommand(Op::kRun, {}, {}, loop_begin), .loop_begin = loop_begin};
    script().commands.back().block = number;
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

  void AddStatement(const Statement& statement, int loop_begin) {
    if (statement.op == Op::kJump) return AddLoop(statement, loop_begin);
    if (statement.op == Op::kSelect) return AddBranch(statement, loop_begin);
    AddCommand(statement.op, statement.inputs, statement.outputs, loop_begin);
    script().commands.back().list = statement.list;
  }

  void AddLoop(const Statement& loop, int outer_begin) {
    const Region& body = loop.regions[0];
    AddCommand(Op::kMove, loop.inputs, body.parameters, outer_begin);
    const int test = AddCommand(Op::kSelect, {body.parameters[0]}, {}, body.begin);
    AddRegion(body, body.begin);
    AddCommand(Op::kMove, body.results, body.parameters, body.begin);
    AddCommand(Op::kJump, {}, {}, body.begin);
    script().commands.back().targets = {test};
    script().commands[test].targets = {NextCommand(), test + 1};
    AddCommand(Op::kMove, body.parameters, loop.outputs, outer_begin);
  }

  void AddBranch(const Statement& branch, int loop_begin) {
    const int test = AddCommand(Op::kSelect, branch.inputs, {}, loop_begin);
    script().commands[test].selects_by_bool = branch.inputs[0]->type.dtype == DType::kBool;
    std::vector<int> jumps;
    jumps.reserve(branch.regions.size());
    for (const Region& region : branch.regions) {
      script().commands[test].targets.push_back(NextCommand());
      AddRegion(region, loop_begin);
      AddCommand(Op::kMove, region.results, branch.outputs, loop_begin);
      jumps.push_back(AddCommand(Op::kJump, {}, {}, loop_begin));
    }
    for (const int jump : jumps) script().commands[jump].targets = {NextCommand()};
  }

  SplitFunction::Block Build(const Draft& draft) {
    SplitFunction::Block block;
    Command& command = script().commands[draft.command];
    absl::flat_hash_map<int, ir::Value> copies;
    for (const int id : draft.inputs) {
      const Instruction& input = function_.at(id);
      const bool is_stable = id < draft.loop_begin || (input.opcode == Opcode::kParameter &&
                                                       input.attrs<ir::ParameterAttrs>().stable);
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

  std::vector<CompileOptions::Update> FindUpdates(const Draft& draft) const {
    const auto position = [](const std::set<int>& ids, int id) {
      return static_cast<int>(std::distance(ids.begin(), ids.find(id)));
    };
    std::vector<CompileOptions::Update> updates;
    std::set<int> taken;
    for (const auto& [next, old] : structure_.successions) {
      if (draft.outputs.contains(next->id) && draft.inputs.contains(old->id) &&
          old->id >= draft.loop_begin && next->type == old->type && taken.insert(old->id).second) {
        updates.push_back({position(draft.outputs, next->id), position(draft.inputs, old->id)});
      }
    }
    return updates;
  }

  const ir::Function& function_;
  const Structure& structure_;
  const std::vector<bool> floating_;
  std::vector<int> homes_;  // By id: the block that computes it, if there is just one.
  absl::flat_hash_map<int, int> registers_;  // By id.
  std::vector<Draft> drafts_;
  SplitFunction split_;
};

}  // namespace

SplitFunction Split(const ir::Function& function, const Structure& structure) {
  return Splitter(function, structure).Run();
}

}  // namespace frit
