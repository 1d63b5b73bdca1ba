#include "codegen/from_tensorflow/ops/elementwise.h"

#include "absl/strings/str_cat.h"
#include "codegen/from_tensorflow/ops/helpers.h"

namespace frit::ops {
namespace {

std::string SignatureOf(absl::string_view name, absl::string_view inputs, absl::string_view output,
                        absl::string_view types) {
  return absl::StrCat(name, "(", inputs, ") -> (", output, ") {T: ", types, "}");
}

}  // namespace

std::pair<Value, Value> BroadcastOperands(const OpContext& op) {
  const Shape shape = CommonShape(op.input(0).shape(), op.input(1).shape());
  return {BroadcastTo(Widen(op.input(0)), shape), BroadcastTo(Widen(op.input(1)), shape)};
}

OpEntry AddUnary(OpTable& table, absl::string_view name, absl::string_view types,
                 UnaryFormula formula, absl::string_view output) {
  return table.AddClosure(SignatureOf(name, "x: T", output, types), [formula](OpContext& op) {
    return Values{Convert(formula(Widen(op.input(0))), op.output_type())};
  });
}

OpEntry AddBinary(OpTable& table, absl::string_view name, absl::string_view types,
                  BinaryFormula formula, absl::string_view output) {
  return table.AddClosure(SignatureOf(name, "x: T, y: T", output, types), [formula](OpContext& op) {
    const auto [x, y] = BroadcastOperands(op);
    return Values{Convert(formula(x, y), op.output_type())};
  });
}

OpEntry AddGradient(OpTable& table, absl::string_view name, absl::string_view types,
                    BinaryFormula formula, absl::string_view output) {
  return table.AddClosure(SignatureOf(name, "x: T, y: T", output, types), [formula](OpContext& op) {
    RequireSameShape(op.input(0), op.input(1));
    return Values{Convert(formula(Widen(op.input(0)), Widen(op.input(1))), op.output_type())};
  });
}

}  // namespace frit::ops
