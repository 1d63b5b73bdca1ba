// Turning numbers into text and back, and printing.

#include "runtime/host_ops/strings_numbers.h"

#include <atomic>
#include <cstdio>

#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "runtime/host_ops/arrays.h"
#include "runtime/host_ops/families.h"

namespace frit {
namespace {

absl::Status ToNumber(const Node& node, KernelContext& context) {
  const Tensor& input = context.inputs[0];
  FRIT_ASSIGN_OR_RETURN(context.outputs[0], Tensor::Allocate(node.output_types[0], input.shape()));
  for (int64_t i = 0; i < input.size(); ++i) {
    if (ParseElement(ElementBytes(input, i), context.outputs[0], i)) continue;
    return InvalidArgument("StringToNumberOp could not correctly convert string: ",
                           ElementBytes(input, i));
  }
  return absl::OkStatus();
}

// The conversion specification that AsString's attributes amount to.
absl::StatusOr<std::string> NumberFormat(const Node& node, DType dtype) {
  constexpr int64_t kMaxDigits = 1 << 16;
  const auto& fill = node.attr<std::string>("fill");
  const int64_t width = node.attr<int64_t>("width");
  const int64_t precision = node.attr<int64_t>("precision");
  const bool scientific = node.attr<bool>("scientific");
  const bool shortest = node.attr<bool>("shortest");
  if (!IsFloat(dtype) && (scientific || shortest || precision >= 0)) {
    return InvalidArgument("precision, scientific and shortest do not apply to ", DTypeName(dtype));
  }
  if (scientific && shortest)
    return InvalidArgument("Cannot select both scientific and shortest notation");
  if (fill.size() > 1 || fill.find_first_not_of(" +-0#") != std::string::npos) {
    return InvalidArgument("fill must be one of ' ', '+', '-', '0' and '#', got '", fill, "'");
  }
  if (width > kMaxDigits || precision > kMaxDigits)
    return InvalidArgument("width or precision is too large");
  const char* floating = shortest ? "g" : scientific ? "e" : "f";
  return absl::StrCat("%", fill, width > 0 ? absl::StrCat(width) : "",
                      precision >= 0 ? absl::StrCat(".", precision) : "",
                      IsFloat(dtype)             ? floating
                      : dtype == DType::kString  ? "s"
                      : IsUnsignedInteger(dtype) ? "u"
                                                 : "d");
}

template <typename T>
std::string Formatted(const std::string& format, const T& value) {
  std::string text;
  FRIT_CHECK(absl::FormatUntyped(&text, absl::UntypedFormatSpec(format), {absl::FormatArg(value)}));
  return text;
}

std::string FormatElement(const std::string& format, const Tensor& tensor, int64_t index) {
  if (tensor.dtype() == DType::kString) return Formatted(format, ElementBytes(tensor, index));
  return IsFloat(tensor.dtype()) ? Formatted(format, tensor.DoubleAt(index))
                                 : Formatted(format, tensor.IntegerAt(index));
}

absl::Status AsString(const Node& node, KernelContext& context) {
  const Tensor& input = context.inputs[0];
  FRIT_ASSIGN_OR_RETURN(const std::string format, NumberFormat(node, input.dtype()));
  FRIT_ASSIGN_OR_RETURN(context.outputs[0], Tensor::Allocate(DType::kString, input.shape()));
  const auto texts = context.outputs[0].mutable_elements<std::string>();
  for (int64_t i = 0; i < std::ssize(texts); ++i) {
    if (input.dtype() == DType::kBool) {
      texts[i] = input.IntegerAt(i) != 0 ? "true" : "false";
    } else {
      texts[i] = FormatElement(format, input, i);
      ReserveText(std::ssize(texts[i]));
    }
  }
  return absl::OkStatus();
}

// With as many digits as it takes to read back the same number.
std::string Spell(const Tensor& tensor, int64_t index) {
  const DType dtype = tensor.dtype();
  if (dtype == DType::kString)
    return "\"" + absl::Utf8SafeCEscape(ElementBytes(tensor, index)) + "\"";
  if (!IsPlain(dtype) || IsComplex(dtype)) return "?";
  if (!IsFloat(dtype)) return FormatElement(IsUnsignedInteger(dtype) ? "%u" : "%d", tensor, index);
  const bool is_double = dtype == DType::kFloat64;
  const std::string brief = FormatElement(is_double ? "%.15g" : "%.6g", tensor, index);
  double read = 0;
  const bool suffices = absl::SimpleAtod(brief, &read) &&
                        (is_double ? read : static_cast<float>(read)) == tensor.DoubleAt(index);
  return suffices ? brief : FormatElement(is_double ? "%.17g" : "%.9g", tensor, index);
}

// As NumPy prints, with `edge` items at each end of an axis. `block` counts the blocks of `axis`.
void Summarize(const Tensor& tensor, int64_t edge, int axis, int64_t block, std::string& text) {
  if (axis == tensor.rank()) {
    text += Spell(tensor, block);
    return;
  }
  const int inner_axes = tensor.rank() - axis - 1;
  const std::string gap =
      inner_axes == 0 ? " " : std::string(inner_axes, '\n') + std::string(axis + 1, ' ');
  const int64_t extent = tensor.dim(axis);
  text += '[';
  for (int64_t i = 0; i < extent; ++i) {
    if (i > 0) text += gap;
    if (i == edge && extent - edge > edge) {
      text += "...";
      i = extent - edge - 1;
    } else {
      Summarize(tensor, edge, axis + 1, block * extent + i, text);
    }
  }
  text += ']';
}

void AppendSummary(const Node& node, const Tensor& tensor, std::string& text) {
  if (tensor.size() == 0) return absl::StrAppend(&text, "[]");
  Summarize(tensor, node.attr<int64_t>("summarize"), 0, 0, text);
}

absl::Status Format(const Node& node, KernelContext& context) {
  const std::vector<std::string> pieces =
      absl::StrSplit(node.attr<std::string>("template"), node.attr<std::string>("placeholder"));
  if (pieces.size() != context.inputs.size() + 1) {
    return InvalidArgument("the template has ", pieces.size() - 1, " placeholder(s) for ",
                           context.inputs.size(), " input(s)");
  }
  std::string text = pieces[0];
  for (size_t i = 0; i < context.inputs.size(); ++i) {
    AppendSummary(node, context.inputs[i], text);
    text += pieces[i + 1];
  }
  context.outputs[0] = Tensor::Scalar(std::move(text));
  return absl::OkStatus();
}

void Emit(const std::string& text, std::FILE* stream) {
  std::fwrite(text.data(), 1, text.size(), stream);
  std::fflush(stream);
}

// A graph does not get to choose a file to write to, so every stream but one is standard error.
absl::Status PrintText(const Node& node, KernelContext& context) {
  FRIT_ASSIGN_OR_RETURN(const std::string text, ScalarString(context.inputs[0], "input"));
  Emit(text + node.attr<std::string>("end"),
       node.attr<std::string>("output_stream") == "stdout" ? stdout : stderr);
  return absl::OkStatus();
}

class PrintKernel final : public OpKernel {
 public:
  explicit PrintKernel(const Node& node) : node_(node) {}

