// Joining, cutting and matching strings.

#include <re2/re2.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "runtime/base/utf8.h"
#include "runtime/host_ops/arrays.h"
#include "runtime/host_ops/families.h"
#include "runtime/host_ops/sparse_tensor.h"

namespace frit {
namespace {

using Pieces = std::vector<absl::string_view>;

// Its separator comes on top.
void AppendPiece(std::string& text, absl::string_view piece, absl::string_view separator) {
  ReserveText(std::ssize(piece) + std::ssize(separator));
  absl::StrAppend(&text, piece);
}

absl::Status Join(const Node& node, KernelContext& context) {
  Shape shape;
  for (const Tensor& input : context.inputs) {
    if (shape.empty()) shape = input.shape();
    if (input.rank() > 0)
      FRIT_RETURN_IF_ERROR(RequireShape(input, shape, "each input but scalars"));
  }
  FRIT_ASSIGN_OR_RETURN(context.outputs[0], Tensor::Allocate(DType::kString, shape));
  const auto& separator = node.attr<std::string>("separator");
  int64_t index = 0;
  for (std::string& joined : context.outputs[0].mutable_elements<std::string>()) {
    joined = absl::StrJoin(context.inputs, separator, [&](std::string* out, const Tensor& input) {
      AppendPiece(*out, ElementBytes(input, input.rank() == 0 ? 0 : index), separator);
    });
    ++index;
  }
  return absl::OkStatus();
}

// The offset of every element of the box that `axes` span, the last of them varying fastest.
Indices OffsetsAlong(const Shape& shape, const Indices& axes) {
  const Dims strides = RowMajorStrides(shape);
  Indices offsets = {0};
  for (const int64_t axis : axes) {
    Indices finer;
    for (const int64_t offset : offsets) {
      for (int64_t i = 0; i < shape[axis]; ++i) finer.push_back(offset + i * strides[axis]);
    }
    offsets = std::move(finer);
  }
  return offsets;
}

absl::Status ReduceJoin(const Node& node, KernelContext& context) {
  const Tensor& input = context.inputs[0];
  // The first axis listed is joined first, so it varies fastest.
  Indices joined_axes;
  for (const int64_t listed : ToIndices(context.inputs[1])) {
    const int64_t axis = listed < 0 ? listed + input.rank() : listed;
    if (axis < 0 || axis >= input.rank() || std::ranges::count(joined_axes, axis) > 0) {
      return InvalidArgument("axis ", listed, " is repeated or out of range for ",
                             input.TypeToString());
    }
    joined_axes.insert(joined_axes.begin(), axis);
  }
  Indices kept_axes;
  Shape shape;
  for (int axis = 0; axis < input.rank(); ++axis) {
    const bool is_kept = std::ranges::count(joined_axes, axis) == 0;
    if (is_kept) kept_axes.push_back(axis);
    if (is_kept || node.attr<bool>("keep_dims")) shape.push_back(is_kept ? input.dim(axis) : 1);
  }
  FRIT_ASSIGN_OR_RETURN(context.outputs[0], Tensor::Allocate(DType::kString, shape));
  if (input.size() == 0) return absl::OkStatus();
  const Indices offsets = OffsetsAlong(input.shape(), joined_axes);
  const auto& separator = node.attr<std::string>("separator");
  auto result = context.outputs[0].mutable_elements<std::string>().begin();
  for (const int64_t start : OffsetsAlong(input.shape(), kept_axes)) {
    *result++ = absl::StrJoin(offsets, separator, [&](std::string* out, int64_t offset) {
      AppendPiece(*out, ElementBytes(input, start + offset), separator);
    });
  }
  return absl::OkStatus();
}

absl::Status JoinSegments(const Node& node, KernelContext& context) {
  const Tensor& input = context.inputs[0];
  const Tensor& ids = context.inputs[1];
  FRIT_RETURN_IF_ERROR(RequirePrefix(input, ids, "segment_ids"));
  FRIT_ASSIGN_OR_RETURN(const int64_t count, ScalarInteger(context.inputs[2], "num_segments"));
  const Indices segments = ToIndices(ids);
  FRIT_RETURN_IF_ERROR(CheckRange(segments, count, "segment_ids"));
  FRIT_ASSIGN_OR_RETURN(
      context.outputs[0],
      Tensor::Allocate(DType::kString, WithTrailingAxes({count}, input, ids.rank())));
  const auto joined = context.outputs[0].mutable_elements<std::string>();
  const int64_t width = NumElements(WithTrailingAxes({}, input, ids.rank()));
  const auto& separator = node.attr<std::string>("separator");
  std::vector<bool> is_started(joined.size());
  for (int64_t i = 0; i < input.size(); ++i) {
    const int64_t slot = segments[i / width] * width + i % width;
    if (is_started[slot]) joined[slot] += separator;
    is_started[slot] = true;
    AppendPiece(joined[slot], ElementBytes(input, i), separator);
  }
  return absl::OkStatus();
}

// Gives a sparse matrix with a row of pieces for each string.
absl::Status SplitEach(KernelContext& context, absl::FunctionRef<Pieces(absl::string_view)> split) {
  const Tensor& input = context.inputs[0];
  FRIT_RETURN_IF_ERROR(RequireRank(input, 1, "input"));
  Indices splits = {0};
  std::vector<std::string> values;
  for (const std::string& text : input.elements<std::string>()) {
    for (const absl::string_view piece : split(text)) values.emplace_back(piece);
    splits.push_back(std::ssize(values));
  }
  SparseTensor::FromRows(splits, StringVector(std::move(values))).MoveTo(context.outputs);
  return absl::OkStatus();
}

absl::Status SplitAtAnyOf(const Node& node, KernelContext& context) {
  FRIT_ASSIGN_OR_RETURN(const std::string delimiters, ScalarString(context.inputs[1], "delimiter"));
  return SplitEach(context, [&](absl::string_view text) {
    if (text.empty()) return Pieces();
    Pieces pieces = absl::StrSplit(text, absl::ByAnyChar(delimiters));
    if (node.attr<bool>("skip_empty")) std::erase(pieces, absl::string_view());
    return pieces;
  });
}

Pieces SplitAtWhitespace(absl::string_view text, int64_t max_splits) {
  Pieces pieces;
  for (text = absl::StripLeadingAsciiWhitespace(text); !text.empty();) {
    pieces.push_back(text.substr(0, text.find_first_of(" \t\n\v\f\r")));
    text = absl::StripLeadingAsciiWhitespace(text.substr(pieces.back().size()));
    if (std::ssize(pieces) == max_splits) pieces.push_back(std::exchange(text, {}));
  }
  return pieces;
}

absl::Status SplitLikePython(const Node& node, KernelContext& context) {
  FRIT_ASSIGN_OR_RETURN(const std::string separator, ScalarString(context.inputs[1], "sep"));
  const int64_t given = node.attr<int64_t>("maxsplit");
  const int max_splits = given >= 0 && given < INT32_MAX ? static_cast<int>(given) : INT32_MAX;
  return SplitEach(context, [&](absl::string_view text) -> Pieces {
    if (max_splits == 0) return {text};
    if (separator.empty()) return SplitAtWhitespace(text, max_splits);
    return absl::StrSplit(text, absl::MaxSplits(separator, max_splits));
  });
}

class NGramMaker {
 public:
  explicit NGramMaker(const Node& node)
      : separator_(node.attr<std::string>("separator")),
        left_pad_(node.attr<std::string>("left_pad")),
        right_pad_(node.attr<std::string>("right_pad")) {}

