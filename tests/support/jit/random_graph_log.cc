#include "tests/support/jit/random_graph_log.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "tests/support/jit/random_graph_steps.h"

namespace frit::random_graphs {

TurnLog::TurnLog(Scope& scope, Matrix model, const std::string& limit)
    : scope_(scope), model_(std::move(model)) {
  using enum Kind;
  kind_ = scope.random().Among({kNone, kNone, kNone, kNone, kReserved, kReserved, kRewritten, kRead,
                                kGrowing, kPushed, kArray, kGrowingArray, kConcatenated});
  if (kind_ == kNone) return;
  // Inside another loop or conditional, the stack of such a log has a shape that only a run knows.
  if (scope.depth() > 0 && (kind_ == kGrowing || kind_ == kPushed || kind_ == kGrowingArray)) {
    scope.draft().changes_shapes = true;
  }
  shape_ = scope.Op("Shape", {model_.name}, "out_type: i32, T: " + model_.dtype);
  const std::string attrs = "shape_type: i32, " + Elements();
  if (kind_ == kReserved || kind_ == kGrowing) {
    const std::string length = kind_ == kGrowing         ? scope.Integer(0)
                               : scope.random().OneIn(2) ? limit
                                                         : scope.Integer(4);
    initial_ = {{scope.Op("TensorListReserve", {shape_, length}, attrs), "variant"}};
  } else if (kind_ == kRewritten || kind_ == kRead) {
    initial_ = {{scope.Op("TensorListFromTensor", {Rows(), shape_}, attrs), "variant"}};
  } else if (kind_ == kPushed) {
    initial_ = {{scope.Op("EmptyTensorList", {shape_, scope.Integer(-1)}, attrs), "variant"}};
  } else if (kind_ == kConcatenated) {
    scope.draft().changes_shapes = true;
    initial_ = {{Rows(), model_.dtype}};
  } else {
    // Element 0 is written now, so that the shape is known even if no turn is taken.
    const bool grows = kind_ == kGrowingArray;
    const std::string array =
        scope.Node("TensorArrayV3", {scope.Integer(grows ? 0 : 5)},
                   absl::StrCat("identical_element_shapes: true, dtype: ", model_.dtype,
                                ", dynamic_size: ", grows ? "true" : "false"));
    const std::string handle = scope.Output(array, "handle");
    const std::string flow = scope.Output(array, "flow", scope.in_function() ? 0 : 1);
    initial_ = {{handle, "resource"},
                {scope.Op("TensorArrayWriteV3", {handle, scope.Integer(0), model_.name, flow},
                          "T: " + model_.dtype),
                 "f32"}};
  }
}

std::string TurnLog::Rows() const {
  return scope_.Op("Pack", std::vector(4, model_.name), "N: 4, T: " + model_.dtype);
}

std::string TurnLog::Combined(Scope& inner, const std::string& a, const std::string& b) const {
  Matrix sum = model_;
  sum.name = inner.Op("AddV2", {a, b}, "T: " + model_.dtype);
  sum.bound = 2 * kSmall;
  return Wrapped(inner, sum).name;
}

std::string TurnLog::Record(Scope& inner, std::span<Typed> state, const std::string& turn,
                            const std::string& value) const {
  using enum Kind;
  if (kind_ == kNone) return value;
  std::string& log = state.back().name;
  const std::string type = "T: " + model_.dtype;
  if (kind_ == kConcatenated) {
    const std::string row = inner.Op("Pack", {value}, "N: 1, " + type);
    log = inner.Op("ConcatV2", {log, row, inner.Integer(0)}, "N: 2, Tidx: i32, " + type);
    return value;
  }
  if (kind_ == kArray || kind_ == kGrowingArray) {
    const std::string index = inner.Op("AddV2", {turn, inner.Integer(1)}, "T: i32");
    log = inner.Op("TensorArrayWriteV3", {state[0].name, index, value, log}, type);
    return value;
  }
  if (kind_ == kPushed) {
    log = inner.Op("TensorListPushBack", {log, value}, Elements());
    log = inner.Op("TensorListPushBack", {log, Combined(inner, value, value)}, Elements());
    const std::string pop = inner.Node("TensorListPopBack", {log, inner.Integer(-1)}, Elements());
    log = inner.Output(pop, "output_handle");
    return inner.Output(pop, "tensor", inner.in_function() ? 0 : 1);
  }
  const std::string before = log;
  if (kind_ != kRead) {
    log = inner.Op("TensorListSetItem", {log, turn, value},
                   absl::StrCat(Elements(), ", resize_if_index_out_of_bounds: ",
                                kind_ == kGrowing ? "true" : "false"));
  }
  if (kind_ == kGrowing || (kind_ == kReserved && inner.random().OneIn(2))) return value;
  return Combined(inner, value,
                  inner.Op("TensorListGetItem", {before, turn, inner.Integer(-1)}, Elements()));
}

std::string TurnLog::Stack(std::span<const Typed> state) const {
  if (kind_ == Kind::kConcatenated) return state[0].name;
  if (state.size() == 1) return scope_.Op("TensorListStack", {state[0].name, shape_}, Elements());
  const std::string& handle = initial_[0].name;
  const std::string size = scope_.Op("TensorArraySizeV3", {handle, state[1].name}, "");
  const std::string all =
      scope_.Op("Range", {scope_.Integer(0), size, scope_.Integer(1)}, "Tidx: i32");
  return scope_.Op("TensorArrayGatherV3", {handle, all, state[1].name}, "dtype: " + model_.dtype);
}

Matrix TurnLog::Sum(std::span<const Typed> state) const {
  Matrix sum = model_;
  sum.name = scope_.Op("Sum", {Stack(state), scope_.Integer(0)}, "Tidx: i32, T: " + model_.dtype);
  sum.bound = 8 * kSmall;
  return sum;
}

}  // namespace frit::random_graphs
