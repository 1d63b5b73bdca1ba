// A command destroys nothing that it reads, and leaves nothing behind.

#include <gmock/gmock.h>

#include <filesystem>
#include <string>
#include <utility>

#include "tests/jit/cli/process.h"

namespace frit {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

using OwnFilesTest = ProgramTest;

TEST_F(OwnFilesTest, NoOutputMayBeASource) {
  const std::string encoder = " encoder --inputs encoder/inputs.npz ";
  const std::string graph = "encoder/saved_model.pb";
  fs::create_symlink(scratch_.Path(graph), scratch_.Path("link.pb"));
  ASSERT_EQ(Frit("run" + encoder + "--save kept"), 0) << err_;
  ASSERT_EQ(Frit("rewrite encoder -o rewritten.pb"), 0) << err_;
  for (const auto& [command, file] : std::initializer_list<std::pair<std::string, std::string>>{
           {"rewrite encoder -o ", graph},
           {"rewrite encoder -o ", "encoder/variables/variables.index"},
           {"rewrite rewritten.pb -o ", "rewritten.pb"},
           {"run" + encoder + "--outputs ", "./encoder/inputs.npz"},
           {"run" + encoder + "--outputs ", "link.pb"},
           {"run" + encoder + "--outputs ", "encoder/variables/variables.data-00000-of-00001"},
           {"run" + encoder + "--restore kept --outputs ", "kept.index"},
           {"run" + encoder + "--report=", graph},
           {"run" + encoder + "--report=", "encoder/inputs.npz"},
           {"run rewritten.pb --inputs encoder/inputs.npz --outputs ", graph},
           {"explain" + encoder + "--html ", graph},
           {"bench" + encoder + "--trace ", "encoder/inputs.npz"}}) {
    const std::string before = FileText(scratch_.Path(file));
    EXPECT_EQ(Frit(command + file), 1) << command << file;
    EXPECT_THAT(err_, HasSubstr("'" + file + "' would destroy"));
    EXPECT_TRUE(!before.empty() && FileText(scratch_.Path(file)) == before) << command << file;
  }
  EXPECT_EQ(Frit("check" + encoder + "--reproducer encoder/inputs"), 1);
  EXPECT_EQ(Frit("run" + encoder + "--save encoder/variables/variables"), 0) << err_;
}

TEST_F(OwnFilesTest, TheNextWriterRemovesWhatAKilledOneLeft) {
  // A SavedModel's own graph saves into a directory beside the prefix, and then moves the files.
  fs::create_directory(scratch_.Path("kept_temp"));
  const auto left = {"y.npz.tmp-77-0", "kept_temp/part-00000-of-00001.staged-77-1",
                     "kept_temp/part-00000-of-00001.staged-77-2.tmp-77-3", "kept.index.tmp-77-4"};
  for (const char* name : left) scratch_.Write(name, "half");
  const std::string users = scratch_.Write("y.npz.tmp-mine", "whole");
  ASSERT_EQ(Frit(RunCommand("y.npz") + "--save kept"), 0) << err_;
  for (const char* name : left) EXPECT_FALSE(fs::exists(scratch_.Path(name))) << name;
  EXPECT_EQ(FileText(users), "whole");
}

}  // namespace
}  // namespace frit