  void Append(std::span<const std::string> tokens, int64_t width, int64_t padding) {
    for (int64_t first = -padding; first + width <= std::ssize(tokens) + padding; ++first) {
      std::string& gram = grams.emplace_back();
      for (int64_t i = first; i < first + width; ++i) {
        if (i > first) gram += separator_;
        AppendPiece(gram,
                    i < 0                    ? left_pad_
                    : i < std::ssize(tokens) ? tokens[i]
                                             : right_pad_,
                    separator_);
      }
    }
  }

  std::vector<std::string> grams;

 private:
  const std::string& separator_;
  const std::string& left_pad_;
  const std::string& right_pad_;
};

absl::Status NGrams(const Node& node, KernelContext& context) {
  constexpr int64_t kMaxWidth = 1 << 12;
  const auto tokens = context.inputs[0].elements<std::string>();
  const auto& widths = node.attr<Indices>("ngram_widths");
  const int64_t pad_width = node.attr<int64_t>("pad_width");
  if (pad_width > kMaxWidth ||
      std::ranges::any_of(widths, [](int64_t w) { return w < 1 || w > kMaxWidth; })) {
    return InvalidArgument("ngram_widths must be between 1 and ", kMaxWidth,
                           ", and pad_width no more");
  }
  FRIT_ASSIGN_OR_RETURN(const Indices splits,
                        RowSplits(context.inputs[1], std::ssize(tokens), "data_splits"));
  NGramMaker maker(node);
  Indices starts(splits.size());
  for (size_t row = 0; !tokens.empty() && row + 1 < splits.size(); ++row) {
    const auto sequence = tokens.subspan(splits[row], splits[row + 1] - splits[row]);
    for (const int64_t width : widths) {
      maker.Append(sequence, width, pad_width < 0 ? width - 1 : std::min(pad_width, width - 1));
    }
    if (std::ssize(maker.grams) == starts[row] && !sequence.empty() &&
        node.attr<bool>("preserve_short_sequences")) {
      if (pad_width < 0)
        return InvalidArgument("preserving a short sequence needs a pad_width of 0 or more");
      maker.Append(sequence, std::ssize(sequence) + 2 * pad_width, pad_width);
    }
    starts[row + 1] = std::ssize(maker.grams);
  }
  context.outputs[0] = StringVector(std::move(maker.grams));
  context.outputs[1] = IndexVector(starts, node.output_types[1]);
  return absl::OkStatus();
}

bool CountsCharacters(const Node& node) { return node.attr<std::string>("unit") == "UTF8_CHAR"; }

absl::Status Length(const Node& node, KernelContext& context) {
  const bool counts_characters = CountsCharacters(node);
  return MapStrings<int32_t>(context, [&](const std::string& text) {
    return static_cast<int32_t>(
        text.size() - (counts_characters ? std::ranges::count_if(text, IsUtf8Continuation) : 0));
  });
}

absl::StatusOr<absl::string_view> Substring(absl::string_view text, int64_t position,
                                            int64_t length, bool counts_characters) {
  Indices starts;
  for (int64_t i = 0; counts_characters && i <= std::ssize(text); ++i) {
    if (i == 0 || i == std::ssize(text) || !IsUtf8Continuation(text[i])) starts.push_back(i);
  }
  const int64_t size = counts_characters ? std::ssize(starts) - 1 : std::ssize(text);
  if (position < -size || position > size) {
    return InvalidArgument("pos ", position, " out of range for string '", text, "'");
  }
  const int64_t first = position < 0 ? position + size : position;
  if (!counts_characters) return text.substr(first, length);
  const int64_t end = first + std::clamp<int64_t>(length, 0, size - first);
  return text.substr(starts[first], starts[end] - starts[first]);
}

absl::Status Substr(const Node& node, KernelContext& context) {
  const Tensor& input = context.inputs[0];
  const Tensor& positions = context.inputs[1];
  FRIT_RETURN_IF_ERROR(RequireShape(context.inputs[2], positions.shape(), "len"));
  const std::optional<Shape> shape = BroadcastShapes(input.shape(), positions.shape());
  if (!shape) {
    return InvalidArgument("Incompatible shapes: ", DimsToString(input.shape()), " vs. ",
                           DimsToString(positions.shape()));
  }
  FRIT_ASSIGN_OR_RETURN(context.outputs[0], Tensor::Allocate(DType::kString, *shape));
  int64_t index = 0;
  for (std::string& result : context.outputs[0].mutable_elements<std::string>()) {
    const int64_t range = BroadcastSource(index, *shape, positions.shape());
    FRIT_ASSIGN_OR_RETURN(
        const absl::string_view piece,
        Substring(ElementBytes(input, BroadcastSource(index++, *shape, input.shape())),
                  positions.IntegerAt(range), context.inputs[2].IntegerAt(range),
                  CountsCharacters(node)));
    AppendPiece(result, piece, "");
  }
  return absl::OkStatus();
}

KernelFactory CaseKernel(void (*change_ascii)(std::string*),
                         std::string (*change_unicode)(absl::string_view)) {
  return HostKernel([=](const Node& node, KernelContext& context) {
    const bool is_unicode = !node.attr<std::string>("encoding").empty();
    return MapStrings<std::string>(context, [&](std::string text) -> absl::StatusOr<std::string> {
      if (is_unicode) return change_unicode(text);
      change_ascii(&text);
      return text;
    });
  });
}

absl::Status Strip(const Node& /*node*/, KernelContext& context) {
  return MapStrings<std::string>(context, [](const std::string& text) {
    return std::string(absl::StripAsciiWhitespace(text));
  });
}

using RegexFunction = absl::Status (*)(const Node&, KernelContext&, const RE2&);

absl::Status FullMatch(const Node& /*node*/, KernelContext& context, const RE2& pattern) {
  return MapStrings<bool>(context,
                          [&](const std::string& text) { return RE2::FullMatch(text, pattern); });
}

// One string can grow to the product of both lengths. Only then is it worth counting the matches.
void ReserveReplacements(const std::string& text, const RE2& pattern, const std::string& rewrite) {
  constexpr size_t kHarmlessBytes = 16 << 20;
  if (text.size() * rewrite.size() < kHarmlessBytes) return;
  std::string rest = text;
  const int64_t matches = RE2::GlobalReplace(&rest, pattern, "");
  const int64_t references = std::ranges::count(rewrite, '\\');
  ReserveText((matches * std::ssize(rewrite)) +
              (references * (std::ssize(text) - std::ssize(rest))));
}

absl::Status Replace(const Node& node, KernelContext& context, const RE2& pattern) {
  FRIT_ASSIGN_OR_RETURN(const std::string rewrite, context.inputs.size() > 1
                                                       ? ScalarString(context.inputs[2], "rewrite")
                                                       : node.attr<std::string>("rewrite"));
  const bool everywhere = node.attr<bool>("replace_global");
  return MapStrings<std::string>(context, [&](std::string text) {
    if (everywhere) ReserveReplacements(text, pattern, rewrite);
    everywhere ? RE2::GlobalReplace(&text, pattern, rewrite)
               : RE2::Replace(&text, pattern, rewrite);
    return text;
  });
}

absl::Status WithPattern(RegexFunction compute, const Node& node, KernelContext& context,
                         const RE2& pattern) {
  if (pattern.ok()) return compute(node, context, pattern);
  return InvalidArgument("Invalid pattern: ", pattern.pattern(), ", error: ", pattern.error());
}

KernelFactory RegexKernel(RegexFunction compute) {
  return HostKernel([compute](const Node& node, KernelContext& context) -> absl::Status {
    FRIT_ASSIGN_OR_RETURN(const std::string pattern, ScalarString(context.inputs[1], "pattern"));
    return WithPattern(compute, node, context, RE2(pattern, RE2::Quiet));
  });
}

KernelFactory StaticRegexKernel(RegexFunction compute) {
  return [compute](const Node& node, const KernelEnvironment& environment) {
    const auto pattern = std::make_shared<const RE2>(node.attr<std::string>("pattern"), RE2::Quiet);
    return HostKernel([compute, pattern](const Node& running, KernelContext& context) {
      return WithPattern(compute, running, context, *pattern);
    })(node, environment);
  };
}

}  // namespace

void RegisterStringOps(OpRegistry& registry) {
  registry.Add(
      "StringJoin(inputs: N * string) -> (output: string) {N: int, separator: string = ''}",
      HostKernel(Join));
  registry.Add(
      "ReduceJoin(inputs: string, reduction_indices: i32) -> (output: string)"
      " {keep_dims: bool = false, separator: string = ''}",
      HostKernel(ReduceJoin));
  registry.Add(
      "StringSplit(input: string, delimiter: string) -> (indices: i64, values: string, shape: i64)"
      " {skip_empty: bool = true}",
      HostKernel(SplitAtAnyOf));
  registry.Add(
      "StringSplitV2(input: string, sep: string) -> (indices: i64, values: string, shape: i64)"
      " {maxsplit: int = -1}",
      HostKernel(SplitLikePython));
  registry.Add(
      "StringNGrams(data: string, data_splits: Tsplits) -> (ngrams: string, ngrams_splits: Tsplits)"
      " {separator: string, ngram_widths: list(int), left_pad: string, right_pad: string,"
      " pad_width: int, preserve_short_sequences: bool, Tsplits: index = i64}",
      HostKernel(NGrams));
  registry.Add("StringLength(input: string) -> (output: i32) {unit: 'BYTE'|'UTF8_CHAR' = 'BYTE'}",
               HostKernel(Length));
  registry.Add(
      "Substr(input: string, pos: T, len: T) -> (output: string)"
      " {T: index, unit: 'BYTE'|'UTF8_CHAR' = 'BYTE'}",
      HostKernel(Substr));
  registry.Add("StringLower(input: string) -> (output: string) {encoding: ''|'utf-8' = ''}",
               CaseKernel(absl::AsciiStrToLower, ToLowerCase));
  registry.Add("StringUpper(input: string) -> (output: string) {encoding: ''|'utf-8' = ''}",
               CaseKernel(absl::AsciiStrToUpper, ToUpperCase));
  registry.Add(
      "UnsortedSegmentJoin(inputs: string, segment_ids: Tindices, num_segments: Tnumsegments)"
      " -> (output: string) {separator: string = '', Tindices: index, Tnumsegments: index = i32}",
      HostKernel(JoinSegments));
  registry.Add("StringStrip(input: string) -> (output: string)", HostKernel(Strip));
  registry.Add("RegexFullMatch(input: string, pattern: string) -> (output: bool)",
               RegexKernel(FullMatch));
  registry.Add("StaticRegexFullMatch(input: string) -> (output: bool) {pattern: string}",
               StaticRegexKernel(FullMatch));
  registry.Add(
      "RegexReplace(input: string, pattern: string, rewrite: string) -> (output: string)"
      " {replace_global: bool = true}",
      RegexKernel(Replace));
  registry.Add(
      "StaticRegexReplace(input: string) -> (output: string)"
      " {pattern: string, rewrite: string, replace_global: bool = true}",
      StaticRegexKernel(Replace));
}

}  // namespace frit
