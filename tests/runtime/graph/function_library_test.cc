#include "runtime/functions/function_library.h"

#include "runtime/ops/op_registry.h"
#include "tests/support/runtime/graph_text.h"
#include "tests/support/status_matchers.h"

namespace frit {
namespace {

using testing::Contains;

absl::StatusOr<FunctionBody> Instantiate(const std::string& text, const AttrMap& attrs = {}) {
  OpRegistry registry;
  registry.Add("Lists() -> (a: N * f32, b: types, c: f32) {N: int = 2, types: list(type)}");
  registry.Add("One(x: f32) -> (y: f32)");
  return InstantiateFunction({"f", std::make_shared<AttrMap>(attrs)}, GraphFromText(text).library,
                             registry);
}

TEST(InstantiateTest, NamedOutputsBecomePositions) {
  ASSERT_OK_AND_ASSIGN(const FunctionBody body, Instantiate(R"(
      func f(x: f32) -> (y: f32 = n:c:0, ^use) {
        use = Op(n:a:1, n:b:2, n:b, o:anything:0, x, ^x)
        n = Lists() {types: [f32, f32, f32]}
        o = One(x:0)
      })"));
  EXPECT_THAT(NodeLines(body.graph), Contains("use = Op(n:1, n:4, n:2, n:3, n:4, o, x, ^x)"));
  EXPECT_EQ(body.results[0]->inputs[0].ToString(), "n:5");
  EXPECT_EQ(body.control_returns[0]->name, "use");
  EXPECT_FALSE(body.guessed_outputs);
}

TEST(InstantiateTest, BindsPlaceholders) {
  const std::string text = "func f(x: T) -> (y: T = n:z:0) { n = Op(x) {U: $T} }";
  ASSERT_OK_AND_ASSIGN(const FunctionBody body, Instantiate(text, {{"T", DType::kInt8}}));
  EXPECT_EQ(body.arguments[0]->attr<DType>("T"), DType::kInt8);
  EXPECT_EQ(body.graph.FindNode("n")->attr<DType>("U"), DType::kInt8);
  EXPECT_TRUE(body.guessed_outputs);
  EXPECT_THAT(Instantiate(text), FailsWith(absl::StatusCode::kInvalidArgument, "'x' has no type"));
}

TEST(InstantiateTest, ErrorsNameTheFunctionAndTheInput) {
  const auto fails_with = [](const char* text) {
    return FailsWith(absl::StatusCode::kInvalidArgument, text);
  };
  EXPECT_THAT(Instantiate("func f() -> () { n = Op(gone:z:0) }"),
              fails_with("function 'f': input 'gone:z:0' of node 'n'"));
  EXPECT_THAT(Instantiate("func f() -> (y: f32 = n:d:0) { n = Lists() }"),
              fails_with("no output named 'd'"));
  EXPECT_THAT(Instantiate("func f(x: f32) -> (y: f32 = x:1) {}"), fails_with("no such element"));
  EXPECT_THAT(Instantiate("func f() -> () { n = Op()  n = Op() }"), fails_with("two nodes"));
  EXPECT_THAT(Instantiate(""), FailsWith(absl::StatusCode::kNotFound, "no function named 'f'"));
}

}  // namespace
}  // namespace frit
