// Turning serialised records into tensors: examples, CSV lines and tensors.

#include <algorithm>
#include <numeric>

#include "absl/strings/strip.h"
#include "runtime/formats/example.h"
#include "runtime/formats/graph_def.h"
#include "runtime/host_ops/families.h"
#include "runtime/host_ops/sparse_tensor.h"
#include "runtime/host_ops/strings_numbers.h"
#include "runtime/host_ops/tensor_rows.h"

namespace frit {
namespace {

using Keys = std::vector<std::string>;

class ExampleBatch {
 public:
  // A scalar is one example, and gives results with no batch axis.
  static absl::StatusOr<ExampleBatch> Parse(const Tensor& serialized) {
    if (serialized.rank() > 1) return RequireRank(serialized, 1, "serialized");
    ExampleBatch batch;
    batch.shape_ = serialized.shape();
    for (const std::string& bytes : serialized.elements<std::string>()) {
      FRIT_ASSIGN_OR_RETURN(batch.examples_.emplace_back(), ParseExample(bytes));
    }
    return batch;
  }

  // All the values, and where each example's start.
  absl::Status Ragged(const std::string& key, DType dtype, Tensor& values, Indices& splits) const {
    FRIT_ASSIGN_OR_RETURN(std::vector<Tensor> lists, Lists(key, dtype));
    splits = {0};
    for (const Tensor& list : lists)
      splits.push_back(splits.back() + (list.valid() ? list.size() : 0));
    std::erase_if(lists, [](const Tensor& list) { return !list.valid(); });
    FRIT_ASSIGN_OR_RETURN(const auto joined, ConcatRows(lists, dtype, {}));
    values = joined.first;
    return absl::OkStatus();
  }

  absl::StatusOr<SparseTensor> Sparse(const std::string& key, DType dtype) const {
    Tensor values;
    Indices splits;
    FRIT_RETURN_IF_ERROR(Ragged(key, dtype, values, splits));
    SparseTensor sparse = SparseTensor::FromRows(splits, values);
    if (!shape_.empty()) return sparse;
    sparse.shape = {values.size()};
    sparse.positions.resize(values.size());
    std::iota(sparse.positions.begin(), sparse.positions.end(), 0);
    return sparse;
  }

  // If the first extent is unknown, rows are padded with `fallback` to the longest example's.
  absl::StatusOr<Tensor> Dense(const std::string& key, const PartialShape& declared,
                               const Tensor& fallback) const {
    Shape shape = declared.dims.value_or(Shape{-2});
    const bool is_padded = !shape.empty() && shape[0] == PartialShape::kUnknown;
    if (is_padded) shape[0] = 1;
    const std::optional<int64_t> stride = CheckedNumElements(shape);
    if (!stride ||
        (is_padded ? fallback.size() != 1 : fallback.size() > 0 && fallback.size() != stride)) {
      return InvalidArgument("feature '", key, "' cannot have the shape ", declared.ToString(),
                             " and a default of ", fallback.TypeToString());
    }
    FRIT_ASSIGN_OR_RETURN(std::vector<Tensor> lists, Lists(key, fallback.dtype()));
    int64_t longest = 0;
    for (Tensor& list : lists) {
      if (!list.valid() && is_padded) continue;
      if (!list.valid() && fallback.size() == 0) {
        return InvalidArgument("Feature: ", key, " (data type: ", DTypeName(fallback.dtype()),
                               ") is required but could not be found.");
      }
      if (!list.valid()) list = fallback;
      if (is_padded && *stride > 0 ? list.size() % *stride != 0 : list.size() != *stride) {
        return InvalidArgument("feature '", key, "' has ", list.size(), " value(s), but the shape ",
                               declared.ToString());
      }
      longest = std::max(longest, list.size());
    }
    if (is_padded) shape[0] = longest / std::max<int64_t>(*stride, 1);
    shape.insert(shape.begin(), shape_.begin(), shape_.end());
    FRIT_ASSIGN_OR_RETURN(Tensor result, is_padded ? TakeBlocks(fallback, {-1}, shape, fallback)
                                                   : Tensor::Allocate(fallback.dtype(), shape));
    for (int64_t row = 0; row < std::ssize(lists); ++row) {
      if (lists[row].valid()) CopyElements(lists[row], 0, result, row * longest, lists[row].size());
    }
    return result;
  }

 private:
  // Not valid() for the examples that lack the feature.
  absl::StatusOr<std::vector<Tensor>> Lists(const std::string& key, DType dtype) const {
    std::vector<Tensor> lists;
    for (const Features& example : examples_) {
      const auto found = example.find(key);
      const Tensor& list = lists.emplace_back(found == example.end() ? Tensor() : found->second);
      if (!list.valid() || list.dtype() == dtype) continue;
      return InvalidArgument("feature '", key, "' of example ", lists.size() - 1, " holds ",
                             DTypeName(list.dtype()), ", but ", DTypeName(dtype), " is expected");
    }
    return lists;
  }

