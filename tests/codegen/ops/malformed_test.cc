// Whatever a graph holds, an op gives a result or an error: no crash, and no endless loop.

#include <gmock/gmock.h>

#include <set>

#include "absl/functional/function_ref.h"
#include "absl/strings/str_cat.h"
#include "codegen/backends/cpu/cpu_backend.h"
#include "codegen/executable/backend.h"
#include "runtime/base/limits.h"
#include "runtime/device/cpu_device.h"
#include "runtime/ops/op_registry.h"
#include "tests/support/codegen/recorded_cases.h"

namespace frit {
namespace {

constexpr int64_t kAwkward[] = {0,        -1, -7, INT32_MIN, INT32_MAX, INT64_MIN, (1L << 62) + 3,
                                INT64_MAX};
// An empty tensor can have it at no cost.
constexpr int64_t kVastExtent = 1L << 40;

// Takes a case, and what was changed in it.
using Visit = absl::FunctionRef<void(const RecordedCase&, const std::string&)>;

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
    visit(varied, absl::StrCat("the shape of input ", input, " is ", DimsToString(shape)));
  }
}

// In all inputs that have both axes, so that they may still fit each other.
void VaryEmptyShapes(const RecordedCase& recorded, int empty_axis, int vast_axis, Visit visit) {
  RecordedCase varied = recorded;
  bool has_changed = false;
  for (RecordedCase::Input& input : varied.inputs) {
    if (!input.value.valid() || input.value.rank() <= std::max(empty_axis, vast_axis)) continue;
    Shape shape = input.value.shape();
    shape[vast_axis] = kVastExtent;
    shape[empty_axis] = 0;
    input.value = Tensor::Zeros(input.value.dtype(), shape).value();
    has_changed = true;
  }
  if (has_changed) visit(varied, absl::StrCat("axis ", empty_axis, " empty, ", vast_axis, " vast"));
}

void VaryElements(const Dims& original, absl::FunctionRef<void(const Dims&)> visit) {
  for (const int64_t awkward : kAwkward) {
    Dims elements = original;
    elements[elements.size() / 2] = awkward;
    visit(elements);
    if (elements.size() == 1) continue;
    visit(Dims(elements.size(), awkward));
    if (elements.size() < 4) continue;
    // As a window's lists have them.
    std::fill(elements.begin() + 1, elements.end() - 1, awkward);
    visit(elements);
  }
}

void VaryIntegers(RecordedCase varied, int input, Visit visit) {
  Tensor& value = varied.inputs[input].value;
  if (!IsInteger(value.dtype()) || value.size() == 0) return;
  VaryElements(value.ToDims(), [&](const Dims& elements) {
    value = Tensor::FromIntegers(value.dtype(), value.shape(), elements);
    visit(varied, absl::StrCat("input ", input, " is ", DimsToString(elements)));
  });
}

void VaryAttr(RecordedCase varied, const AttrDef& attr, Visit visit) {
  if (attr.default_value) varied.attrs.emplace(attr.name, *attr.default_value);
  if (!varied.attrs.contains(attr.name)) return;
  AttrValue& value = varied.attrs[attr.name];
  if (auto* number = std::get_if<int64_t>(&value)) {
    VaryElements({*number}, [&](const Dims& elements) {
      *number = elements[0];
      visit(varied, absl::StrCat(attr.name, " is ", *number));
    });
  } else if (auto* list = std::get_if<std::vector<int64_t>>(&value); list && !list->empty()) {
    VaryElements({list->begin(), list->end()}, [&](const Dims& elements) {
      list->assign(elements.begin(), elements.end());
      visit(varied, absl::StrCat(attr.name, " is ", DimsToString(elements)));
    });
    list->clear();
    visit(varied, attr.name + " is empty");
  }
}

void EmptyInputLists(const RecordedCase& recorded, const OpDef& def, Visit visit) {
  Node node{.attrs = recorded.attrs, .inputs = std::vector<Output>(recorded.inputs.size())};
  ASSERT_TRUE(def.Complete(node).ok()) << recorded.location;
  RecordedCase varied = recorded;
  varied.inputs.clear();
  varied.expected = {};
  for (int i = 0; i < std::ssize(recorded.inputs); ++i) {
    const ArgDef& arg = def.InputArg(node, i);
    if (!arg.number_attr.empty()) {
      varied.attrs[arg.number_attr] = int64_t{0};
    } else if (!arg.type_list_attr.empty()) {
      varied.attrs[arg.type_list_attr] = std::vector<DType>();
    } else {
      varied.inputs.push_back(recorded.inputs[i]);
    }
  }
  if (varied.inputs.size() < recorded.inputs.size()) visit(varied, "its lists are empty");
}

void Vary(const RecordedCase& recorded, const OpDef& def, Visit visit) {
  for (int input = 0; input < std::ssize(recorded.inputs); ++input) {
    if (!recorded.inputs[input].value.valid()) continue;
    VaryShapes(recorded, input, visit);
    VaryIntegers(recorded, input, visit);
  }
  for (int axes = 0; axes < 16; ++axes) VaryEmptyShapes(recorded, axes / 4, axes % 4, visit);
  for (const AttrDef& attr : def.attrs) VaryAttr(recorded, attr, visit);
  EmptyInputLists(recorded, def, visit);
}

TEST(MalformedNodeTest, GivesAResultOrAnError) {
  const Limits limits = {.tensor_bytes = 1 << 20};
  const ScopedLimits scoped(limits);
  RecordedCaseRunner runner;
  CpuDevice device(1);
  const std::unique_ptr<Backend> backend = CreateCpuBackend(device).value();
  const auto run = [&](const RecordedCase& varied, const std::string& change) {
    SCOPED_TRACE(absl::StrCat(varied.location, ": ", varied.op, " where ", change));
    const absl::Status status = runner.RunUncompiled(varied).status();
    EXPECT_TRUE(status.ok() || !status.message().empty());
    if (!status.ok() || !runner.CanCompile(varied)) return;
    // A launch would leave these two to the uncompiled kernel.
    const absl::Status compiled = runner.RunCompiled(varied, *backend).status();
    EXPECT_TRUE(compiled.ok() || absl::IsResourceExhausted(compiled) ||
                absl::IsUnimplemented(compiled))
        << compiled;
  };
  std::set<std::string> done;
  for (const std::filesystem::path& file : RecordedFiles()) {
    for (const RecordedCase& recorded : ReadRecordedCases(file)) {
      const OpDef* def = runner.registry().Find(recorded.op);
      if (def == nullptr || recorded.error != absl::StatusCode::kOk) continue;
      if (done.insert(recorded.op).second) Vary(recorded, *def, run);
    }
  }
  EXPECT_THAT(done, testing::IsSupersetOf({"Conv2D", "SparseConcat"}));
}

}  // namespace
}  // namespace frit
