#include "tests/support/jit/test_session.h"

#include <gtest/gtest.h>

#include <stdexcept>

#include "absl/strings/str_split.h"
#include "jit/session/builtin_ops.h"
#include "jit/session/variables.h"
#include "runtime/base/status.h"
#include "runtime/files/file_access.h"
#include "runtime/formats/graph_def.h"
#include "tests/support/runtime/graph_text.h"

namespace frit {
namespace {

void Require(const absl::Status& status) {
  if (!status.ok()) throw std::runtime_error(status.ToString());
}

template <typename T>
T Take(absl::StatusOr<T> result) {
  Require(result.status());
  return *std::move(result);
}

}  // namespace

Model ModelFromText(absl::string_view graph) {
  const Graph resolved = ResolvedGraphFromText(graph, BuiltinOps());
  const std::string bytes = Take(SerializeGraphDef(resolved, Encoding::kBinary));
  return {.graph = Take(ParseGraphDef(bytes, Encoding::kBinary)),
          .files = {GrantDirectory(testing::TempDir(), FileUse::kWrite)}};
}

std::vector<double> Elements(const Tensor& tensor) {
  std::vector<double> elements(tensor.size());
  for (int64_t i = 0; i < tensor.size(); ++i) elements[i] = tensor.DoubleAt(i);
  return elements;
}

TestSession::TestSession(absl::string_view graph, absl::string_view flags, SessionOptions options)
    : TestSession(ModelFromText(graph), flags, std::move(options)) {}

TestSession::TestSession(Model model, absl::string_view flags, SessionOptions options) {
  for (const absl::string_view flag : absl::StrSplit(flags, ' ', absl::SkipEmpty())) {
    Require(ApplyFlag(flag, options.flags));
  }
  session_ = Take(Session::Create(std::move(model), options));
}

absl::StatusOr<std::vector<Tensor>> TestSession::Run(const NamedTensors& feeds,
                                                     std::vector<std::string> fetches,
                                                     std::vector<std::string> targets) {
  CallSpec spec{.fetches = std::move(fetches), .targets = std::move(targets)};
  std::vector<const Tensor*> inputs;
  for (const auto& [name, value] : feeds) {
    spec.feeds.push_back(name);
    inputs.push_back(&value);
  }
  FRIT_ASSIGN_OR_RETURN(const Call* call, session_->Prepare(spec));
  std::vector<Tensor> outputs(call->output_names().size());
  FRIT_RETURN_IF_ERROR(call->Run(inputs, outputs));
  return outputs;
}

std::vector<double> TestSession::Fetch(const std::string& fetch, const NamedTensors& feeds) {
  return Elements(Take(Run(feeds, {fetch}))[0]);
}

void TestSession::Assign(const std::string& variable, absl::string_view value) {
  Require(AssignVariable(*session_, variable, TensorFromText(value)));
}

std::vector<double> TestSession::Read(const std::string& variable) {
  return Elements(Take(ReadVariable(*session_, variable)));
}

}  // namespace frit
