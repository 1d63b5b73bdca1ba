// Files that a released version wrote, which every later one must read.

#include "tests/jit/cli/process.h"

namespace frit {
namespace {

using StoredFormatTest = ProgramTest;

TEST_F(StoredFormatTest, FirstRewrittenGraphRunsByItsSignature) {
  WriteNpz(scratch_.Path("x.npz"), {{"input", Tensor::Of<float>({1}, {3})}});
  const Json run = Ask("run '" FRIT_SOURCE_DIR
                       "/tests/jit/cli/data/rewritten_1.pbtxt' --inputs x.npz --outputs y.npz");
  EXPECT_EQ(run["stats"]["launches"], 1);
  EXPECT_EQ(ReadNpz(scratch_.Path("y.npz")).at("output").values<float>()[0], -9);
}

}  // namespace
}  // namespace frit
