#include "tests/support/codegen/recorded_cases.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <stdexcept>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "codegen/from_tensorflow/lowering/lower_graph.h"
#include "tests/support/runtime/graph_text.h"

namespace frit {
namespace {

constexpr const char* kHeader = "frit-recorded-cases 1";

// A complex tensor is written as "complex" and its real pairs.
Tensor ReadTensor(absl::string_view text) {
  if (text == "unspecified") return {};
  if (!absl::ConsumePrefix(&text, "complex ")) return TensorFromText(text);
  const Tensor pairs = TensorFromText(text);
  return FromIrTensor(pairs,
                      pairs.dtype() == DType::kFloat32 ? DType::kComplex64 : DType::kComplex128);
}

// The spacing of numbers near 1, and the least normal number.
std::pair<double, double> PrecisionOf(DType dtype) {
  switch (dtype) {
    case DType::kFloat16: return {0x1p-10, 0x1p-14};
    case DType::kBFloat16: return {0x1p-7, FLT_MIN};
    case DType::kFloat32: return {FLT_EPSILON, FLT_MIN};
    default: return {DBL_EPSILON, DBL_MIN};
  }
}

// Empty if the element agrees.
std::string ElementDifference(const Tensor& actual, const Tensor& expected, int64_t i,
                              const RecordedCase& recorded) {
  if (expected.dtype() == DType::kString) {
    const std::string& got = actual.elements<std::string>()[i];
    const std::string& want = expected.elements<std::string>()[i];
    return got == want ? "" : absl::StrCat("'", got, "' for '", want, "'");
  }
  if (!IsFloat(expected.dtype())) {
    const bool equal = actual.IntegerAt(i) == expected.IntegerAt(i);
    return equal ? "" : absl::StrCat(actual.IntegerAt(i), " for ", expected.IntegerAt(i));
  }
  const double got = actual.DoubleAt(i);
  const double want = expected.DoubleAt(i);
  const auto [epsilon, tiny] = PrecisionOf(expected.dtype());
  const double allowed = recorded.ulps * epsilon * (std::abs(want) + recorded.scale) + tiny;
  const bool agrees = std::isfinite(want) ? std::abs(got - want) <= allowed
                                          : got == want || (std::isnan(got) && std::isnan(want));
  return agrees ? "" : absl::StrFormat("%.17g for %.17g", got, want);
}

std::string Difference(const Tensor& actual, const Tensor& expected, const RecordedCase& recorded) {
  if (!expected.valid()) return "";
  if (!actual.valid()) return " is missing";
  if (actual.dtype() != expected.dtype() || actual.shape() != expected.shape()) {
    return absl::StrCat(" is ", actual.TypeToString(), ", not ", expected.TypeToString());
  }
  const Tensor got = AsIrTensor(actual);
  const Tensor want = AsIrTensor(expected);
  std::string text;
  for (int64_t i = 0; i < want.size() && text.size() < 150; ++i) {
    const std::string difference = ElementDifference(got, want, i, recorded);
    if (!difference.empty()) absl::StrAppend(&text, " [", i, "] ", difference, ";");
  }
  return text.empty() ? text : absl::StrCat(", ", expected.TypeToString(), ", has", text);
}

}  // namespace

std::pair<std::string, std::string> SplitWord(absl::string_view text) {
  return absl::StrSplit(text, absl::MaxSplits(' ', 1));
}

void ReadRecordedField(RecordedCase& recorded, absl::string_view field) {
  const auto [key, text] = SplitWord(field);
  if (key == "input" || key == "variable") {
    const Tensor value = ReadTensor(text);
    recorded.inputs.push_back({value.dtype(), value, key == "variable"});
  } else if (key == "uninitialized") {
    recorded.inputs.push_back({ParseDType(text).value(), {}, true});
  } else if (key == "alias") {
    RecordedCase::Input alias = recorded.inputs.at(std::stoi(text));
    alias.alias_of = std::stoi(text);
    recorded.inputs.push_back(std::move(alias));
  } else if (key == "steps") {
    recorded.steps = std::stoi(text);
  } else if (key == "output") {
    recorded.expected.outputs.push_back(ReadTensor(text));
  } else if (key == "after") {
    const auto [input, value] = SplitWord(text);
    recorded.expected.variables[std::stoi(input)] = ReadTensor(value);
  } else if (key == "error") {
    recorded.error = static_cast<absl::StatusCode>(std::stoi(text));
  } else if (key == "tolerance") {
    const auto [ulps, scale] = SplitWord(text);
    recorded.ulps = std::stod(ulps);
    recorded.scale = std::stod(scale);
  } else {
    throw std::invalid_argument(absl::StrCat(recorded.location, ": unknown field ", key));
  }
}

std::vector<std::filesystem::path> RecordedFiles(const std::string& directory) {
  const char* moved = std::getenv("FRIT_RECORDED_DIR");
  const std::filesystem::directory_iterator entries(
      std::filesystem::path(moved != nullptr ? moved : FRIT_SOURCE_DIR "/tests/codegen/ops") /
      directory);
  std::vector<std::filesystem::path> files(begin(entries), end(entries));
  std::ranges::sort(files);
  return files;
}

std::vector<RecordedCase> ReadRecordedCases(const std::filesystem::path& file) {
  std::ifstream stream(file);
  std::string line;
  if (!std::getline(stream, line) || line != kHeader) {
    throw std::invalid_argument(absl::StrCat(file.string(), " does not start with ", kHeader));
  }
  std::vector<RecordedCase> cases;
  for (int number = 2; std::getline(stream, line); ++number) {
    if (absl::string_view field = line; absl::ConsumePrefix(&field, "  ") && !cases.empty()) {
      ReadRecordedField(cases.back(), field);
    } else {
      const Graph graph = GraphFromText("node = " + line);
      const Node& node = *graph.nodes().front();
      cases.push_back({absl::StrCat(file.filename().string(), ":", number), node.op, node.attrs});
    }
  }
  if (const char* only = std::getenv("FRIT_RECORDED_OP")) {
    std::erase_if(cases, [&](const RecordedCase& recorded) { return recorded.op != only; });
  }
  return cases;
}

testing::AssertionResult AgreesWithRecording(const absl::StatusOr<RecordedCase::Outcome>& actual,
                                             const RecordedCase& recorded) {
  const auto failure = [&] {
    return testing::AssertionFailure() << recorded.location << " " << recorded.op << ": ";
  };
  if (actual.status().code() != recorded.error) {
    return failure() << "expected " << recorded.error << ", got " << actual.status();
  }
  if (!actual.ok()) return testing::AssertionSuccess();
  const RecordedCase::Outcome& expected = recorded.expected;
  if (actual->outputs.size() != expected.outputs.size()) {
    return failure() << "expected " << expected.outputs.size() << " outputs";
  }
  for (size_t i = 0; i < expected.outputs.size(); ++i) {
    const std::string difference = Difference(actual->outputs[i], expected.outputs[i], recorded);
    if (!difference.empty()) return failure() << "output " << i << difference;
  }
  for (const auto& [input, value] : expected.variables) {
    const std::string difference = Difference(actual->variables.at(input), value, recorded);
    if (!difference.empty()) return failure() << "variable " << input << difference;
  }
  return testing::AssertionSuccess();
}

}  // namespace frit
