#include "jit/aot/identifiers.h"

#include "tests/support/status_matchers.h"

namespace frit::aot {
namespace {

using ::testing::ElementsAre;

std::vector<std::string> Names(const std::vector<std::string>& names) {
  return MemberNames(names, "result");
}

TEST(IdentifiersTest, GraphNamesBecomeSnakeCase) {
  EXPECT_THAT(Names({"dense/BiasAdd:0", "split:1", "LSTMCell", "_a__b_", "Conv2D", "größe"}),
              ElementsAre("dense_bias_add", "split_1", "lstm_cell", "a_b", "conv2d", "gr_e"));
}

TEST(IdentifiersTest, KeywordsMacrosAndNumbersAreAvoided) {
  EXPECT_THAT(Names({"class", "Switch", "errno", "0", "", "日本"}),
              ElementsAre("class_", "switch_", "errno_", "result_0", "result", "result_2"));
}

TEST(IdentifiersTest, ClashesGetNumbersAndExactNamesKeepTheirs) {
  EXPECT_THAT(Names({"a/b", "A_B", "a_b", "a_b_2", "a_b:0", "int", "Int"}),
              ElementsAre("a_b_3", "a_b_4", "a_b", "a_b_2", "a_b_5", "int_", "int_2"));
}

TEST(IdentifiersTest, FilesAndClassesAreNamedAfterTheModel) {
  EXPECT_EQ(FileStemFor("/models/MobileNet-v2.pb"), "mobile_net_v2");
  EXPECT_EQ(FileStemFor("/models/encoder/"), "encoder");
  EXPECT_EQ(FileStemFor("/models/encoder/saved_model.pb"), "encoder");
  EXPECT_EQ(FileStemFor("/models/encoder/7"), "model_7");
  EXPECT_EQ(FileStemFor(""), "model");
  EXPECT_EQ(ClassNameFor("mobile_net_v2"), "MobileNetV2");
  EXPECT_EQ(ClassNameFor("3-d"), "Model3D");
  EXPECT_EQ(ClassNameFor("results"), "ResultsModel");
  EXPECT_EQ(ClassNameFor("e_o_f"), "EOFModel");
}

TEST(IdentifiersTest, NamesThatWouldNotCompileAreRefused) {
  constexpr auto kInvalid = absl::StatusCode::kInvalidArgument;
  EXPECT_OK(CheckClassName("vision::v2::Net"));
  for (const std::string name : {"a b", "::A", "A::", "9", "int::A", "Run", "std::A", "A{};"}) {
    EXPECT_THAT(CheckClassName(name), FailsWith(kInvalid, name));
  }
  EXPECT_OK(CheckFileStem("net-v2_1"));
  for (const std::string name : {"../net", "a\"b", "-o", "a b"}) {
    EXPECT_THAT(CheckFileStem(name), FailsWith(kInvalid, name));
  }
}

}  // namespace
}  // namespace frit::aot
