// Files that ask too much, or reach too far, are refused with a message, and in little memory.

#include <gmock/gmock.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "tests/jit/cli/process.h"
#include "tests/jit/cli/text_graphs.h"

namespace frit {
namespace {

namespace fs = std::filesystem;
using namespace pbtxt;
using namespace std::string_literals;
using std::to_string;
using testing::AllOf;
using testing::HasSubstr;

class BadInputTest : public ProgramTest {
 protected:
  BadInputTest() { environment_ = "FRIT_FLAGS=--cache_dir= "; }

  std::string Refusal(const std::string& arguments) {
    EXPECT_EQ(Frit("run " + arguments), 1) << arguments << "\n" << err_;
    rusage largest_child = {};
    getrusage(RUSAGE_CHILDREN, &largest_child);
    EXPECT_LT(largest_child.ru_maxrss, 1 << 20) << "KiB";
    return err_;
  }

  // The arguments that fetch `y` from this graph.
  std::string Graph(const std::string& text) {
    scratch_.Write("model/graph.pbtxt", text);
    return "model/graph.pbtxt --fetch y";
  }

  void ExpectRuns(const std::string& arguments, const std::string& output = "") {
    EXPECT_EQ(Frit("run " + arguments), 0) << arguments << "\n" << err_;
    EXPECT_THAT(out_, HasSubstr(output));
  }
};

std::string Repeated(const std::string& text, int count) {
  std::string all;
  all.reserve(text.size() * count);
  for (int i = 0; i < count; ++i) all += text;
  return all;
}

// The sum of a tensor of ones, which no file holds.
std::string SumOfOnes(long rank, long extent) {
  return Const("dims", "INT64", {rank}, "int64_val: " + to_string(extent)) +
         Const("one", "FLOAT", {}, "float_val: 1") + Const("axis", "INT32", {}, "int_val: 0") +
         Node("ones", "Fill", {"dims", "one"}, Type("T") + Type("index_type", "INT64")) +
         Node("y", "Sum", {"ones", "axis"}, Type("T"));
}

enum class CallKind : uint8_t { kDirect, kBranch };

// `y` goes through f0, which calls f1 `calls` times in a row, and so on. The last function negates,
// or if `is_recursive` calls the first.
std::string NestedCalls(CallKind kind, int depth, int calls = 1, bool is_recursive = false) {
  const auto call = [&](const std::string& name, const std::string& input, int callee,
                        const char* field) {
    const std::string function = "func { name: 'f" + to_string(callee) + "' }";
    const std::string types =
        Attr("Tin", "list { type: DT_FLOAT }") + Attr("Tout", "list { type: DT_FLOAT }");
    if (kind == CallKind::kDirect) {
      return Node(name, "PartitionedCall", {input}, types + Attr("f", function), field);
    }
    return Node(
        name, "If", {input, input},
        types + Type("Tcond") + Attr("then_branch", function) + Attr("else_branch", function),
        field);
  };
  std::string text =
      Const("x", "FLOAT", {}, "float_val: 2") + call("y", "x", 0, "node") + "library {";
  for (int i = 0; i < depth; ++i) {
    text += "function { signature { name: 'f" + to_string(i) +
            "' input_arg { name: 'a' type: DT_FLOAT } output_arg { name: 'b' type: DT_FLOAT } }";
    std::string value = "a";
    if (i + 1 == depth && !is_recursive) {
      text += Node("n", "Neg", {value}, Type("T"), "node_def");
      value = "n:y:0";
    } else {
      for (int k = 0; k < calls; ++k) {
        text += call("c" + to_string(k), value, (i + 1) % depth, "node_def");
        value = "c" + to_string(k) + ":output:0";
      }
    }
    text += "ret { key: 'b' value: '" + value + "' } }";
  }
  return text + "}";
}

TEST_F(BadInputTest, FileSize) {
  fs::resize_file(scratch_.Write("sparse.pb", ""), int64_t{3} << 30);
  EXPECT_THAT(Refusal("sparse.pb"), HasSubstr("(the limit is 2G; --max_file_bytes raises it)"));
  EXPECT_THAT(Refusal("encoder --max_file_bytes=1K"), HasSubstr("saved_model.pb' is too large"));
  EXPECT_THAT(Refusal("/dev/zero"), HasSubstr("is a device"));
}

TEST_F(BadInputTest, NodeCount) {
  scratch_.Write("many.pb", Repeated("\n\0"s, 2'000'001));
  EXPECT_THAT(Refusal("many.pb"), HasSubstr("--max_nodes"));
  scratch_.Write("many.pbtxt", Repeated("node{}", 2'000'001));
  EXPECT_THAT(Refusal("many.pbtxt"), HasSubstr("--max_nodes"));
  EXPECT_THAT(Refusal(Graph(SumOfOnes(1, 3)) + " --max_nodes=4"), HasSubstr("--max_nodes"));
  ExpectRuns(Graph(SumOfOnes(1, 3)) + " --max_nodes=5 --auto_jit=off");
  EXPECT_THAT(Refusal(Graph(NestedCalls(CallKind::kDirect, 60, 2))), HasSubstr("--max_nodes"));
}

TEST_F(BadInputTest, TensorSizeAndRank) {
  for (const char* mode : {" --auto_jit=on", " --auto_jit=off"}) {
    EXPECT_THAT(Refusal(Graph(SumOfOnes(2, 1 << 20)) + mode),
                AllOf(HasSubstr("'ones'"), HasSubstr("--max_tensor_bytes")));
    EXPECT_THAT(Refusal(Graph(SumOfOnes(4, 1L << 40)) + mode), HasSubstr("not a valid shape"));
    EXPECT_THAT(Refusal(Graph(SumOfOnes(1 << 20, 1)) + mode), HasSubstr("--max_rank"));
    ExpectRuns(Graph(SumOfOnes(300, 1)) + mode + " --max_rank=300");
    EXPECT_THAT(Refusal(Graph(SumOfOnes(1, 257)) + mode + " --max_tensor_bytes=1K"),
                HasSubstr("1028 bytes"));
    ExpectRuns(Graph(SumOfOnes(1, 256)) + mode + " --max_tensor_bytes=1K", "256");
  }
}

TEST_F(BadInputTest, ContainerSize) {
  const auto integer = [](const std::string& name, long value) {
    return Const(name, "INT32", {}, "int_val: " + to_string(value));
  };
  const std::string list_types = Type("element_dtype") + Type("shape_type", "INT32");
  const std::string shared = integer("any", -1) + integer("many", INT32_MAX - 1) +
                             Const("range", "FLOAT", {2}, "float_val: 0 float_val: 1") +
                             Const("empty", "FLOAT", {1L << 40, 0}, "");
  for (const std::string& node :
       {Node("y", "TensorListReserve", {"any", "many"}, list_types),
        Node("y", "TensorListFromTensor", {"empty", "any"}, list_types),
        Node("y", "TensorArrayV3", {"many"}, Type("dtype")),
        Node("y", "HistogramFixedWidth", {"range", "range", "many"}, Type("T"))}) {
    for (const char* mode : {" --auto_jit=on", " --auto_jit=off"}) {
      EXPECT_THAT(Refusal(Graph(shared + node) + mode + " --max_tensor_bytes=4G"),
                  AllOf(HasSubstr("'y'"), HasSubstr("--max_tensor_bytes")));
    }
  }
}

TEST_F(BadInputTest, TablesThatLoweringMakes) {
  const std::string shared = Const("image", "FLOAT", {1, 1, 1, 1}, "float_val: 1") +
                             Const("far", "INT32", {2}, "int_val: " + to_string(INT32_MAX)) +
                             Const("pair", "FLOAT", {2}, "float_val: 1");
  const std::pair<std::string, const char*> cases[] = {
      {Node("y", "ResizeBilinear", {"image", "far"}, Type("T")), "no tensor can have the shape"},
      {Node("y", "DynamicStitch", {"far", "pair"}, Type("T") + Attr("N", "i: 1")),
       "--max_tensor_bytes"},
      {Node("y", "Pack", {}, Type("T") + Attr("N", "i: 0")), "list of inputs is empty"}};
  for (const auto& [node, cause] : cases) {
    for (const char* mode : {" --auto_jit=on", " --auto_jit=off"}) {
      EXPECT_THAT(Refusal(Graph(shared + node) + mode + " --max_tensor_bytes=4G"),
                  AllOf(HasSubstr("'y'"), HasSubstr(cause)));
    }
  }
}

TEST_F(BadInputTest, CrossesOfShortFeatures) {
  const auto cross = [](const std::string& last_feature) {
    return Const("long", "INT64", {1, 10'000}, "int64_val: 1") +
           Const("none", "INT64", {1, 0}, "") +
           Node("y", "SparseCross", {"long", "long", "long", last_feature},
                Attr("N", "i: 0") + Attr("hashed_output", "b: true") + Attr("num_buckets", "i: 7") +
                    Attr("hash_key", "i: 1") + Attr("sparse_types", "list {}") +
                    Attr("dense_types", "list { type: [DT_INT64, DT_INT64, DT_INT64, DT_INT64] }") +
                    Type("out_type", "INT64") + Type("internal_type", "INT64"));
  };
  EXPECT_THAT(Refusal(Graph(cross("long"))),
              AllOf(HasSubstr("'y'"), HasSubstr("--max_tensor_bytes")));
  ExpectRuns(Graph(cross("none")), "[0,2]");
}

TEST_F(BadInputTest, Expansion) {
  EXPECT_THAT(Refusal(Graph(Const("y", "FLOAT", {1L << 40}, "float_val: 1"))),
              AllOf(HasSubstr("'y'"), HasSubstr("--max_expansion_bytes")));
  EXPECT_THAT(Refusal(Graph(Input("y")) + " --max_expansion_bytes=0 --inputs '" FRIT_SOURCE_DIR
                                          "/tests/runtime/formats/data/zeros.npz'"),
              AllOf(HasSubstr("zeros.npz"), HasSubstr("--max_expansion_bytes")));
}

TEST_F(BadInputTest, Nesting) {
  const auto nested = [](int depth) {
    return Node("y", "NoOp", {},
                Repeated("attr { key: '_f' value { func { ", depth) + Repeated("}}}", depth));
  };
  EXPECT_THAT(Refusal(Graph(nested(100'000))), HasSubstr("--max_nesting"));
  Graph(nested(330));
  ASSERT_EQ(Frit("rewrite model/graph.pbtxt -o deep.pb --max_nesting=1000"), 0) << err_;
  EXPECT_THAT(Refusal("deep.pb --target y"), HasSubstr("--max_nesting"));
  ExpectRuns("deep.pb --target y --max_nesting=1000");
}

TEST_F(BadInputTest, CallDepth) {
  for (const CallKind kind : {CallKind::kDirect, CallKind::kBranch}) {
    EXPECT_THAT(Refusal(Graph(NestedCalls(kind, 250))), HasSubstr("--max_call_depth"));
    ExpectRuns(Graph(NestedCalls(kind, 990)) + " --max_call_depth=1000 --auto_jit=off", "-2");
    ExpectRuns(Graph(NestedCalls(kind, 26)), "-2");
  }
}

TEST_F(BadInputTest, RecursionAndCycles) {
  EXPECT_THAT(Refusal(Graph(NestedCalls(CallKind::kDirect, 2, 1, true))),
              HasSubstr("f0 calls f1 calls f0"));
  EXPECT_THAT(Refusal(Graph(NestedCalls(CallKind::kBranch, 2, 2, true))),
              HasSubstr("--max_call_depth"));
  EXPECT_THAT(
      Refusal(Graph(Node("x", "Neg", {"y"}, Type("T")) + Node("y", "Neg", {"x"}, Type("T")))),
      HasSubstr("cycle"));
}

TEST_F(BadInputTest, GraphReadsOnlyItsOwnDirectory) {
  const auto reading = [&](const std::string& path) {
    return Graph(Strings("path", path) + Node("y", "ReadFile", {"path"}));
  };
  scratch_.Write("model/own", "own text");
  scratch_.Write("model2/other", "other text");
  fs::create_symlink("../model2/other", scratch_.Path("model/link"));
  ExpectRuns(reading("model/own"), "own text");
  for (const std::string& path :
       {scratch_.Path("model2/other"), "model/../model2/other"s, "model/link"s}) {
    EXPECT_THAT(Refusal(reading(path)), HasSubstr("--allow_files"));
    ExpectRuns(reading(path) + " --allow_files=model2", "other text");
  }
  EXPECT_THAT(Refusal(reading("model2/absent")), HasSubstr("--allow_files"));
  ASSERT_EQ(mkfifo(scratch_.Path("model/pipe").c_str(), 0600), 0);
  EXPECT_THAT(Refusal(reading("model/pipe")), HasSubstr("not a regular file"));
}

TEST_F(BadInputTest, CheckpointsStayInTheModelsDirectory) {
  const auto saver = [&](const std::string& prefix) {
    Graph(VariableWithSaver(prefix));
    return "model/graph.pbtxt --init init --target "s;
  };
  ExpectRuns(saver("model/own") + "save");
  for (const char* prefix : {"model", "model2/own", "model/new/../../own"}) {
    EXPECT_THAT(Refusal(saver(prefix) + "save"), HasSubstr("may not write"));
  }
  EXPECT_FALSE(fs::exists(scratch_.Path("model2")));
  EXPECT_THAT(Refusal(saver("encoder/variables/variables") + "restore"), HasSubstr("may not read"));
}

TEST_F(BadInputTest, AssetMayNotLeaveTheDirectory) {
  scratch_.Write("model/saved_model.pbtxt",
                 "meta_graphs { asset_file_def { tensor_info { name: 'y:0' }"
                 " filename: '../../words' } graph_def {" +
                     Strings("y", "") + "} }");
  EXPECT_THAT(Refusal("model --fetch y"),
              AllOf(HasSubstr("'../../words'"), HasSubstr("--allow_files")));
  ExpectRuns("model --fetch y --allow_files=.");
}

TEST_F(BadInputTest, RewrittenGraphReadsOnlyTheModelThatItCameFrom) {
  fs::create_directory(scratch_.Path("out"));
  ASSERT_EQ(Frit("rewrite encoder -o out/graph.pb"), 0) << err_;
  ExpectRuns("out/graph.pb --inputs encoder/inputs.npz");
  scratch_.Write("encoder/saved_model.pb", "another model");
  EXPECT_THAT(Refusal("out/graph.pb --inputs encoder/inputs.npz"), HasSubstr("--allow_files"));
}

}  // namespace
}  // namespace frit
