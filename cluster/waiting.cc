#include "cluster/waiting.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/match.h"
#include "cluster/analysis/input_uses.h"
#include "runtime/functions/function_library.h"

namespace frit {
namespace {

// It runs code that the graph does not show, which may wait for anything, a variable included.
bool RunsOtherCode(const Node& node) {
  if (node.def != nullptr && (node.def->is_users || !node.def->is_stateful))
    return node.def->is_users;
  std::vector<FunctionRef> functions;
  AddFunctionsOf(node.attrs, functions);
  return !functions.empty() || absl::StrContains(node.op, "PyFunc");
}

bool MayWait(const Node& node, const ClusterOptions& options) {
  if (node.def != nullptr) return node.def->may_block || RunsOtherCode(node);
  if (ControlOpOf(node) != ControlOp::kNone) return false;
  return RunsOtherCode(node) || !options.never_waits || !options.never_waits(node.op);
}

// By frame, whether a loop's test depends on a variable that it reads anew in each turn.
std::vector<bool> FindPollingLoops(const GraphFacts& facts) {
  std::vector<bool> polls(facts.frames.frames.size());
  for (const Node* test : facts.order) {
    if (ControlOpOf(*test) != ControlOp::kLoopCond) continue;
    const int frame = facts.frames.runs_in[test->id];
    absl::flat_hash_set<const Node*> seen;
    for (std::vector<const Node*> pending = {test}; !pending.empty() && !polls[frame];) {
      const Node& node = *pending.back();
      pending.pop_back();
      if (facts.frames.outputs_to[node.id] == frame && ControlOpOf(node) == ControlOp::kEnter)
        continue;
      for (int i = 0; i < std::ssize(node.inputs); ++i) {
        if (facts.references.IsReference(node.inputs[i]) ||
            (node.def != nullptr && IsVariableInput(node, i))) {
          polls[frame] = true;
        }
        if (seen.insert(node.inputs[i].node).second) pending.push_back(node.inputs[i].node);
      }
    }
  }
  return polls;
}

// By node id.
struct Roles {
  std::vector<bool> waits;
  std::vector<bool> releases;  // Its running may be what another waits for.
};

Roles FindRoles(const Graph& graph, const GraphFacts& facts, const Refusals& refusals,
                const ClusterOptions& options) {
  Roles roles{std::vector<bool>(graph.size()), std::vector<bool>(graph.size())};
  const Frames& frames = facts.frames;
  std::vector<bool> loop_waits = FindPollingLoops(facts);
  bool watches_variables = std::ranges::count(loop_waits, true) > 0;
  for (const Node* node : facts.order) {
    if (refusals[node->id].empty() || !MayWait(*node, options)) continue;
    roles.waits[node->id] = roles.releases[node->id] = true;
    loop_waits[frames.runs_in[node->id]] = true;
    watches_variables |= RunsOtherCode(*node);
  }
  for (size_t frame = loop_waits.size() - 1; frame > 0; --frame) {
    if (loop_waits[frame]) loop_waits[frames.frames[frame].parent] = true;
  }

  for (const std::string& name : options.late_feeds) roles.waits[graph.FindNode(name)->id] = true;
  for (const Node* node : facts.order) {
    const int id = node->id;
    // By way of the back edges, all that enters a loop may reach any node in it, and then any Exit.
    const ControlOp op = ControlOpOf(*node);
    if (op == ControlOp::kExit && loop_waits[frames.runs_in[id]]) roles.waits[id] = true;
    if ((op == ControlOp::kEnter && loop_waits[frames.outputs_to[id]]) ||
        (facts.fetched[id] && !options.late_feeds.empty()) ||
        (watches_variables && WritesVariable(*node))) {
      roles.releases[id] = true;
    }
  }
  return roles;
}

}  // namespace

// A set of waiting nodes is the conjunction of a symbol for each.
std::vector<Predicate> AllowedWaits(const Graph& graph, const GraphFacts& facts,
                                    const Refusals& refusals, const ClusterOptions& options) {
  constexpr Predicate kAnything = Predicates::kFalse;
  const Roles roles = FindRoles(graph, facts, refusals, options);
  std::vector<Predicate> allowed(graph.size(), kAnything);
  if (std::ranges::count(roles.waits, true) == 0) return allowed;

  Predicates sets;
  std::vector<Predicate> awaited(graph.size(), Predicates::kTrue);  // By the time that it is done.
  std::map<int, Predicate> symbol_of_loop;
  for (const Node* node : facts.order) {
    Predicate& set = awaited[node->id];
    ForEachSource(*node, [&](const Node& source) { set = sets.And(set, awaited[source.id]); });
    if (roles.releases[node->id]) allowed[node->id] = set;
    if (!roles.waits[node->id]) continue;
    Predicate symbol = sets.NewSymbol();
    if (ControlOpOf(*node) == ControlOp::kExit) {
      symbol = symbol_of_loop.try_emplace(facts.frames.runs_in[node->id], symbol).first->second;
    }
    set = sets.And(set, symbol);
  }

  // A node may wait for what all that it leads to already do.
  std::map<Predicate, int> members;
  for (const Node* node : std::views::reverse(facts.order)) {
    ForEachSource(*node, [&](const Node& source) {
      if (!IsNextIteration(source))
        allowed[source.id] = sets.Or(allowed[source.id], allowed[node->id]);
    });
    if (refusals[node->id].empty() && allowed[node->id] != kAnything) ++members[allowed[node->id]];
  }

  // The rest join the largest kind that already waits for all that they do.
  Predicate awaited_by_rest = Predicates::kTrue;
  for (const Node* node : facts.order) {
    if (allowed[node->id] != kAnything) continue;
    ForEachSource(*node, [&](const Node& source) {
      const bool may_be_held_up = !roles.releases[source.id] && allowed[source.id] != kAnything;
      awaited_by_rest = sets.And(awaited_by_rest, awaited[source.id]);
      if (may_be_held_up) awaited_by_rest = sets.And(awaited_by_rest, allowed[source.id]);
    });
  }
  std::erase_if(members, [&](const auto& kind) {
    return sets.And(kind.first, awaited_by_rest) != kind.first;
  });
  if (!members.empty()) {
    const auto size = [](const auto& kind) { return kind.second; };
    std::ranges::replace(allowed, kAnything, std::ranges::max_element(members, {}, size)->first);
  }
  return allowed;
}

}  // namespace frit
