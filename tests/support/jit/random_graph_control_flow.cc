#include <functional>
#include <span>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "tests/support/jit/random_graph_log.h"
#include "tests/support/jit/random_graph_steps.h"

namespace frit::random_graphs {
namespace {

using Names = std::vector<std::string>;

// Writes a region's nodes, given its arguments, and returns its results.
using Body = std::function<Tensors(Scope& inner, const Tensors& arguments)>;

Names Joined(Names first, const Names& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Names NamesOf(const Tensors& tensors) {
  Names names;
  for (const Typed& tensor : tensors) names.push_back(tensor.name);
  return names;
}

std::string TypeList(const Tensors& tensors) {
  const auto append = [](std::string* out, const Typed& tensor) { *out += tensor.dtype; };
  return "[" + absl::StrJoin(tensors, ", ", append) + "]";
}

// What a region takes from the scope around it: some matrices, and the variables or none. Its
// result is like the first matrix.
class Captures {
 public:
  explicit Captures(Scope& outer) : outer_(outer), matrices_{Wrapped(outer, AnyValue(outer))} {
    matrices_[0].bound = kSmall;
    for (int64_t more = outer.random().Between(0, 2); more > 0; --more)
      matrices_.push_back(AnyValue(outer));
    if (outer.random().OneIn(2)) handles_ = outer.handles;
  }

  const Matrix& model() const { return matrices_[0]; }
  bool has_effects() const { return !handles_.empty(); }

  Tensors List() const {
    Tensors tensors;
    for (const Matrix& matrix : matrices_) tensors.push_back({matrix.name, matrix.dtype});
    for (const std::string& handle : handles_) tensors.push_back({handle, "resource"});
    return tensors;
  }

  // Writes random steps on `arguments`, which begin as List() does, and returns the result.
  Typed Compute(Scope& inner, const Tensors& arguments) const {
    inner.values = matrices_;
    for (size_t i = 0; i < matrices_.size(); ++i) inner.values[i].name = arguments[i].name;
    for (size_t i = 0; i < handles_.size(); ++i)
      inner.handles.push_back(arguments[matrices_.size() + i].name);
    AddSteps(inner, inner.random().Between(0, 5));
    const Matrix result = Like(inner, inner.values[0], inner.values.back());
    return {inner.Op("Identity", Joined({result.name}, inner.Effects()), "T: " + result.dtype),
            result.dtype};
  }

  // `inputs` for the node that starts the region.
  Names AfterEffects(const Names& inputs) const {
    return has_effects() ? Joined(inputs, outer_.Effects()) : inputs;
  }

  // The region's result, given the node that ends it.
  Matrix Finish(const std::string& node) const {
    if (has_effects()) outer_.FollowEffectsWith(node);
    Matrix result = model();
    result.name = outer_.Output(node, "output");
    return result;
  }

 private:
  Scope& outer_;
  std::vector<Matrix> matrices_;
  Names handles_;
};

std::string DefineFunction(Scope& outer, Tensors parameters, const Body& body) {
  GraphDraft& draft = outer.draft();
  std::string text;
  Scope inner(draft, text, outer.depth() + 1);
  Names declared;
  for (Typed& parameter : parameters) {
    parameter.name = draft.NewName("a");
    declared.push_back(parameter.name + ": " + parameter.dtype);
  }
  Names results;
  for (const Typed& result : body(inner, parameters)) {
    results.push_back(absl::StrCat(draft.NewName("r"), ": ", result.dtype, " = ", result.name));
  }
  const std::string name = draft.NewName("f");
  absl::StrAppend(&draft.functions, "func ", name, "(", absl::StrJoin(declared, ", "), ") -> (",
                  absl::StrJoin(Joined(results, inner.Effects()), ", "), ") {\n", text, "}\n");
  return "@" + name;
}

Matrix FunctionalBranch(Scope& scope, const Captures& captures) {
  const Tensors arguments = captures.List();
  const auto branch = [&] {
    return DefineFunction(scope, arguments, [&](Scope& inner, const Tensors& parameters) {
      return Tensors{captures.Compute(inner, parameters)};
    });
  };
  std::string op = captures.has_effects() ? "StatefulPartitionedCall" : "PartitionedCall";
  std::string attrs =
      absl::StrCat("Tin: ", TypeList(arguments), ", Tout: [", captures.model().dtype, "], ");
  Names selector;
  const std::string first = branch();
  if (const int64_t kind = scope.random().Between(0, 3); kind == 0) {
    attrs += "f: " + first;
  } else if (kind == 1) {
    op = "Case";
    attrs += "branches: [" + absl::StrJoin(Names{first, branch(), branch()}, ", ") + "]";
    selector = {Choice(scope, 4)};
  } else {
    op = captures.has_effects() ? "If" : "StatelessIf";
    absl::StrAppend(&attrs, "Tcond: bool, then_branch: ", first, ", else_branch: ", branch());
    selector = {Predicate(scope)};
  }
  return captures.Finish(
      scope.Node(op, captures.AfterEffects(Joined(selector, NamesOf(arguments))), attrs));
}

Matrix SwitchedBranch(Scope& scope, const Captures& captures) {
  std::string predicate = Predicate(scope);
  if (captures.has_effects())
    predicate = scope.Op("Identity", captures.AfterEffects({predicate}), "T: bool");
  Tensors switches = captures.List();
  for (Typed& tensor : switches)
    tensor.name = scope.Node("Switch", {tensor.name, predicate}, "T: " + tensor.dtype);
  Names results;
  for (const char* port : {":0", ":1"}) {
    Scope inner(scope.draft(), scope.text(), scope.depth() + 1);
    Tensors arguments = switches;
    for (Typed& argument : arguments) argument.name += port;
    inner.pivot = inner.Node("Identity", {arguments[0].name}, "T: " + arguments[0].dtype);
    results.push_back(captures.Compute(inner, arguments).name);
  }
  return captures.Finish(scope.Node("Merge", results, "N: 2, T: " + captures.model().dtype));
}

// A loop's state is the captures, of which the first changes, then its log, a counter and its
// limit.
class Loop {
 public:
  Loop(Scope& scope, const Captures& captures)
      : scope_(scope),
        captures_(captures),
        dtype_(captures.model().dtype),
        stops_early_(scope.random().OneIn(3)),
        carries_invariants_(scope.random().OneIn(2)),
        limit_(scope.random().OneIn(3) ? scope.Integer(2) : Choice(scope, 4)),
        log_(scope, captures.model(), limit_),
        state_(captures.List()),
        first_of_log_(static_cast<int>(state_.size())) {
    state_.insert(state_.end(), log_.initial().begin(), log_.initial().end());
    state_.push_back({scope.Integer(0), "i32"});
    state_.push_back({limit_, "i32"});
  }

  Matrix Functional() const {
    const std::string condition =
        DefineFunction(scope_, state_, [&](Scope& inner, const Tensors& state) {
          return Tensors{{Continues(inner, state), "bool"}};
        });
    const std::string body = DefineFunction(
        scope_, state_, [&](Scope& inner, const Tensors& state) { return Turn(inner, state); });
    const std::string loop =
        scope_.Node(captures_.has_effects() ? "While" : "StatelessWhile",
                    captures_.AfterEffects(NamesOf(state_)),
                    absl::StrCat("T: ", TypeList(state_), ", cond: ", condition, ", body: ", body));
    Tensors outputs = state_;
    for (int i = 0; i < std::ssize(outputs); ++i)
      outputs[i].name = scope_.Output(loop, "output", i);
    return WithLog(captures_.Finish(loop), outputs);
  }

  Matrix Switched() const {
    const std::string frame = scope_.draft().NewName("frame");
    const auto next_name = [&](int i) { return absl::StrCat(frame, "_next", i); };
    Tensors state = state_;
    for (int i = 0; i < std::ssize(state); ++i) {
      const std::string type = "T: " + state[i].dtype;
      state[i].name = scope_.Node(
          "Enter", i == counter() ? captures_.AfterEffects({state[i].name}) : Names{state[i].name},
          absl::StrCat(type, ", frame_name: '", frame,
                       "', is_constant: ", Changes(i) ? "false" : "true"));
      if (Changes(i))
        state[i].name = scope_.Node("Merge", {state[i].name, next_name(i)}, type + ", N: 2");
    }
    Scope inner(scope_.draft(), scope_.text(), scope_.depth() + 1);
    const std::string continues = inner.Node("LoopCond", {Continues(inner, state)});
    Tensors exits = state_;
    for (int i = 0; i < std::ssize(state); ++i) {
      if (!Changes(i)) continue;
      const std::string fork =
          inner.Node("Switch", {state[i].name, continues}, "T: " + state[i].dtype);
      exits[i].name = inner.Node("Exit", {fork}, "T: " + state[i].dtype);
      state[i].name = fork + ":1";
    }
    inner.pivot = inner.Node("Identity", {state[counter()].name}, "T: i32");
    for (Typed& tensor : state)
      tensor.name = inner.Op("Identity", {tensor.name, "^" + inner.pivot}, "T: " + tensor.dtype);
    const Tensors next = Turn(inner, state);
    for (int i = 0; i < std::ssize(state); ++i) {
      if (!Changes(i)) continue;
      absl::StrAppend(&scope_.text(), "  ", next_name(i), " = NextIteration(", next[i].name,
                      ") {T: ", next[i].dtype, "}\n");
    }
    const std::string last =
        scope_.Node("Identity", {exits[0].name, "^" + exits[counter()].name}, "T: " + dtype_);
    return WithLog(captures_.Finish(last), exits);
  }

 private:
  int counter() const { return static_cast<int>(state_.size()) - 2; }
  // TensorFlow 2 gives every value but a handle a Merge, and TensorFlow 1 only those that change.
  bool Changes(int i) const {
    return state_[i].dtype != "resource" &&
           (carries_invariants_ || i == 0 || (i >= first_of_log_ && i <= counter()));
  }
  std::span<Typed> LogIn(Tensors& state) const {
    return std::span(state).subspan(first_of_log_, log_.initial().size());
  }

  std::string Continues(Scope& inner, const Tensors& state) const {
    std::string more = inner.Op("Less", {state[counter()].name, state.back().name}, "T: i32");
    if (!stops_early_) return more;
    Scope head(inner.draft(), inner.text(), inner.depth());
    head.values = {captures_.model()};
    head.values[0].name = state[0].name;
    if (!inner.in_function()) head.pivot = state[counter()].name;
    const std::string choice = Choice(head, 5);
    return head.Op("LogicalAnd", {more, head.Op("NotEqual", {choice, head.Integer(0)}, "T: i32")},
                   "");
  }

  Tensors Turn(Scope& inner, Tensors state) const {
    state[0] = captures_.Compute(inner, state);
    std::string& turn = state[counter()].name;
    state[0].name = log_.Record(inner, LogIn(state), turn, state[0].name);
    // The next turn waits for this one's effects.
    turn = inner.Op("AddV2", Joined({turn, inner.Integer(1)}, inner.Effects()), "T: i32");
    return state;
  }

  Matrix WithLog(const Matrix& result, Tensors outputs) const {
    if (log_.initial().empty()) return result;
    scope_.values.push_back(result);
    return log_.Sum(LogIn(outputs));
  }

  Scope& scope_;
  const Captures& captures_;
  const std::string dtype_;
  const bool stops_early_;
  const bool carries_invariants_;
  const std::string limit_;
  const TurnLog log_;
  Tensors state_;
  const int first_of_log_;
};

}  // namespace

Matrix ControlFlow(Scope& scope) {
  const Captures captures(scope);
  // TensorFlow never puts Switch and Merge in a function.
  const bool switched = !scope.in_function() && scope.random().OneIn(2);
  if (scope.random().OneIn(2))
    return switched ? SwitchedBranch(scope, captures) : FunctionalBranch(scope, captures);
  const Loop loop(scope, captures);
  return switched ? loop.Switched() : loop.Functional();
}

}  // namespace frit::random_graphs
