#include <gmock/gmock.h>

#include <filesystem>

#include "tests/jit/cli/process.h"

namespace frit {
namespace {

using ::testing::HasSubstr;
using AheadOfTimeTest = ProgramTest;

TEST_F(AheadOfTimeTest, DescribesWhatItWroteWhateverTheEnvironmentSays) {
  environment_ = "FRIT_FLAGS=--auto_jit=off ";
  const Json summary =
      Ask("compile regression --signature train --shape x=4,3 --shape y=4 "
          "--aot 'new dir/out' --class demo::Fit --arch=neoverse-n1");
  EXPECT_EQ(summary["class"], "demo::Fit");
  EXPECT_EQ(summary["target"], "neoverse-n1");
  EXPECT_EQ(summary["arguments"][0], Json::parse(R"(
    {"name": "x", "identifier": "x", "dtype": "float32", "shape": [4, 3], "fixed": false})"));
  EXPECT_EQ(summary["variables"].size(), 3);
  EXPECT_THAT(summary["files"].get<std::vector<std::string>>(),
              testing::IsSupersetOf({"new dir/out/regression.hpp", "new dir/out/libregression.a"}));
  for (const Json& file : summary["files"]) {
    EXPECT_GT(std::filesystem::file_size(scratch_.Path(file.get<std::string>())), 0);
  }
}

TEST_F(AheadOfTimeTest, MistakesAreNamed) {
  const auto expect = [&](const std::string& options, int status, const char* message) {
    EXPECT_EQ(Frit("compile encoder --inputs encoder/inputs.npz " + options), status) << options;
    EXPECT_THAT(err_, HasSubstr(message));
  };
  expect("--class Net", 2, "need --aot");
  expect("--aot=", 2, "expected the directory");
  expect("--aot out --inputs encoder/inputs.npz", 2, "one --inputs");
  expect("--aot out --name ../up", 1, "the name '../up'");
  expect("--aot out --device=gpu --arch=sm_90", 1, "for CPUs");
  expect("--aot encoder/inputs.npz/out", 1, "cannot create the directory 'encoder/inputs.npz/out'");
  EXPECT_FALSE(std::filesystem::exists(scratch_.Path("out")));
}

}  // namespace
}  // namespace frit
