#include "jit/embed/variable_facts.h"

#include <algorithm>
#include <cstdint>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/match.h"
#include "runtime/exec/control_flow.h"
#include "runtime/ops/op_def.h"

namespace frit {
namespace {

// Where a handle comes from, before the identities, branches and loops that pass it on.
Output SourceOf(Output handle) {
  while (!handle.node->inputs.empty()) {
    const Node& node = *handle.node;
    const ControlOp control = ControlOpOf(node);
    if (node.op == "IdentityN" && handle.index < std::ssize(node.inputs)) {
      handle = node.inputs[handle.index];
    } else if (control == ControlOp::kMerge) {
      const bool is_loop = node.inputs.size() == 2 && IsNextIteration(*node.inputs[1].node);
      if (!is_loop || IsNextIteration(*node.inputs[0].node)) break;
      handle = node.inputs[0];
    } else if (node.op == "Identity" || control != ControlOp::kNone) {
      handle = node.inputs[0];
    } else {
      break;
    }
  }
  return handle;
}

std::string OriginOf(Output handle) { return SourceOf(handle).ToString(); }

void NameVariable(const Node& source, VariableFacts& facts) {
  const auto* container = source.FindAttr<std::string>("container");
  const auto* name = source.FindAttr<std::string>("shared_name");
  if (container != nullptr) facts.container = *container;
  facts.name = name != nullptr && !name->empty() ? *name : source.name;
}

bool IsGather(const Node& node) { return absl::StartsWith(node.op, "ResourceGather"); }

bool IsScatter(const Node& node) {
  return absl::StartsWith(node.op, "ResourceScatter") || node.op == "ResourceStridedSliceAssign";
}

// These never need all of a variable, or are not compiled for repeated indices.
bool AlwaysStaysOutside(const Node& node) {
  return node.op == "VariableShape" || node.op == "VarIsInitializedOp" ||
         absl::StartsWith(node.op, "ResourceSparse");
}

// Random generators keep their state in 64-bit integers, whatever they draw.
DType TypeOfVariable(const Node& user) {
  if (absl::StartsWith(user.op, "Rng") || absl::StartsWith(user.op, "Stateful"))
    return DType::kInt64;
  const DType* type = user.FindAttr<DType>("dtype");
  if (type == nullptr) type = user.FindAttr<DType>("T");
  return type == nullptr ? DType::kInvalid : *type;
}

struct Use {
  const Node* node;
  InputUse kind;
  std::string origin;
  Output handle;
  DType dtype;
};

std::vector<Use> FindUses(std::span<Node* const> order, const XlaCalls& xla_calls) {
  std::vector<Use> uses;
  for (const Node* node : order) {
    const auto add = [&](int input, InputUse kind, DType dtype) {
      uses.push_back({node, kind, OriginOf(node->inputs[input]), node->inputs[input], dtype});
    };
    if (const auto call = xla_calls.find(node->name); call != xla_calls.end()) {
      const auto& passed = node->attr<std::vector<DType>>("Tin");
      for (int i = 0; i < std::ssize(passed); ++i) {
        if (passed[i] == DType::kResource) add(i, InputUse::kReadsVariable, call->second[i]);
      }
    }
    for (int i = 0; node->def != nullptr && i < std::ssize(node->inputs); ++i) {
      const InputUse kind = node->def->InputArg(*node, i).use;
      if (kind >= InputUse::kReadsVariable) add(i, kind, TypeOfVariable(*node));
    }
  }
  return uses;
}

// The variables that every run of the graph reads or writes in full. Passing one of those whole, or
// copying it in a fallback, adds no cost of a new order; nor does it then enter sparse mode.
absl::flat_hash_set<std::string> FindDenseVariables(std::span<Node* const> order,
                                                    std::span<const Use> uses) {
  std::vector<bool> is_consumed(order.size());
  for (const Node* node : order) {
    for (const Output& input : node->inputs) is_consumed[input.node->id] = true;
  }
  absl::flat_hash_set<std::string> dense;
  for (const Use& use : uses) {
    const Node& node = *use.node;
    if (IsGather(node) || IsScatter(node) || AlwaysStaysOutside(node)) continue;
    if (use.kind == InputUse::kReadsVariable && !is_consumed[node.id]) continue;
    Output handle = use.handle;
    while (handle.node->op == "Identity" && !handle.node->inputs.empty()) {
      handle = handle.node->inputs[0];
    }
    if (ControlOpOf(*handle.node) != ControlOp::kSwitch) dense.insert(use.origin);
  }
  return dense;
}

// By node id. By way of the back edge, anything in or after a loop may follow the loop's writes.
std::vector<bool> FindNodesAfterWrites(std::span<Node* const> order, std::span<const Use> uses) {
  std::vector<bool> writes(order.size());
  for (const Use& use : uses) writes[use.node->id] = use.kind != InputUse::kReadsVariable;
  std::vector<bool> follows(order.size());
  for (const Node* node : order) {
    ForEachSource(*node, [&](const Node& source) {
      if (writes[source.id] || follows[source.id] || IsNextIteration(source) ||
          ControlOpOf(source) == ControlOp::kEnter) {
        follows[node->id] = true;
      }
    });
  }
  return follows;
}

// By node id, the assignments that cannot create or reshape their variables: they check the shape,
// and wait for a node that has needed the old value. Takes 64 variables in each sweep.
std::vector<bool> FindOverwrites(std::span<Node* const> order, std::span<const Use> uses) {
  absl::flat_hash_map<absl::string_view, size_t> assigned;
  for (const Use& use : uses) {
    if (use.kind == InputUse::kWritesVariable) assigned.try_emplace(use.origin, assigned.size());
  }
  std::vector<bool> overwrites(order.size());
  for (size_t first = 0; first < assigned.size(); first += 64) {
    const auto bit_of = [&](const Use& use) -> uint64_t {
      const auto found = assigned.find(use.origin);
      const bool is_swept = found != assigned.end() && found->second - first < 64;
      return is_swept ? uint64_t{1} << (found->second - first) : 0;
    };
    std::vector<uint64_t> exists(order.size());
    for (const Use& use : uses) {
      if (use.kind != InputUse::kWritesVariable && use.node->op != "VarIsInitializedOp") {
        exists[use.node->id] |= bit_of(use);
      }
    }
    for (const Node* node : order) {
      const bool is_merge = ControlOpOf(*node) == ControlOp::kMerge;
      uint64_t inherited = is_merge ? ~uint64_t{0} : 0;
      ForEachSource(*node, [&](const Node& source) {
        if (IsNextIteration(source)) return;
        inherited = is_merge ? inherited & exists[source.id] : inherited | exists[source.id];
      });
      exists[node->id] |= inherited;
    }
    for (const Use& use : uses) {
      const bool* checks_shape = use.node->FindAttr<bool>("validate_shape");
      if (checks_shape != nullptr && *checks_shape && (exists[use.node->id] & bit_of(use)) != 0) {
        overwrites[use.node->id] = true;
      }
    }
  }
  return overwrites;
}

}  // namespace

VariableSurvey::VariableSurvey(std::span<Node* const> order, const XlaCalls& xla_calls,
                               bool values_only) {
  const std::vector<Use> uses = FindUses(order, xla_calls);
  const std::vector<bool> follows = FindNodesAfterWrites(order, uses);
  const std::vector<bool> overwrites = FindOverwrites(order, uses);
  const absl::flat_hash_set<std::string> dense = FindDenseVariables(order, uses);
  // One call locks all of a launch's variables, for gathering or for writing but not for both.
  const bool can_gather = !values_only && std::ranges::all_of(uses, [](const Use& use) {
    return use.kind == InputUse::kReadsVariable;
  });

  for (const Use& use : uses) {
    const Node& node = *use.node;
    VariableFacts& facts = facts_[use.origin];
    const bool writes = use.kind != InputUse::kReadsVariable;
    const DType dtype = use.dtype;
    facts.is_written |= writes;
    facts.has_sparse_use |= IsGather(node) || IsScatter(node) || AlwaysStaysOutside(node);
    has_writes_ |= writes;
    const bool is_sparse = !dense.contains(use.origin) && (IsGather(node) || IsScatter(node));
    const char* const obstacle = [&]() -> const char* {
      if (AlwaysStaysOutside(node) || (is_sparse && !can_gather))
        return "it needs only part of a variable, and a launch would take all";
      if (writes && values_only) return "this TensorFlow does not let a plugin lock variables";
      if (use.kind == InputUse::kWritesVariable && !overwrites[node.id])
        return "it might create its variable, or change its shape";
      const bool fits = IsPlain(dtype) && !IsQuantized(dtype) &&
                        (facts.dtype == DType::kInvalid || facts.dtype == dtype);
      return fits ? nullptr : "its variable does not hold numbers of one type";
    }();
    if (obstacle != nullptr) {
      refused_.emplace_back(node.name, obstacle);
      continue;
    }
    if (facts.user.empty()) {
      facts.dtype = dtype;
      facts.user = node.name;
      facts.user_op = node.op;
      facts.is_read_first = node.op == "ReadVariableOp" && !follows[node.id];
      NameVariable(*SourceOf(use.handle).node, facts);
    }
    if (facts.read.empty() && node.op == "ReadVariableOp") facts.read = node.name;
    facts.is_gathered |= is_sparse;
    facts.follows_a_write |= follows[node.id];
  }

  // A loop or branch may pass on a handle that is no variable's, or that nothing uses. A launch
  // could not take that.
  for (const Node* node : order) {
    const DType* type = node->FindAttr<DType>("T");
    if (ControlOpOf(*node) == ControlOp::kNone || type == nullptr || *type != DType::kResource ||
        node->inputs.empty()) {
      continue;
    }
    const Output handle = node->inputs[0];
    if (Find(handle) == nullptr && SourceOf(handle).node->op != "TensorArrayV3")
      refused_.emplace_back(node->name, "it passes on a handle that no launch can take");
  }
}

const VariableFacts* VariableSurvey::Find(Output handle) const {
  const auto found = facts_.find(OriginOf(handle));
  return found == facts_.end() || found->second.user.empty() ? nullptr : &found->second;
}

}  // namespace frit