  absl::Status Compute(KernelContext& context) override {
    context.outputs[0] = context.inputs[0];
    const int64_t limit = node_.attr<int64_t>("first_n");
    if (limit >= 0 && runs_++ >= limit) return absl::OkStatus();
    std::string text = node_.attr<std::string>("message");
    for (const Tensor& input : context.inputs.subspan(1)) AppendSummary(node_, input, text);
    Emit(text + "\n", stderr);
    return absl::OkStatus();
  }

 private:
  const Node& node_;
  std::atomic<int64_t> runs_ = 0;
};

}  // namespace

bool ParseElement(absl::string_view text, Tensor& tensor, int64_t index) {
  switch (tensor.dtype()) {
    case DType::kInt32: return absl::SimpleAtoi(text, &tensor.mutable_elements<int32_t>()[index]);
    case DType::kInt64: return absl::SimpleAtoi(text, &tensor.mutable_elements<int64_t>()[index]);
    case DType::kUInt32: return absl::SimpleAtoi(text, &tensor.mutable_elements<uint32_t>()[index]);
    case DType::kUInt64: return absl::SimpleAtoi(text, &tensor.mutable_elements<uint64_t>()[index]);
    case DType::kFloat32: return absl::SimpleAtof(text, &tensor.mutable_elements<float>()[index]);
    case DType::kFloat64: return absl::SimpleAtod(text, &tensor.mutable_elements<double>()[index]);
    case DType::kString:
      tensor.mutable_elements<std::string>()[index] = std::string(text);
      return true;
    default: return false;
  }
}

void RegisterNumberTextOps(OpRegistry& registry) {
  registry.Add(
      "StringToNumber(string_tensor: string) -> (output: out_type) {out_type: "
      "f32|f64|i32|i64|u32|u64 = f32}",
      HostKernel(ToNumber));
  registry.Add(
      "AsString(input: T) -> (output: string) {T: real|bool|string, precision: int = -1,"
      " scientific: bool = false, shortest: bool = false, width: int = -1, fill: string = ''}",
      HostKernel(AsString));
  registry.Add(
      "StringFormat(inputs: T) -> (output: string) {T: list(type), template: string = '%s',"
      " placeholder: string = '%s', summarize: int = 3}",
      HostKernel(Format));
  registry.Add(
      "stateful PrintV2(input: string) -> () {output_stream: string = 'stderr', end: string = "
      "'\n'}",
      HostKernel(PrintText));
  registry.Add(
      "stateful Print(input: T, data: U) -> (output: T) {T: type, U: list(type),"
      " message: string = '', first_n: int = -1, summarize: int = 3}",
      [](const Node& node, const KernelEnvironment&) {
        return std::make_unique<PrintKernel>(node);
      });
}

}  // namespace frit
