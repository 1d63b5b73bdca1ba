#include "runtime/formats/graph_def.h"

#include <random>

#include "runtime/formats/model.h"
#include "runtime/functions/function_library.h"
#include "tests/support/runtime/scratch_directory.h"
#include "tests/support/runtime/tensor_text.h"
#include "tests/support/status_matchers.h"

namespace frit {
namespace {

using absl::StatusCode;
using testing::ElementsAre;
using testing::HasSubstr;

absl::StatusOr<Graph> Parse(const std::string& text) {
  return ParseGraphDef(text, Encoding::kText);
}

std::string Binary(const Graph& graph) {
  return SerializeGraphDef(graph, Encoding::kBinary).value();
}

absl::StatusOr<AttrValue> Constant(const std::string& dtype, const std::string& size,
                                   const std::string& values) {
  FRIT_ASSIGN_OR_RETURN(
      const Graph graph,
      Parse("node { name: 'c' op: 'Const' attr { key: 'value' value { tensor { dtype: " + dtype +
            " tensor_shape { dim { size: " + size + " } } " + values + " } } } }"));
  return graph.nodes()[0]->attrs.at("value");
}

Tensor ConstantTensor(const std::string& dtype, const std::string& size,
                      const std::string& values) {
  return std::get<Tensor>(Constant(dtype, size, values).value());
}

constexpr const char* kEveryKindOfAttr = R"(
    b = Mystery(a:2, a, ^c) {b: true, i: -3, f: 0.5, s: 'x', t: bf16, shape: shape[2,?], no: shape?,
        scalar: shape[], fn: @f, bs: [true], is: [1, 2], fs: [0.5], ss: ['a'], ts: [i8, c64],
        shapes: [shape[1]], fns: [@f], none: [],
        tensors: [i8[3](-1), f16[2](1, 2), string[1]('s'), c64[2](3), f32[0](), bool[2](true)]} on '/cpu:0'
    a = Source()
    c = NoOp()
    func f(x: T) -> (y: T = n:out:0, ^n) { n = Op(x) {T: $T} })";

TEST(GraphDefTest, BothEncodingsRoundTrip) {
  const Graph graph = GraphFromText(kEveryKindOfAttr);
  for (const Encoding encoding : {Encoding::kBinary, Encoding::kText}) {
    ASSERT_OK_AND_ASSIGN(const Graph read,
                         ParseGraphDef(SerializeGraphDef(graph, encoding).value(), encoding));
    EXPECT_EQ(Binary(read), Binary(graph));
    EXPECT_EQ(NodeLines(read), NodeLines(graph));
    const Node& node = *read.nodes()[0];
    EXPECT_EQ(node.device, "/cpu:0");
    for (const auto& [name, value] : graph.nodes()[0]->attrs) {
      EXPECT_EQ(node.attrs.at(name).index(), value.index()) << name;
    }
    EXPECT_THAT(
        node.attr<std::vector<Tensor>>("tensors"),
        ElementsAre(IsTensor("i8[3](-1)"), IsTensor("f16[2](1, 2)"), IsTensor("string[1]('s')"),
                    IsTensor("c64[2](3)"), IsTensor("f32[0]()"), IsTensor("bool[2](true)")));
    EXPECT_THAT(read.library->Find("f")->control_returns, ElementsAre("n"));
  }
}

TEST(GraphDefTest, UnknownFieldsAndValuesPassThrough) {
  // A node with field 7 and an attribute of the type float8_e5m2; then field 5 of the graph.
  const std::string bytes =
      "\x0a\x14\x0a\x01n\x12\x02Op\x2a\x07\x0a\x01T\x12\x02\x30\x18\x3a\x02\x08\x01\x2a\x02hi";
  ASSERT_OK_AND_ASSIGN(const Graph graph, ParseGraphDef(bytes, Encoding::kBinary));
  EXPECT_EQ(graph.nodes()[0]->attr<OpaqueAttr>("T").description, "the type float8_e5m2");
  EXPECT_EQ(Binary(graph.Clone()), bytes);
}

TEST(GraphDefTest, TextMayHoldFieldsThatAreNotModelled) {
  EXPECT_OK(Parse(R"(version: 3  debug_info { files: ['a', 'b'] }
      node { name: 'n' op: 'Op' experimental_type { type_id: TFT_PRODUCT args { type_id: TFT_ARRAY } } })"));
}

TEST(GraphDefTest, ListedValuesRepeatTheLast) {
  EXPECT_THAT(ConstantTensor("DT_INT32", "4", "int_val: [1, 2]"), IsTensor("i32[4](1, 2, 2, 2)"));
  EXPECT_THAT(ConstantTensor("DT_INT8", "1", "int_val: [-1, 2]"), IsTensor("i8[1](-1)"));
  EXPECT_THAT(ConstantTensor("DT_FLOAT", "2", ""), IsTensor("f32[2](0)"));
  EXPECT_THAT(ConstantTensor("DT_HALF", "2", "half_val: 15360"), IsTensor("f16[2](1)"));
  EXPECT_THAT(ConstantTensor("DT_COMPLEX64", "2", "scomplex_val: [3, 0]"), IsTensor("c64[2](3)"));
  EXPECT_THAT(ConstantTensor("DT_STRING", "3", "string_val: ['a', 'b']"),
              IsTensor("string[3]('a', 'b', 'b')"));
}

TEST(GraphDefTest, ContentMustFitTheShape) {
  EXPECT_THAT(ConstantTensor("DT_STRING", "2", R"(tensor_content: '\1\2abc')"),
              IsTensor("string[2]('a', 'bc')"));
  EXPECT_THAT(ConstantTensor("DT_BOOL", "2", R"(tensor_content: '\7\0')"),
              IsTensor("bool[2](true, false)"));
  for (const char* dtype : {"DT_FLOAT", "DT_STRING"}) {
    EXPECT_THAT(Constant(dtype, "99999999999", "tensor_content: 'abc'"),
                FailsWith(StatusCode::kInvalidArgument, "node 'c': attribute 'value': 3 bytes"));
  }
  EXPECT_THAT(Constant("DT_FLOAT", "-1", ""), FailsWith(StatusCode::kInvalidArgument, "shape [?]"));
}

TEST(GraphDefTest, HugeConstantIsNeverExpanded) {
  for (const char* dtype : {"DT_FLOAT", "DT_INT32", "DT_STRING"}) {
    ASSERT_OK_AND_ASSIGN(const AttrValue value, Constant(dtype, "99999999999", "float_val: 1"));
    EXPECT_THAT(std::get<OpaqueAttr>(value).description, HasSubstr("too large"));
  }
}

TEST(GraphDefTest, UniformConstantIsWrittenOnce) {
  EXPECT_LT(Binary(GraphFromText("c = Const() {value: f32[1000](2)}")).size(), 100);
}

TEST(GraphDefTest, OldPlaceholdersWithNoDimensionsHaveUnknownRank) {
  const std::string node =
      "node { name: 'x' op: 'Placeholder' attr { key: 'shape' value { shape {} } } }";
  EXPECT_EQ(
      Parse(node + "versions { producer: 21 }")->nodes()[0]->attr<PartialShape>("shape").ToString(),
      "<unknown>");
  EXPECT_EQ(
      Parse(node + "versions { producer: 22 }")->nodes()[0]->attr<PartialShape>("shape").ToString(),
      "[]");
  EXPECT_THAT(Parse(node + "versions { min_consumer: 99999 }"),
              FailsWith(StatusCode::kUnimplemented, "99999"));
}

TEST(GraphDefTest, MalformedGraphsNameTheNode) {
  EXPECT_THAT(Parse("node { name: 'a' op: 'A' } node { name: 'a' op: 'B' }"),
              FailsWith(StatusCode::kInvalidArgument, "two nodes are named 'a'"));
  EXPECT_THAT(Parse("node { name: 'a' op: 'A' input: 'gone:1' }"),
              FailsWith(StatusCode::kInvalidArgument, "node 'a' (A) has a bad input"));
  EXPECT_THAT(Parse("node { name: 'a' }"), FailsWith(StatusCode::kInvalidArgument, "has no op"));
  EXPECT_THAT(Parse("node {\n name 3"), FailsWith(StatusCode::kInvalidArgument, "line 2"));
}

TEST(GraphDefTest, DeepNestingIsAnError) {
  std::string text;
  for (int i = 0; i < 100000; ++i) text += "a {";
  EXPECT_THAT(Parse(text), FailsWith(StatusCode::kResourceExhausted, "--max_nesting"));
}

TEST(GraphDefTest, MutatedBytesFailOrRoundTrip) {
  const std::string original = Binary(GraphFromText(kEveryKindOfAttr));
  std::mt19937 random(1);
  for (int i = 0; i < 3000; ++i) {
    std::string bytes = original;
    bytes[random() % bytes.size()] = static_cast<char>(random());
    const absl::StatusOr<Graph> graph = ParseGraphDef(bytes, Encoding::kBinary);
    if (!graph.ok()) continue;
    EXPECT_EQ(ParseGraphDef(Binary(*graph), Encoding::kBinary).value().size(), graph->size());
  }
}

TEST(GraphDefTest, FilesAreRecognisedByContent) {
  const ScratchDirectory scratch;
  const Graph graph = GraphFromText(kEveryKindOfAttr);
  for (const char* name : {"g.pb", "g.pbtxt"}) {
    ASSERT_OK(WriteGraphDef(graph, scratch.Path(name)));
    std::filesystem::rename(scratch.Path(name), scratch.Path("g"));
    EXPECT_EQ(Binary(LoadModel(scratch.Path("g"))->graph), Binary(graph));
  }
  const auto read = [&](const std::string& bytes) {
    return LoadModel(scratch.Write("bad.pb", bytes));
  };
  EXPECT_THAT(read(""), FailsWith(StatusCode::kInvalidArgument,
                                  "bad.pb' is not a GraphDef: it has no nodes"));
  EXPECT_THAT(read(Binary(graph).substr(0, 50)),
              FailsWith(StatusCode::kInvalidArgument, "truncated"));
  EXPECT_THAT(read("\x89HDF\r\n\x1a\n"), FailsWith(StatusCode::kInvalidArgument, "HDF5"));
}

}  // namespace
}  // namespace frit
