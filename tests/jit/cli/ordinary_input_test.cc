// Files as people have them just work, or get a message that says what to do.

#include <gmock/gmock.h>

#include "tests/jit/cli/process.h"
#include "tests/jit/cli/text_graphs.h"

namespace frit {
namespace {

namespace fs = std::filesystem;
using namespace pbtxt;
using namespace std::string_literals;
using testing::HasSubstr;

class OrdinaryInputTest : public ProgramTest {
 protected:
  OrdinaryInputTest() {
    environment_ = "FRIT_FLAGS='--cache_dir= --auto_jit=off' ";
    scratch_.Write("negate.pbtxt", kNegate);
    WriteNpz(scratch_.Path("x.npz"), {{"x", Tensor::Of<float>({1}, {3})}});
  }

  // The first element of the only output.
  template <typename T = float>
  T Result(const std::string& arguments) {
    fs::remove(scratch_.Path("y.npz"));
    EXPECT_EQ(Frit("run " + arguments + " --outputs y.npz"), 0) << arguments << "\n" << err_;
    return ReadNpz(scratch_.Path("y.npz")).begin()->second.values<T>()[0];
  }

  std::string Refusal(const std::string& arguments) {
    EXPECT_EQ(Frit("run " + arguments), 1) << arguments;
    return err_;
  }

  void WriteNpy(const std::string& name, const std::string& type, const std::string& element) {
    const std::string header =
        "{'descr': '" + type + "', 'fortran_order': True, 'shape': (1,), }\n";
    scratch_.Write(name,
                   "\x93NUMPY\1\0"s + static_cast<char>(header.size()) + '\0' + header + element);
  }

