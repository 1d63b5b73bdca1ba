// Clustering must change no result, whatever mix of branches, loops, variables and host ops.

#include <random>

#include "absl/strings/substitute.h"
#include "tests/support/cluster/cluster_runner.h"
#include "tests/support/status_matchers.h"

namespace frit {
namespace {

// Writes a graph of int32 scalars, in which a chain of control edges orders all uses of `v`.
class RandomGraph {
 public:
  explicit RandomGraph(int seed) : random_(seed) {
    Scope scope{.values = {"x", "y"}, .variable = "v", .pivot = "x", .last_effect = "init"};
    Block(scope, 14, 2);
    Add("_Retval($0)", Add("ReadVariableOp(v, ^$0) {dtype: i32}", scope.last_effect));
    for (int i = 0; i < 4; ++i) Add("_Retval($0)", Pick(scope));
  }
  const std::string& text() const { return text_; }

 private:
  struct Scope {
    std::vector<std::string> values;
    std::string variable;
    std::string pivot;  // Live whenever the scope runs.
    std::string last_effect;
  };

  template <typename... Parts>
  std::string Add(absl::string_view format, const Parts&... parts) {
    std::string name = NewName();
    absl::StrAppend(&text_, name, " = ", absl::Substitute(format, parts...), "\n");
    return name;
  }
  std::string NewName() { return absl::StrCat("n", names_++); }
  int Below(int limit) { return static_cast<int>(random_() % limit); }
  std::string Pick(const Scope& scope) { return scope.values[Below(std::ssize(scope.values))]; }
  std::string Constant(const Scope& scope, int value) {
    return Add("Const(^$0) {value: i32[]($1)}", scope.pivot, value);
  }

  // Gives a value that follows all the block's effects.
  std::string Block(Scope& scope, int length, int depth) {
    for (int i = 0; i < length; ++i) scope.values.push_back(Statement(scope, depth));
    return Add("Identity($0, ^$1)", scope.values.back(), scope.last_effect);
  }

  std::string Statement(Scope& scope, int depth) {
    std::string a = Pick(scope);
    const std::string b = Pick(scope);
    switch (Below(depth > 0 ? 10 : 8)) {
      case 0: return Constant(scope, Below(9));
      case 1: return Add("Host($0)", a);
      case 2: return Add("Identity($0)", a);
      case 3:
        return scope.last_effect =
                   Add("ReadVariableOp($0, ^$1) {dtype: i32}", scope.variable, scope.last_effect);
      case 4:
        scope.last_effect =
            Add("AssignAddVariableOp($0, $1, ^$2)", scope.variable, a, scope.last_effect);
        return a;
      case 5:
        scope.variable = Add("Identity($0, ^$1)", scope.variable, scope.last_effect);
        return Add("Mul($0, $1)", a, b);
      case 8: return scope.last_effect = Conditional(scope, Add("Less($0, $1)", a, b), depth - 1);
      case 9: return scope.last_effect = Loop(scope, depth - 1);
      default: return Add("Sub($0, $1)", a, b);
    }
  }

  std::string Conditional(const Scope& outer, const std::string& predicate, int depth) {
    const std::string first = Add("Switch($0, $1, ^$2)", Pick(outer), predicate, outer.last_effect);
    const std::string second = Add("Switch($0, $1)", Pick(outer), predicate);
    const std::string variable = Add("Switch($0, $1)", outer.variable, predicate);
    std::vector<std::string> results;
    for (const char* side : {":0", ":1"}) {
      const std::string pivot = Add("Identity($0)", first + side);
      Scope scope{{pivot, Add("Identity($0)", second + side)}, variable + side, pivot, pivot};
      results.push_back(Block(scope, 3, depth));
    }
    return Add("Merge($0, $1)", results[0], results[1]);
  }

  std::string Loop(const Scope& outer, int depth) {
    const std::string frame = NewName();
    const auto enter = [&](const std::string& value, bool invariant) {
      return Add("Enter($0, ^$1) {frame_name: '$2', is_constant: $3}", value, outer.last_effect,
                 frame, invariant);
    };
    const std::string count =
        Add("Merge($0, $1_count) {T: i32}", enter(Constant(outer, 0), false), frame);
    const std::string value = Add("Merge($0, $1_value) {T: i32}", enter(Pick(outer), false), frame);
    const std::string test =
        Add("LoopCond($0)", Add("Less($0, $1)", count, enter(Constant(outer, Below(4)), true)));
    const std::string turn = Add("Identity($0:1)", Add("Switch($0, $1)", count, test));
    const std::string routed = Add("Switch($0, $1)", value, test);
    const std::string pivot = Add("Identity($0:1)", routed);
    const std::string invariant = Add("Identity($0, ^$1)", enter(Pick(outer), true), pivot);
    Scope scope{{pivot, turn, invariant}, enter(outer.variable, true), pivot, pivot};
    const std::string result = Block(scope, 4, depth);
    const std::string next = Add("AddV2($0, $1)", turn, Constant(scope, 1));
    absl::StrAppend(&text_, frame, "_count = NextIteration(", next, ")\n", frame,
                    "_value = NextIteration(", result, ")\n");
    return Add("Exit($0)", routed);
  }

  std::mt19937 random_;
  int names_ = 0;
  std::string text_ = R"(
    x = _Arg() {T: i32}
    y = _Arg() {T: i32}
    v = VarHandleOp() {dtype: i32}
    init = AssignVariableOp(v, x)
  )";
};

TEST(RandomGraphTest, ClusteringChangesNoResult) {
  ClusterRunner runner;
  for (int seed = 0; seed < 60; ++seed) {
    const RandomGraph random(seed);
    SCOPED_TRACE(random.text());
    runner.options.max_cluster_size = seed % 4 == 0 ? 3 : 1000;
    ASSERT_OK(runner.Rewrite(random.text()));
    ASSERT_OK_AND_ASSIGN(const auto original, runner.Build(random.text()));
    ASSERT_OK_AND_ASSIGN(const auto clustered,
                         Executor::Create(std::move(runner.graph), runner.environment()));
    for (const char* x : {"i32[](-3)", "i32[](5)"}) {
      ASSERT_OK_AND_ASSIGN(const auto expected, runner.Run(*original, {x, "i32[](2)"}));
      ASSERT_OK_AND_ASSIGN(const auto actual, runner.Run(*clustered, {x, "i32[](2)"}));
      for (size_t i = 0; i < expected.size(); ++i) {
        ASSERT_EQ(actual[i].IntegerAt(0), expected[i].IntegerAt(0)) << "result " << i;
      }
    }
  }
}

}  // namespace
}  // namespace frit
