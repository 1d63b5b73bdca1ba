#include "jit/session/input_file.h"

#include <cmath>
#include <filesystem>
#include <utility>

#include "absl/strings/str_join.h"
#include "codegen/evaluator/convert.h"
#include "jit/session/sample_inputs.h"
#include "runtime/arrays/npz.h"
#include "runtime/base/status.h"
#include "runtime/ops/op_registry.h"

namespace frit {
namespace {

// What numpy.savez calls an array that was given no name.
constexpr const char* kUnnamed = "arr_0";

absl::StatusOr<std::string> InputForLoneArray(const Model& model, const CallSpec& spec,
                                              const std::string& path) {
  FRIT_ASSIGN_OR_RETURN(const auto inputs, NeededInputs(model, spec));
  if (inputs.size() == 1) return inputs.begin()->first;
  const std::string stem = std::filesystem::path(path).stem();
  std::vector<std::string> names;
  names.reserve(inputs.size());
  for (const auto& [name, input] : inputs) {
    if (name == stem || input.tensor == SplitTensorName(stem).first) return name;
    names.push_back(name);
  }
  return InvalidArgument("'", path, "' does not say which input its array is for; name the file ",
                         "after one (",
                         names.empty() ? "there are none" : absl::StrJoin(names, ", "),
                         "), or use numpy.savez(FILE, NAME=array)");
}

// Invalid if the graph cannot tell, which preparing the call then reports.
DType TypeOfFeed(const Session& session, const Feed& feed) {
  const auto [name, index] = SplitTensorName(feed.tensor);
  const Node* node = session.model().graph.FindNode(name);
  const OpDef* def = node != nullptr ? session.environment().registry->Find(node->op) : nullptr;
  if (def == nullptr) return feed.fallback_dtype;
  Node completed = *node;
  const std::vector<DType> types = def->Complete(completed).value_or(std::vector<DType>());
  return index < std::ssize(types) ? types[index] : feed.fallback_dtype;
}

bool MayConvert(DType from, DType to) {
  return from != to && ((IsInteger(from) && IsInteger(to)) || (IsFloat(from) && IsFloat(to)) ||
                        (from == DType::kInt64 && IsFloat(to)) ||
                        (from == DType::kComplex128 && to == DType::kComplex64));
}

// Whether an element has kept its value, but for rounding.
bool Survived(const Tensor& before, const Tensor& after, int64_t i) {
  if (!IsInteger(after.dtype())) {
    return std::isfinite(after.DoubleAt(i)) || !std::isfinite(before.DoubleAt(i));
  }
  return before.DoubleAt(i) == after.DoubleAt(i);
}

absl::StatusOr<Tensor> ConvertFeed(const Tensor& array, DType dtype) {
  FRIT_ASSIGN_OR_RETURN(Tensor converted, Tensor::Allocate(dtype, array.shape()));
  if (IsComplex(dtype)) {
    std::ranges::transform(array.elements<std::complex<double>>(),
                           converted.mutable_elements<std::complex<float>>().begin(),
                           [](std::complex<double> z) { return std::complex<float>(z); });
  } else {
    ir::eval::ConvertElements(array.dtype(), array.data(), dtype, converted.mutable_data(),
                              array.size());
  }
  for (int64_t i = 0, size = array.size(); i < size; ++i) {
    if (Survived(array, converted, i)) continue;
    return InvalidArgument("it must be ", DTypeName(dtype), ", but holds ",
                           IsSignedInteger(array.dtype()) ? absl::StrCat(array.IntegerAt(i))
                                                          : absl::StrCat(array.DoubleAt(i)));
  }
  return converted;
}

}  // namespace

absl::StatusOr<NamedTensors> ReadInputFile(const Session& session, CallSpec spec,
                                           const std::string& path) {
  const ScopedLimits limits(session.flags().limits);
  const Model& model = session.model();
  NamedTensors arrays;
  if (IsNpyFile(path)) {
    FRIT_ASSIGN_OR_RETURN(Tensor array, ReadNpy(path));
    arrays.emplace_back(kUnnamed, std::move(array));
  } else {
    FRIT_ASSIGN_OR_RETURN(arrays, ReadNpz(path));
  }
  if (arrays.size() == 1 && arrays[0].first == kUnnamed && !model.graph.FindNode(kUnnamed)) {
    FRIT_ASSIGN_OR_RETURN(arrays[0].first, InputForLoneArray(model, spec, path));
  }

  spec.feeds.clear();
  for (const auto& [name, array] : arrays) spec.feeds.push_back(name);
  FRIT_ASSIGN_OR_RETURN(const BoundCall call, BindCall(model, spec));
  for (size_t i = 0; i < arrays.size(); ++i) {
    auto& [name, array] = arrays[i];
    const DType dtype = TypeOfFeed(session, call.request.feeds[i]);
    if (!MayConvert(array.dtype(), dtype)) continue;
    absl::StatusOr<Tensor> converted = ConvertFeed(array, dtype);
    FRIT_RETURN_IF_ERROR(Annotate(converted.status(), "array '", name, "' of '", path, "'"));
    array = *std::move(converted);
  }
  return arrays;
}

}  // namespace frit