  const std::string kNegate = Input("x") + Node("y", "Neg", {"x"}, Type("T"));
};

TEST_F(OrdinaryInputTest, AMisspeltFieldIsNamedWithItsLine) {
  scratch_.Write("typo.pbtxt",
                 "node { name: 'c' op: 'Const'\n attr { key: 'value' value { tensor {\n "
                 "float_vals: 2.5 } } } }");
  EXPECT_THAT(Refusal("typo.pbtxt --fetch c"),
              testing::ContainsRegex("typo.pbtxt.*line 3.*\"float_vals\""));
  scratch_.Write("wrapped.pbtxt",
                 "meta_info_def { tensorflow_version: '2' }\ngraph_def { nodes {} }");
  EXPECT_THAT(Refusal("wrapped.pbtxt --fetch c"),
              testing::ContainsRegex("MetaGraph: line 2.*\"nodes\""));
  scratch_.Write("real.pbtxt", Const("c", "FLOAT", {}, "float_val: 2.5 version_number: 0") +
                                   "debug_info { files: 'a.py' }");
  EXPECT_EQ(Result("real.pbtxt --fetch c"), 2.5);
}

TEST_F(OrdinaryInputTest, TheOutputOfAnUnknownOpCanBeFed) {
  scratch_.Write("pipeline.pbtxt",
                 Node("x", "IteratorGetNext", {}, Attr("output_types", "list { type: DT_FLOAT }")) +
                     Node("y", "Neg", {"x"}, Type("T")));
  EXPECT_EQ(Result("pipeline.pbtxt --inputs x.npz --fetch y"), -3);
  EXPECT_EQ(Result("pipeline.pbtxt --inputs x.npz --fetch x"), 3);
}

TEST_F(OrdinaryInputTest, AVariableOfAnUnknownTypeFailsOnlyARunThatUsesIt) {
  scratch_.Write("first.pbtxt", VariableWithSaver("model"));
  ASSERT_EQ(Frit("run first.pbtxt --init init --target save"), 0) << err_;
  const std::string graph =
      Node("v", "VariableV2", {}, Type("dtype") + Attr("shape", "shape {}")) +
      Node("q", "VariableV2", {}, Type("dtype", "FLOAT8_E5M2") + Attr("shape", "shape {}")) +
      Strings("file", "model") + Const("keys", "STRING", {2}, "string_val: ['q', 'v']") +
      Strings("slices", "", {2}) +
      Node("read", "RestoreV2", {"file", "keys", "slices"},
           Attr("dtypes", "list { type: [DT_FLOAT8_E5M2, DT_FLOAT] }")) +
      Node("set_q", "Assign", {"q", "read"}, Type("T", "FLOAT8_E5M2")) +
      Node("set_v", "Assign", {"v", "read:1"}, Type("T")) +
      Node("restore", "NoOp", {"^set_q", "^set_v"}, "");
  scratch_.Write("model.meta",
                 "graph_def {" + graph +
                     "} saver_def { filename_tensor_name: 'file:0' restore_op_name: 'restore' }");
  EXPECT_EQ(Result("model.meta --fetch v"), 7);
  EXPECT_THAT(Refusal("model.meta --fetch q"), HasSubstr("float8_e5m2"));
}

TEST_F(OrdinaryInputTest, TextMayComeFromWindows) {
  const auto windows = [](const std::string& text) {
    std::string saved = "\xef\xbb\xbf# Café {\r\n";
    for (const char c : text) saved += c == '\n' ? "\r\n" : std::string(1, c);
    return saved;
  };
  scratch_.Write("my modèle/graph.txt", windows(kNegate));
  scratch_.Write("my flags", windows("--cache_dir= # None.\n--report=stats.json\n"));
  environment_ = "FRIT_FLAGS='my flags' ";
  EXPECT_EQ(Result("'my modèle/graph.txt' --inputs x.npz --fetch y"), -3);
  EXPECT_TRUE(fs::exists(scratch_.Path("stats.json")));

  scratch_.Write("my flags", "\xff\xfe-\0-\0"s);
  EXPECT_NE(Frit("run negate.pbtxt"), 0);
  EXPECT_THAT(err_, HasSubstr("UTF-16; save it as UTF-8"));
}

TEST_F(OrdinaryInputTest, SavedModelIsFoundFromNearbyPaths) {
  const std::string inputs = " --inputs encoder/inputs.npz";
  const float expected = Result("encoder" + inputs);
  scratch_.Write("served é/9/saved_model.pb", "an older version");
  fs::copy(scratch_.Path("encoder"), scratch_.Path("served é/10"), fs::copy_options::recursive);
  fs::create_directory_symlink("encoder", scratch_.Path("latest"));
  for (const char* path : {"encoder/", "encoder/saved_model.pb", "'served é'", "latest"}) {
    EXPECT_EQ(Result(path + inputs), expected) << path;
  }
  fs::rename(scratch_.Path("encoder/saved_model.pb"), scratch_.Path("encoder/renamed.pb"));
  EXPECT_EQ(Result("encoder/renamed.pb" + inputs), expected);
}

TEST_F(OrdinaryInputTest, MetaGraphIsRestoredFromItsCheckpoint) {
  scratch_.Write("graph.pbtxt", VariableWithSaver("unused"));
  EXPECT_EQ(Result("graph.pbtxt --init init --fetch v --save run/model-5"), 7);
  EXPECT_THAT(Refusal("run/model-5"), HasSubstr("holds variables and no graph"));

  scratch_.Write("run/model-5.meta",
                 "graph_def {" + VariableWithSaver("unused") +
                     "} saver_def { filename_tensor_name: 'file:0' restore_op_name: 'restore' }");
  scratch_.Write("run/checkpoint", "model_checkpoint_path: \"/elsewhere/model-5\"\r\n");
  for (const char* path : {"run", "run/model-5", "run/model-5.meta", "run/model-5.index"}) {
    EXPECT_EQ(Result(path + " --fetch v:0"s), 7) << path;
  }
  EXPECT_EQ(Result("graph.pbtxt --restore run --fetch v"), 7);
  fs::create_directory(scratch_.Path("out"));
  ASSERT_EQ(Frit("rewrite run --fetch v -o out/rewritten.pb"), 0) << err_;
  EXPECT_EQ(Result("out/rewritten.pb --fetch v"), 7);
}

TEST_F(OrdinaryInputTest, LoneArrayFeedsTheInputThatItCanBeFor) {
  WriteNpy("data.npy", ">f8", "\x40\x08\0\0\0\0\0\0"s);
  EXPECT_EQ(Result("negate.pbtxt --fetch y --inputs data.npy"), -3);
  WriteNpz(scratch_.Path("unnamed.npz"), {{"arr_0", Tensor::Of<float>({1}, {4})}});
  EXPECT_EQ(Result("negate.pbtxt --fetch y --inputs unnamed.npz"), -4);
  scratch_.Write("add.pbtxt", Input("a") + Input("b") + Node("y", "AddV2", {"a", "b"}, Type("T")));
  EXPECT_THAT(Refusal("add.pbtxt --fetch y --inputs data.npy"), HasSubstr("which input"));
}

TEST_F(OrdinaryInputTest, WideArraysAreNarrowedIfTheyFit) {
  scratch_.Write("int.pbtxt", Input("x", "INT32") + Node("y", "Neg", {"x"}, Type("T", "INT32")));
  const auto feed = [&](const Tensor& x) { WriteNpz(scratch_.Path("x.npz"), {{"x:0", x}}); };
  const std::string rest = " --fetch y:0 --inputs x.npz";
  feed(Tensor::Of<int64_t>({1}, {5}));
  EXPECT_EQ(Result<int32_t>("int.pbtxt" + rest), -5);
  EXPECT_EQ(Result("negate.pbtxt" + rest), -5);
  feed(Tensor::Of<int64_t>({1}, {int64_t{1} << 32}));
  EXPECT_THAT(Refusal("int.pbtxt" + rest), HasSubstr("must be int32, but holds 4294967296"));
  feed(Tensor::Of<double>({1}, {1e300}));
  EXPECT_THAT(Refusal("negate.pbtxt" + rest), HasSubstr("must be float32, but holds 1e+300"));
  EXPECT_THAT(Refusal("int.pbtxt" + rest), HasSubstr("must be int32, but is float64"));
}

TEST_F(OrdinaryInputTest, OtherKindsOfFileAreRecognised) {
  const std::string pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n";
  const std::pair<std::string, const char*> files[] = {
      {"PK\3\4"s + std::string(26, '\0') + "metadata.json", "load_model(FILE).export(DIR)"},
      {"\x89HDF\r\n\x1a\n", "load_model(FILE).export(DIR)"},
      {"\x1c\0\0\0TFL3"s, "TensorFlow Lite"},
      {"\x08\x07\x12\x07tf2onnx\x3a\x02\x12\0"s, "ONNX"},
      {FileText(scratch_.Path("x.npz")), "zip archive"},
      {pointer, "git lfs pull"}};
  for (const auto& [contents, advice] : files) {
    scratch_.Write("model", contents);
    EXPECT_THAT(Refusal("model"), HasSubstr(advice));
  }
  for (const char* part : {"inputs.npz", "variables/variables.data-00000-of-00001",
                           "variables/variables.index", "saved_model.pb"}) {
    scratch_.Write("encoder/"s + part, pointer);
    EXPECT_THAT(Refusal("encoder --inputs encoder/inputs.npz"),
                HasSubstr(part + "' is a Git LFS pointer"s));
  }
}

}  // namespace
}  // namespace frit
