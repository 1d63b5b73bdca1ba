// TensorFlow's recorded graphs in whole sessions: uncompiled, on the CPU and on the GPU.

#include "tests/support/jit/recorded_graphs.h"

#include <gmock/gmock.h>

#include <fstream>
#include <set>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "jit/session/builtin_ops.h"
#include "runtime/functions/function_library.h"
#include "tests/support/jit/gpu_session.h"
#include "tests/support/runtime/graph_text.h"

namespace frit {
namespace {

using ::testing::IsEmpty;

class RecordedGraphTest : public testing::TestWithParam<RecordedGraph> {
 protected:
  static void ReplayCompiled(TestSession session) {
    const LastRun last = ReplayRecording(GetParam(), session);
    if (!GetParam().is_one_launch) return;
    EXPECT_EQ(last.launches, 1);
    EXPECT_THAT(last.unclustered_ops,
                testing::Each(testing::AnyOf(kArgOp, kRetvalOp, "Const", "VarHandleOp", "NoOp")));
    EXPECT_EQ(session.count(Counter::kFallbackRuns), 0);
  }
};

TEST_P(RecordedGraphTest, Uncompiled) {
  TestSession session(GetParam().text, "--auto_jit=off");
  EXPECT_EQ(ReplayRecording(GetParam(), session).launches, 0);
}

TEST_P(RecordedGraphTest, OnTheCpu) { ReplayCompiled(TestSession(GetParam().text)); }

TEST_P(RecordedGraphTest, OnTheGpu) { ReplayCompiled(GpuSession(GetParam().text)); }

INSTANTIATE_TEST_SUITE_P(, RecordedGraphTest, testing::ValuesIn(RecordedGraphs()),
                         testing::PrintToStringParamName());

std::set<std::string> RecordedOps() {
  std::set<std::string> ops;
  for (const std::filesystem::path& file : RecordedFiles()) {
    for (const RecordedCase& recorded : ReadRecordedCases(file)) {
      if (recorded.error == absl::StatusCode::kOk) ops.insert(recorded.op);
    }
  }
  for (const RecordedGraph& recorded : RecordedGraphs()) {
    const Graph graph = GraphFromText(recorded.text);
    for (const Node* node : graph.nodes()) ops.insert(node->op);
    if (graph.library == nullptr) continue;
    for (const auto& [name, function] : graph.library->functions()) {
      for (const FunctionNode& node : function.nodes) ops.insert(node.op);
    }
  }
  return ops;
}

TEST(OpCoverageTest, EveryListedOpHasARecordedCase) {
  std::set<std::string> covered = RecordedOps();
  // These stand for feeds and fetches. Frit's own ops serve ones that TensorFlow knows.
  covered.insert({kArgOp, kRetvalOp});
  covered.insert("XlaCallModule");  // Its answers are JAX's, in tests/jit/stablehlo.
  std::vector<std::string> missing;
  for (const ListedOp& op : ListedOps()) {
    if (!covered.contains(op.name) && !absl::StartsWith(op.name, "_Frit"))
      missing.push_back(op.name);
  }
  EXPECT_THAT(missing, IsEmpty());
}

}  // namespace
}  // namespace frit
