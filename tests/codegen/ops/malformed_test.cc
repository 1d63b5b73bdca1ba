// Whatever a graph holds, a lowering gives a result or an error: no crash, and no endless loop.

#include <gmock/gmock.h>

#include <limits>
#include <set>

#include "absl/functional/function_ref.h"
#include "runtime/ops/op_registry.h"
#include "tests/support/codegen/recorded_cases.h"

namespace frit {
namespace {

// Large values are too large to allocate, so that none of them takes long.
constexpr int64_t kAwkward[] = {0, -1, -7, std::numeric_limits<int64_t>::min(),
                                (int64_t{1} << 62) + 3};

using Visit = absl::FunctionRef<void(const RecordedCase&)>;

void VaryShapes(RecordedCase varied, int input, Visit visit) {
  Tensor& value = varied.inputs[input].value;
  const Tensor original = value;
  std::vector<Shape> shapes = {{}, {0}, {3}, original.shape()};
  shapes.back().push_back(1);
  for (int axis = 0; axis < original.rank(); ++axis) {
    for (const int64_t extent : {0, 1}) shapes.emplace_back(original.shape())[axis] = extent;
  }
  for (const Shape& shape : shapes) {
    value = Tensor::Zeros(original.dtype(), shape).value();
    visit(varied);
  }
}

void VaryIntegers(RecordedCase varied, int input, Visit visit) {
  Tensor& value = varied.inputs[input].value;
  if (!IsInteger(value.dtype()) || value.size() == 0) return;
  const Dims original = value.ToDims();
  for (const int64_t awkward : kAwkward) {
    Dims elements = original;
    elements[elements.size() / 2] = awkward;
    value = Tensor::FromIntegers(value.dtype(), value.shape(), elements);
    visit(varied);
  }
}

void VaryAttr(RecordedCase varied, const std::string& name, Visit visit) {
  auto* number = std::get_if<int64_t>(&varied.attrs[name]);
  auto* list = std::get_if<std::vector<int64_t>>(&varied.attrs[name]);
  if (list != nullptr && !list->empty()) number = &(*list)[list->size() / 2];
  if (number == nullptr) return;
  for (const int64_t awkward : kAwkward) {
    *number = awkward;
    visit(varied);
  }
  if (list == nullptr) return;
  list->clear();
  visit(varied);
}

TEST(MalformedNodeTest, GivesAResultOrAnError) {
  const RecordedCaseRunner runner;
  const auto run = [&](const RecordedCase& varied) {
    const absl::Status status = runner.RunUncompiled(varied).status();
    EXPECT_TRUE(status.ok() || !status.message().empty()) << varied.location;
  };
  std::set<std::string> done;
  for (const std::filesystem::path& file : RecordedFiles()) {
    for (const RecordedCase& recorded : ReadRecordedCases(file)) {
      const OpDef* def = runner.registry().Find(recorded.op);
      if (def == nullptr || def->lowering == nullptr || recorded.error != absl::StatusCode::kOk)
        continue;
      if (!done.insert(recorded.op).second) continue;
      for (int input = 0; input < std::ssize(recorded.inputs); ++input) {
        if (!recorded.inputs[input].value.valid()) continue;
        VaryShapes(recorded, input, run);
        VaryIntegers(recorded, input, run);
      }
      for (const auto& [name, value] : recorded.attrs) VaryAttr(recorded, name, run);
    }
  }
  EXPECT_THAT(done, testing::Contains("Conv2D"));
}

}  // namespace
}  // namespace frit
