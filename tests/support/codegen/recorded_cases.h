#pragma once

#include <gtest/gtest.h>

#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "codegen/executable/backend.h"
#include "codegen/ir/signature.h"
#include "runtime/graph/graph.h"

namespace frit {

class OpRegistry;

// One node, and what uncompiled TensorFlow made of it.
//
// A file starts with its format's version. Each case is a node and indented fields, in the notation
// of graph_text.h: `input`, `variable`, `uninitialized` or `alias` for each input, then `steps`,
// and an `output` for each result, an `after` for each variable, or an `error`. `tolerance` has a
// number of epsilons and a scale: a float may be off by epsilons * (its magnitude + scale). All
// else is exact.
struct RecordedCase {
  struct Input {
    DType dtype;
    Tensor value;  // Not valid() for a variable that was never assigned.
    bool is_variable = false;
    int alias_of = -1;  // An earlier input that is the same variable.
  };
  struct Outcome {
    std::vector<Tensor> outputs;      // Not valid() where TensorFlow leaves one unspecified.
    std::map<int, Tensor> variables;  // By input.
  };

  std::string location;  // "file:line".
  std::string op;
  AttrMap attrs;
  std::vector<Input> inputs;
  int steps = 1;  // The outcome is that of the last.

  absl::StatusCode error = absl::StatusCode::kOk;
  Outcome expected;
  // A float may be off by this many epsilons, relative to itself plus `scale`.
  double ulps = 0;
  double scale = 0;
};

// The files in that directory of tests/codegen/ops, or of $FRIT_RECORDED_DIR, in order.
std::vector<std::filesystem::path> RecordedFiles(const std::string& directory = "recorded");
// Throws on a malformed file. If the environment variable FRIT_RECORDED_OP is set, returns only the
// cases of that op.
std::vector<RecordedCase> ReadRecordedCases(const std::filesystem::path& file);

// The first word, and the rest.
std::pair<std::string, std::string> SplitWord(absl::string_view text);
// Reads one indented line of a case, without its indentation.
void ReadRecordedField(RecordedCase& recorded, absl::string_view field);

testing::AssertionResult AgreesWithRecording(const absl::StatusOr<RecordedCase::Outcome>& actual,
                                             const RecordedCase& recorded);

// Runs cases with the host ops and the lowered ops.
class RecordedCaseRunner {
 public:
  RecordedCaseRunner();
  ~RecordedCaseRunner();

  const OpRegistry& registry() const { return *registry_; }
  absl::StatusOr<RecordedCase::Outcome> RunUncompiled(const RecordedCase& recorded) const;

  bool CanCompile(const RecordedCase& recorded) const;
  // Of a case that it can compile: the node between _Arg and _Retval nodes, and what it is given.
  std::pair<Graph, Signature> GraphOf(const RecordedCase& recorded) const;
  // Runs each case that can be compiled. Any other must have a reason: a host op, a type that is
  // not plain, a hidden counter, or attributes that TensorFlow refuses too.
  void ExpectCompiledToAgree(const std::filesystem::path& file, const Backend& backend);
  // Runs on the back end's device. Kernels are kept for later cases, so use one back end.
  absl::StatusOr<RecordedCase::Outcome> RunCompiled(const RecordedCase& recorded,
                                                    const Backend& backend);

 private:
  std::unique_ptr<OpRegistry> registry_;
  std::map<std::string, std::shared_ptr<const LoadedKernel>> kernels_;
};

}  // namespace frit
