// Strings as encodings of other things: raw bytes, Base64 and UTF-8.

#include "absl/strings/escaping.h"
#include "runtime/base/utf8.h"
#include "runtime/files/bytes.h"
#include "runtime/host_ops/arrays.h"
#include "runtime/host_ops/families.h"

namespace frit {
namespace {

// Each string is cut or padded with zeros to `length` bytes.
absl::Status DecodeBytes(const Node& node, KernelContext& context, int64_t length) {
  const DType dtype = node.output_types[0];
  if (length % ByteWidth(dtype) != 0) {
    return InvalidArgument("a length of ", length, " is not a multiple of the size of ",
                           DTypeName(dtype));
  }
  Shape shape = context.inputs[0].shape();
  shape.push_back(length / ByteWidth(dtype));
  FRIT_ASSIGN_OR_RETURN(Tensor result, Tensor::Zeros(dtype, shape));
  char* next = static_cast<char*>(result.mutable_data());
  for (const std::string& bytes : context.inputs[0].elements<std::string>()) {
    bytes.copy(std::exchange(next, next + length), length);
  }
  NormalizeElements(result, !node.attr<bool>("little_endian"));
  context.outputs[0] = std::move(result);
  return absl::OkStatus();
}

absl::Status DecodeRaw(const Node& node, KernelContext& context) {
  const auto strings = context.inputs[0].elements<std::string>();
  for (const std::string& bytes : strings) {
    if (bytes.size() == strings[0].size()) continue;
    return InvalidArgument("the strings must all have one size, got ", strings[0].size(), " and ",
                           bytes.size());
  }
  return DecodeBytes(node, context, strings.empty() ? 0 : std::ssize(strings[0]));
}

absl::Status DecodePaddedRaw(const Node& node, KernelContext& context) {
  FRIT_ASSIGN_OR_RETURN(const int64_t length, ScalarInteger(context.inputs[1], "fixed_length"));
  if (length <= 0) return InvalidArgument("fixed_length must be positive, got ", length);
  return DecodeBytes(node, context, length);
}

absl::Status EncodeBase64(const Node& node, KernelContext& context) {
  return MapStrings<std::string>(context, [&](const std::string& bytes) {
    std::string text = absl::WebSafeBase64Escape(bytes);
    if (node.attr<bool>("pad")) text.resize(RoundUp(std::ssize(text), 4), '=');
    return text;
  });
}

absl::Status DecodeBase64(const Node& /*node*/, KernelContext& context) {
  return MapStrings<std::string>(context,
                                 [](const std::string& text) -> absl::StatusOr<std::string> {
                                   if (std::string bytes; absl::WebSafeBase64Unescape(text, &bytes))
                                     return bytes;
                                   return InvalidArgument("the input is not web-safe Base64");
                                 });
}

absl::Status UnicodeDecode(const Node& node, KernelContext& context) {
  const auto& errors = node.attr<std::string>("errors");
  const bool replaces_controls = node.attr<bool>("replace_control_characters");
  const int64_t replacement = node.attr<int64_t>("replacement_char");
  Indices splits = {0};
  Indices codes;
  Indices offsets;
  for (const std::string& text : context.inputs[0].elements<std::string>()) {
    for (absl::string_view rest = text; !rest.empty();) {
      const int64_t offset = rest.data() - text.data();
      const std::optional<uint32_t> code = TakeUtf8(rest);
      if (!code && errors == "strict") return InvalidArgument("Invalid formatting on input string");
      const bool is_bad = !code || (replaces_controls && *code < 0x20);
      if (is_bad && errors == "ignore") continue;
      codes.push_back(is_bad ? replacement : *code);
      offsets.push_back(offset);
    }
    splits.push_back(std::ssize(codes));
  }
  context.outputs[0] = IndexVector(splits, node.output_types[0]);
  context.outputs[1] = IndexVector(codes, DType::kInt32);
  if (context.outputs.size() > 2) context.outputs[2] = IndexVector(offsets);
  return absl::OkStatus();
}

absl::Status UnicodeEncode(const Node& node, KernelContext& context) {
  const auto& errors = node.attr<std::string>("errors");
  const Indices codes = ToIndices(context.inputs[0]);
  FRIT_ASSIGN_OR_RETURN(const Indices splits,
                        RowSplits(context.inputs[1], std::ssize(codes), "input_splits"));
  std::vector<std::string> texts(splits.size() - 1);
  for (size_t row = 0; row < texts.size(); ++row) {
    for (int64_t i = splits[row]; i < splits[row + 1]; ++i) {
      const int64_t code = codes[i];
      const bool is_bad = code < 0 || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff);
      if (is_bad && errors == "strict")
        return InvalidArgument(code, " is not a Unicode code point");
      if (is_bad && errors == "ignore") continue;
      AppendUtf8(texts[row], is_bad ? node.attr<int64_t>("replacement_char") : code);
    }
  }
  context.outputs[0] = StringVector(std::move(texts));
  return absl::OkStatus();
}

}  // namespace

void RegisterEncodingOps(OpRegistry& registry) {
  registry.Add(
      "DecodeRaw(bytes: string) -> (output: out_type) {out_type: plain, little_endian: bool = "
      "true}",
      HostKernel(DecodeRaw));
  registry.Add(
      "DecodePaddedRaw(input_bytes: string, fixed_length: i32) -> (output: out_type)"
      " {out_type: real, little_endian: bool = true}",
      HostKernel(DecodePaddedRaw));
  registry.Add("EncodeBase64(input: string) -> (output: string) {pad: bool = false}",
               HostKernel(EncodeBase64));
  registry.Add("DecodeBase64(input: string) -> (output: string)", HostKernel(DecodeBase64));

  const std::string common =
      "errors: 'strict'|'replace'|'ignore' = 'replace', replacement_char: int = 65533, Tsplits: "
      "index = i64}";
  const std::string decoding =
      " {input_encoding: 'UTF-8'|'utf-8'|'UTF8'|'utf8', replace_control_characters: bool = "
      "false, " +
      common;
  registry.Add("UnicodeDecode(input: string) -> (row_splits: Tsplits, char_values: i32)" + decoding,
               HostKernel(UnicodeDecode));
  registry.Add(
      "UnicodeDecodeWithOffsets(input: string) -> (row_splits: Tsplits, char_values: i32, "
      "char_to_byte_starts: i64)" +
          decoding,
      HostKernel(UnicodeDecode));
  registry.Add(
      "UnicodeEncode(input_values: i32, input_splits: Tsplits) -> (output: string) "
      "{output_encoding: 'UTF-8', " +
          common,
      HostKernel(UnicodeEncode));
}

}  // namespace frit