  Shape shape_;
  std::vector<Features> examples_;
};

struct Request {
  Keys sparse;
  Keys dense;
  Keys ragged;
};

// The outputs are the sparse features' indices, values and shapes, the dense features, and the
// ragged features' values and splits. The last inputs are the dense features' defaults.
absl::Status ParseFeatures(const Node& node, KernelContext& context, const Request& request,
                           size_t sparse_count) {
  const auto& shapes = node.attr<std::vector<PartialShape>>("dense_shapes");
  const size_t dense_count = node.attr<std::vector<DType>>("Tdense").size();
  const size_t first_dense = 3 * sparse_count;
  const size_t first_ragged = first_dense + dense_count;
  if (request.sparse.size() != sparse_count || request.dense.size() != dense_count ||
      shapes.size() != dense_count ||
      node.attr<std::vector<DType>>("sparse_types").size() != sparse_count ||
      first_ragged + 2 * request.ragged.size() != context.outputs.size()) {
    return InvalidArgument("the numbers of keys, types and shapes differ");
  }
  FRIT_ASSIGN_OR_RETURN(const ExampleBatch batch, ExampleBatch::Parse(context.inputs[0]));
  for (size_t i = 0; i < sparse_count; ++i) {
    FRIT_ASSIGN_OR_RETURN(SparseTensor sparse,
                          batch.Sparse(request.sparse[i], node.output_types[sparse_count + i]));
    Tensor parts[3];
    std::move(sparse).MoveTo(parts);
    for (size_t part = 0; part < 3; ++part) context.outputs[part * sparse_count + i] = parts[part];
  }
  for (size_t i = 0; i < dense_count; ++i) {
    FRIT_ASSIGN_OR_RETURN(
        context.outputs[first_dense + i],
        batch.Dense(request.dense[i], shapes[i], context.inputs.last(dense_count)[i]));
  }
  for (size_t i = 0; i < request.ragged.size(); ++i) {
    const size_t values = first_ragged + i;
    const size_t splits = values + request.ragged.size();
    if (!IsInteger(node.output_types[splits]))
      return InvalidArgument("row splits must be integers");
    Indices starts;
    FRIT_RETURN_IF_ERROR(batch.Ragged(request.ragged[i], node.output_types[values],
                                      context.outputs[values], starts));
    if (context.inputs[0].rank() == 0) starts.clear();
    context.outputs[splits] = IndexVector(starts, node.output_types[splits]);
  }
  return absl::OkStatus();
}

Keys KeysIn(std::span<const Tensor> tensors) {
  Keys keys;
  for (const Tensor& tensor : tensors)
    std::ranges::copy(tensor.elements<std::string>(), std::back_inserter(keys));
  return keys;
}

absl::Status ParseBatch(const Node& node, KernelContext& context) {
  FRIT_RETURN_IF_ERROR(RequireRank(context.inputs[0], 1, "serialized"));
  const int64_t sparse_count = node.attr<int64_t>("Nsparse");
  return ParseFeatures(
      node, context,
      {KeysIn(context.inputs.subspan(2, sparse_count)),
       KeysIn(context.inputs.subspan(2 + sparse_count, node.attr<int64_t>("Ndense")))},
      sparse_count);
}

absl::Status ParseAnyRank(const Node& node, KernelContext& context) {
  const auto keys = [&](int input) { return KeysIn(context.inputs.subspan(input, 1)); };
  return ParseFeatures(node, context, {keys(2), keys(3), keys(4)},
                       node.attr<int64_t>("num_sparse"));
}

absl::Status ParseSingle(const Node& node, KernelContext& context) {
  FRIT_RETURN_IF_ERROR(RequireRank(context.inputs[0], 0, "serialized"));
  return ParseFeatures(node, context,
                       {node.attr<Keys>("sparse_keys"), node.attr<Keys>("dense_keys")},
                       node.attr<int64_t>("num_sparse"));
}

// After the opening quote. Two quotes stand for one.
absl::StatusOr<std::string> TakeQuotedField(absl::string_view& line, char delimiter) {
  std::string field;
  for (size_t quote = line.find('"'); quote != line.npos; quote = line.find('"')) {
    absl::StrAppend(&field, line.substr(0, quote));
    line.remove_prefix(quote + 1);
    if (line.empty() || line[0] == delimiter) return field;
    if (!absl::ConsumePrefix(&line, "\""))
      return InvalidArgument("Quote inside a string has to be escaped by another quote");
    field += '"';
  }
  return InvalidArgument("Quoted field has to end with quote followed by delim or end");
}

absl::StatusOr<Keys> SplitCsvLine(absl::string_view line, char delimiter, bool has_quotes) {
  Keys fields;
  for (bool more = !line.empty(); more; more = absl::ConsumePrefix(&line, {&delimiter, 1})) {
    if (has_quotes && absl::ConsumePrefix(&line, "\"")) {
      FRIT_ASSIGN_OR_RETURN(fields.emplace_back(), TakeQuotedField(line, delimiter));
      continue;
    }
    const std::string& field = fields.emplace_back(line.substr(0, line.find(delimiter)));
    if (field.find_first_of(has_quotes ? "\"\r\n" : "\r\n") != std::string::npos) {
      return InvalidArgument("Unquoted fields cannot have quotes/CRLFs inside");
    }
    line.remove_prefix(field.size());
  }
  return fields;
}

absl::Status DecodeCsvRecord(const Node& node, KernelContext& context, int64_t record) {
  FRIT_ASSIGN_OR_RETURN(const Keys fields, SplitCsvLine(ElementBytes(context.inputs[0], record),
                                                        node.attr<std::string>("field_delim")[0],
                                                        node.attr<bool>("use_quote_delim")));
  const auto& selected = node.attr<Indices>("select_cols");
  if ((selected.empty() ? fields.size() : selected.size()) != context.outputs.size()) {
    return InvalidArgument("Expect ", context.outputs.size(), " fields but have ", fields.size());
  }
  for (size_t i = 0; i < context.outputs.size(); ++i) {
    const size_t column = selected.empty() ? i : selected[i];
    if (column >= fields.size()) return InvalidArgument("there is no field ", column);
    if (fields[column].empty() || fields[column] == node.attr<std::string>("na_value")) {
      if (context.inputs[i + 1].size() != 1)
        return InvalidArgument("Field ", i, " is required but missing");
      CopyElements(context.inputs[i + 1], 0, context.outputs[i], record, 1);
    } else if (!ParseElement(fields[column], context.outputs[i], record)) {
      return InvalidArgument("Field ", i, " is not a valid ", DTypeName(node.output_types[i]), ": ",
                             fields[column]);
    }
  }
  return absl::OkStatus();
}

absl::Status DecodeCsv(const Node& node, KernelContext& context) {
  if (node.attr<std::string>("field_delim").size() != 1)
    return InvalidArgument("field_delim should be only 1 char");
  for (size_t i = 0; i < context.outputs.size(); ++i) {
    FRIT_ASSIGN_OR_RETURN(context.outputs[i],
                          Tensor::Allocate(node.output_types[i], context.inputs[0].shape()));
  }
  for (int64_t record = 0; record < context.inputs[0].size(); ++record) {
    FRIT_RETURN_IF_ERROR(Annotate(DecodeCsvRecord(node, context, record), "record ", record));
  }
  return absl::OkStatus();
}

absl::Status ParseTensor(const Node& node, KernelContext& context) {
  FRIT_ASSIGN_OR_RETURN(const std::string bytes, ScalarString(context.inputs[0], "serialized"));
  FRIT_ASSIGN_OR_RETURN(context.outputs[0], ParseTensorProto(bytes));
  if (context.outputs[0].dtype() == node.output_types[0]) return absl::OkStatus();
  return InvalidArgument("the parsed tensor is ", context.outputs[0].TypeToString(), ", but ",
                         DTypeName(node.output_types[0]), " is expected");
}

}  // namespace

void RegisterParsingOps(OpRegistry& registry) {
  const auto signature = [](const char* inputs, const std::string& count, const char* outputs,
                            const char* attrs) {
    return absl::StrCat(
        inputs, ", dense_defaults: Tdense) -> (sparse_indices: ", count,
        " * i64, sparse_values: sparse_types, sparse_shapes: ", count,
        " * i64, dense_values: Tdense", outputs, ") {", count,
        ": int, sparse_types: list(type), Tdense: list(type), dense_shapes: list(shape), ", attrs,
        "}");
  };
  registry.Add(signature("ParseExample(serialized: string, names: string, sparse_keys: Nsparse * "
                         "string, dense_keys: Ndense * string",
                         "Nsparse", "", "Ndense: int"),
               HostKernel(ParseBatch));
  registry.Add(
      signature("ParseExampleV2(serialized: string, names: string, sparse_keys: string, "
                "dense_keys: string, ragged_keys: string",
                "num_sparse",
                ", ragged_values: ragged_value_types, ragged_row_splits: ragged_split_types",
                "ragged_value_types: list(type), ragged_split_types: list(type)"),
      HostKernel(ParseAnyRank));
  registry.Add(signature("ParseSingleExample(serialized: string", "num_sparse", "",
                         "sparse_keys: list(string), dense_keys: list(string)"),
               HostKernel(ParseSingle));
  registry.Add(
      "DecodeCSV(records: string, record_defaults: OUT_TYPE) -> (output: OUT_TYPE) {OUT_TYPE: "
      "list(type),"
      " field_delim: string = ',', use_quote_delim: bool = true, na_value: string = '', "
      "select_cols: list(int) = []}",
      HostKernel(DecodeCsv));
  registry.Add("ParseTensor(serialized: string) -> (output: out_type) {out_type: type}",
               HostKernel(ParseTensor));
}

}  // namespace frit
