// Ops that fail the run on some values.

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "codegen/composites/arrays.h"
#include "codegen/from_tensorflow/ops/families.h"
#include "codegen/ir/check_message.h"
#include "runtime/base/status.h"

namespace frit::ops {
namespace {

int64_t SummaryLength(const Node& node) {
  const int64_t asked = node.attr<int64_t>("summarize");
  return asked < 0 ? INT32_MAX : asked;
}

std::string Summarize(const Tensor& tensor, int64_t length) {
  std::vector<std::string> elements;
  for (int64_t i = 0; i < std::min(length, tensor.size()); ++i) {
    if (tensor.dtype() == DType::kString) {
      elements.push_back(tensor.elements<std::string>()[i]);
    } else if (!IsPlain(tensor.dtype())) {
      elements.emplace_back("?");
    } else {
      elements.push_back(IsInteger(tensor.dtype()) ? absl::StrCat(tensor.IntegerAt(i))
                                                   : absl::StrCat(tensor.DoubleAt(i)));
    }
  }
  return absl::StrCat("[", absl::StrJoin(elements, " "), tensor.size() > length ? "...]" : "]");
}

constexpr const char* kAssertionFailed = "assertion failed:";

// Constant strings go into the message, and numbers are filled in if it fails.
void LowerAssert(OpContext& op) {
  const int64_t length = SummaryLength(op.node());
  std::string message = kAssertionFailed;
  Values details;
  for (int i = 1; i < op.num_inputs(); ++i) {
    if (const Tensor* strings = op.operand(i).strings) {
      absl::StrAppend(&message, " ", EscapeCheckMessage(Summarize(*strings, length)));
    } else {
      details.push_back(op.input(i));
      absl::StrAppend(&message, " [{", details.size(), ":", length, "}]");
    }
  }
  Check(op.scalar(0), absl::StatusCode::kInvalidArgument, message, details);
}

std::optional<std::string> RefuseComputedStrings(const Node& node) {
  const std::vector<DType> types = node.def->InputTypes(node);
  for (size_t i = 0; i < types.size(); ++i) {
    if (!IsPlain(types[i]) && node.inputs[i].node->op != "Const") {
      return "its message is not made of constants and numbers";
    }
  }
  return std::nullopt;
}

absl::Status RunAssert(const Node& node, KernelContext& context) {
  const Tensor& condition = context.inputs[0];
  if (condition.rank() != 0) {
    return InvalidArgument("condition must have rank 0, got shape ",
                           DimsToString(condition.shape()));
  }
  if (condition.elements<bool>()[0]) return absl::OkStatus();
  std::string message = kAssertionFailed;
  for (const Tensor& data : context.inputs.subspan(1)) {
    absl::StrAppend(&message, " ", Summarize(data, SummaryLength(node)));
  }
  return absl::InvalidArgumentError(message);
}

Value LowerCheckNumerics(OpContext& op) {
  const Value x = op.input(0);
  Check(IsFinite(x), absl::StatusCode::kInvalidArgument,
        EscapeCheckMessage(op.StringAttr("message")) +
            " : Tensor had NaN or Inf values: {1} at [{index}]",
        {&x, 1});
  return x;
}

}  // namespace

void AddCheckOps(OpTable& table) {
  table
      .Add("stateful Assert(condition: bool, data: T) -> () {T: list(type), summarize: int = 3}",
           LowerAssert)
      .Linear()
      .WithCheapKernel(RunAssert)
      .def()
      .refuse_compilation = RefuseComputedStrings;
  for (const char* name : {"CheckNumerics", "CheckNumericsV2"}) {
    table.Add(absl::StrCat("stateful ", name,
                           "(tensor: T) -> (output: T) {T: floating, message: string}"),
              LowerCheckNumerics);
  }
}

}  // namespace frit::ops
