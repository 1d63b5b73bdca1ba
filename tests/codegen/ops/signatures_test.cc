#include <gtest/gtest.h>

#include <fstream>

#include "absl/strings/str_split.h"
#include "runtime/ops/op_registry.h"
#include "tests/support/codegen/recorded_cases.h"
#include "tests/support/runtime/graph_text.h"

namespace frit {
namespace {

// The notation does not say what an empty list is a list of.
bool IsEmptyList(const AttrValue& value) {
  return std::visit(
      [](const auto& held) {
        if constexpr (requires { held.empty(); }) return held.empty();
        return false;
      },
      static_cast<const AttrValue::variant&>(value));
}

template <typename... Types>
bool EqualAsOneOf(const AttrValue& a, const AttrValue& b) {
  return ((std::holds_alternative<Types>(a) && std::holds_alternative<Types>(b) &&
           std::get<Types>(a) == std::get<Types>(b)) ||
          ...);
}

bool AreEqual(const AttrValue& a, const AttrValue& b) {
  return (IsEmptyList(a) && IsEmptyList(b)) ||
         EqualAsOneOf<bool, int64_t, float, std::string, DType, std::vector<int64_t>,
                      std::vector<float>>(a, b);
}

// Exporters strip attributes that have their defaults, and function bodies pick outputs by name,
// also those that Frit writes for TensorFlow to run.
void ExpectSameInterface(const OpDef& def, const AttrMap& defaults,
                         const std::vector<std::string>& outputs) {
  for (const AttrDef& attr : def.attrs) {
    if (const auto expected = defaults.find(attr.name); expected != defaults.end()) {
      EXPECT_TRUE(attr.default_value && AreEqual(*attr.default_value, expected->second))
          << def.name << " has the wrong default for " << attr.name;
    }
  }
  ASSERT_EQ(def.outputs.size(), outputs.size()) << def.name;
  for (size_t i = 0; i < outputs.size(); ++i) {
    EXPECT_EQ(def.outputs[i].name, outputs[i]) << def.name;
  }
}

TEST(SignaturesTest, DefaultsAndOutputNamesAreTensorFlows) {
  std::ifstream file(FRIT_SOURCE_DIR "/tests/codegen/ops/signatures.txt");
  std::string line;
  std::getline(file, line);
  ASSERT_EQ(line, "frit-recorded-signatures 1");
  const RecordedCaseRunner runner;
  while (std::getline(file, line)) {
    const Graph graph = GraphFromText("node = " + line);
    const Node& node = *graph.nodes().front();
    if (node.op.ends_with("PartitionedCall")) continue;  // Inlined, and so not in the registry.
    const OpDef* def = runner.registry().Find(node.op);
    ASSERT_NE(def, nullptr) << node.op;
    ExpectSameInterface(*def, node.attrs,
                        absl::StrSplit(line.substr(line.rfind('#') + 1), ' ', absl::SkipEmpty()));
  }
}

}  // namespace
}  // namespace frit
