#include "codegen/plan/last_uses.h"

#include <algorithm>
#include <iterator>
#include <ranges>
#include <set>
#include <utility>
#include <vector>

namespace frit {
namespace {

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

}  // namespace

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

}  // namespace frit
