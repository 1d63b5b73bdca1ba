#include "runtime/formats/model.h"

#include "runtime/formats/graph_def.h"
#include "tests/support/runtime/scratch_directory.h"
#include "tests/support/runtime/tensor_text.h"
#include "tests/support/status_matchers.h"

namespace frit {
namespace {

using absl::StatusCode;
using testing::ElementsAre;
using testing::Key;
using testing::Pair;

constexpr const char* kFirstGeneration = R"(
  saved_model_schema_version: 1
  meta_graphs { meta_info_def { tags: 'train' } }
  meta_graphs {
    meta_info_def { tags: 'serve' stripped_op_list { op { name: 'Const' } } }
    graph_def { node { name: 'x' op: 'Placeholder' } }
    saver_def { filename_tensor_name: 'save/Const:0' restore_op_name: 'save/all' version: V2 }
    collection_def { key: 'legacy_init_op' value { node_list { value: 'init' } } }
    collection_def { key: 'other' value { any_list { value { [type.googleapis.com/a.B] { c: 1 } } } } }
    collection_def { key: 'saved_model_assets' value { any_list { value {
      [type.googleapis.com/tensorflow.AssetFileDef] { tensor_info { name: 'path:0' } filename: 'words.txt' }
    } } } }
    signature_def { key: 'predict' value {
      inputs { key: 'x' value { name: 'x:0' dtype: DT_FLOAT tensor_shape { dim { size: -1 } } } }
      defaults { key: 'x' value { dtype: DT_FLOAT float_val: 2 } }
      outputs { key: 's' value { dtype: DT_INT32 coo_sparse { values_tensor_name: 'v:0' } } }
    } }
  })";

TEST(ModelTest, ReadsSignaturesAssetsAndSetup) {
  const ScratchDirectory scratch;
  scratch.Write("saved_model.pbtxt", kFirstGeneration);
  scratch.Write("variables/variables.index", "");
  ASSERT_OK_AND_ASSIGN(const Model model, LoadModel(scratch.root()));
  ASSERT_OK_AND_ASSIGN(const ModelSignature* signature, model.FindSignature("predict"));
  EXPECT_EQ(signature->inputs.at("x").shape.ToString(), "[?]");
  EXPECT_THAT(signature->inputs.at("x").default_value, IsTensor("f32[](2)"));
  EXPECT_THAT(signature->outputs,
              ElementsAre(Key("s/dense_shape"), Key("s/indices"), Key("s/values")));
  EXPECT_THAT(model.FindSignature("serving_default"),
              FailsWith(StatusCode::kNotFound, "it has predict"));

  const auto feeds_path = [&](const char* tensor, const char* file) {
    return Pair(tensor, IsTensor("string[]('" + scratch.Path(file) + "')"));
  };
  ASSERT_EQ(model.setup.size(), 2);
  EXPECT_EQ(model.setup[0].target, "save/all");
  EXPECT_THAT(model.setup[0].feeds, ElementsAre(feeds_path("path:0", "assets/words.txt"),
                                                feeds_path("save/Const:0", "variables/variables")));
  EXPECT_EQ(model.setup[1].target, "init");
  EXPECT_THAT(model.setup[1].feeds, ElementsAre(feeds_path("path:0", "assets/words.txt")));
}

TEST(ModelTest, InitSignatureIsNoSignature) {
  const ScratchDirectory scratch;
  const std::string file = scratch.Write("saved_model.pbtxt", R"(meta_graphs {
      saver_def { restore_op_name: 'restore' }
      signature_def { key: '__saved_model_init_op' value {
        outputs { key: '__saved_model_init_op' value { name: 'init' } } } } })");
  ASSERT_OK_AND_ASSIGN(const Model model, LoadModel(file));
  EXPECT_TRUE(model.signatures.empty());
  ASSERT_EQ(model.setup.size(), 1);
  EXPECT_EQ(model.setup[0].target, "init");
}

TEST(ModelTest, TagsMustMatchExactly) {
  const ScratchDirectory scratch;
  scratch.Write("saved_model.pbtxt", kFirstGeneration);
  EXPECT_EQ(LoadModel(scratch.root(), {"train"}).value().graph.size(), 0);
  EXPECT_THAT(LoadModel(scratch.root(), {"serve", "gpu"}),
              FailsWith(StatusCode::kNotFound, "{gpu,serve}; the model has {train}, {serve}"));
}

TEST(ModelTest, ErrorsNameThePath) {
  const ScratchDirectory scratch;
  EXPECT_THAT(LoadModel(scratch.Path("absent")), FailsWith(StatusCode::kNotFound, "absent"));
  EXPECT_THAT(LoadModel(scratch.root()), FailsWith(StatusCode::kNotFound, "is not a SavedModel"));
  scratch.Write("old/saved_model.pb", "\x08\x01\x12\x7f");
  EXPECT_THAT(LoadModel(scratch.root()),
              FailsWith(StatusCode::kNotFound, "did you mean '" + scratch.Path("old")));
  EXPECT_THAT(LoadModel(scratch.Path("old")),
              FailsWith(StatusCode::kInvalidArgument, "saved_model.pb' is not a SavedModel"));
}

TEST(ModelTest, FrozenGraphMayHaveASavedModelsName) {
  const ScratchDirectory scratch;
  ASSERT_OK(WriteGraphDef(GraphFromText("a = NoOp()"), scratch.Path("saved_model.pb")));
  EXPECT_EQ(LoadModel(scratch.Path("saved_model.pb")).value().graph.size(), 1);
}

}  // namespace
}  // namespace frit
