#include "runtime/ops/op_def.h"

#include "runtime/ops/op_registry.h"
#include "tests/support/runtime/graph_text.h"
#include "tests/support/status_matchers.h"

namespace frit {
namespace {

using absl::StatusCode;
using testing::ElementsAre;
using testing::HasSubstr;

TEST(OpSignatureTest, ReadsArgumentsAndTheirUses) {
  const OpDef def = ParseOpSignature(
      "stateful Op(modify v: resource, values: N * T, const shape: Tidx, shape like: f32, "
      "ref r: T) -> (rest: Tout) {N: int, T: numeric, Tidx: index = i32, Tout: list(type)}");
  EXPECT_TRUE(def.is_stateful);
  ASSERT_EQ(def.inputs.size(), 5);
  EXPECT_EQ(def.inputs[0].use, InputUse::kModifiesVariable);
  EXPECT_EQ(def.inputs[1].number_attr, "N");
  EXPECT_EQ(def.inputs[1].type_attr, "T");
  EXPECT_EQ(def.inputs[2].name, "shape");
  EXPECT_EQ(def.inputs[2].use, InputUse::kConstant);
  EXPECT_EQ(def.inputs[3].use, InputUse::kShapeOnly);
  EXPECT_EQ(def.inputs[3].type, DType::kFloat32);
  EXPECT_TRUE(def.inputs[4].is_ref);
  EXPECT_EQ(def.outputs[0].type_list_attr, "Tout");
  EXPECT_THAT(def.attrs[2].allowed_types, ElementsAre(DType::kInt32, DType::kInt64));
}

TEST(OpSignatureTest, DefaultsCompleteANode) {
  const OpDef def = ParseOpSignature(
      "Op() -> () {a: bool = true, b: int = -3, c: float = 1e-4, d: 'X'|'Y' = 'Y', "
      "e: list(int) = [1, 2], f: shape = [2,-1], g: shape = unknown, h: list(string)}");
  Node node{.attrs = {{"h", std::vector<int64_t>()}}};
  ASSERT_OK(def.Complete(node));
  EXPECT_TRUE(node.attr<bool>("a"));
  EXPECT_EQ(node.attr<int64_t>("b"), -3);
  EXPECT_EQ(node.attr<float>("c"), 1e-4F);
  EXPECT_EQ(node.attr<std::string>("d"), "Y");
  EXPECT_THAT(node.attr<std::vector<int64_t>>("e"), ElementsAre(1, 2));
  EXPECT_EQ(node.attr<PartialShape>("f").ToString(), "[2,?]");
  EXPECT_FALSE(node.attr<PartialShape>("g").dims);
  EXPECT_TRUE(node.attr<std::vector<std::string>>("h").empty());
}

TEST(OpDefTest, NamesWhatDoesNotFit) {
  const OpDef def = ParseOpSignature("Op(x: N * T) -> () {N: int = 0, T: floating}");
  const auto complete = [&](AttrMap attrs) {
    Node node{.attrs = std::move(attrs)};
    return def.Complete(node).status();
  };
  const auto invalid = [](const char* text) {
    return FailsWith(StatusCode::kInvalidArgument, text);
  };
  EXPECT_THAT(complete({}), invalid("'T' is missing"));
  EXPECT_THAT(complete({{"T", DType::kInt8}}), invalid("int8, but must be one of float16"));
  EXPECT_THAT(complete({{"T", true}}), invalid("of kind type, but is of kind bool"));
  EXPECT_THAT(complete({{"T", DType::kFloat32}, {"N", int64_t{2}}}), invalid("expected 2 inputs"));
  EXPECT_THAT(complete({{"T", DType::kFloat32}, {"N", int64_t{-1}}}), invalid("between 0 and"));
}

class ResolveOpsTest : public testing::Test {
 protected:
  ResolveOpsTest() {
    registry_.Add("Source() -> (y: T) {T: type = f32}");
    registry_.Add("Sink(x: f32) -> ()");
    registry_.Add("Update(ref x: f32) -> ()");
  }
  absl::Status Resolve(absl::string_view text) {
    graph_ = GraphFromText(text);
    return ResolveOps(graph_, registry_);
  }

  OpRegistry registry_;
  Graph graph_;
};

TEST_F(ResolveOpsTest, ChecksEdges) {
  EXPECT_THAT(Resolve("a = Source() {T: i32}\n b = Sink(a)"),
              FailsWith(StatusCode::kInvalidArgument, "node 'b' (Sink): input 0 must be float32"));
  EXPECT_THAT(Resolve("a = Source()\n b = Sink(a:1)"),
              FailsWith(StatusCode::kInvalidArgument, "has 1 outputs"));
  EXPECT_THAT(Resolve("a = Source()\n b = Update(a)"),
              FailsWith(StatusCode::kInvalidArgument, "must be a reference"));
}

TEST_F(ResolveOpsTest, ListsAllUnknownOpsAtOnce) {
  ASSERT_OK(Resolve("a = Foo()\n b = Foo()\n c = Bar()\n d = Sink(a:3)"));
  const std::string message(RequireAllResolved(graph_).message());
  EXPECT_THAT(message, HasSubstr("Foo (node 'a' and 1 more)"));
  EXPECT_THAT(message, HasSubstr("Bar (node 'c')"));
}

}  // namespace
}  // namespace frit
