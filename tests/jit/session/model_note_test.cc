#include "jit/session/model_note.h"

#include "runtime/formats/graph_def.h"
#include "tests/support/status_matchers.h"

namespace frit {
namespace {

Model Noted() {
  Model model;
  model.signatures["s"].inputs["x"] = {"in:0", DType::kInt32, {Dims{-1}}, Tensor::Scalar(7)};
  model.signatures["s"].outputs["y"] = {"out:1"};
  model.saver = {"file:0", "save:0", "restore"};
  model.setup = {{"restoring", {{"file:0", Tensor::Scalar<std::string>("relative")}}, "restore"}};
  AddModelNote(model);
  return {*ParseGraphDef(*SerializeGraphDef(model.graph, Encoding::kText), Encoding::kText)};
}

TEST(ModelNoteTest, SurvivesAGraphDef) {
  Model model = Noted();
  ASSERT_OK(ReadModelNote(model));
  const SignatureTensor& x = model.signatures["s"].inputs["x"];
  EXPECT_EQ(x.tensor + DTypeName(x.dtype) + x.shape.ToString(), "in:0int32[?]");
  EXPECT_EQ(x.default_value.IntegerAt(0), 7);
  EXPECT_EQ(model.signatures["s"].outputs["y"].tensor, "out:1");
  EXPECT_EQ(model.saver->save_tensor, "save:0");
  EXPECT_THAT(model.setup.at(0).feeds.at(0).second.elements<std::string>()[0],
              testing::MatchesRegex("/.*relative"));
}

TEST(ModelNoteTest, AnyMissingFieldIsAnError) {
  const Model intact = Noted();
  for (const auto& [name, value] : intact.graph.nodes()[0]->attrs) {
    Model model = Noted();
    model.graph.nodes()[0]->attrs.erase(name);
    EXPECT_FALSE(ReadModelNote(model).ok()) << name;
  }
}

}  // namespace
}  // namespace frit
