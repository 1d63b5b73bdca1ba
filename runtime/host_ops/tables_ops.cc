// Lookup tables, and filling them from a model's assets.

#include <algorithm>
#include <mutex>
#include <shared_mutex>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_split.h"
#include "runtime/files/file_access.h"
#include "runtime/host_ops/arrays.h"
#include "runtime/host_ops/families.h"
#include "runtime/host_ops/strings_numbers.h"

namespace frit {
namespace {

void SetElement(Tensor& tensor, int64_t index, absl::string_view bytes) {
  if (tensor.dtype() == DType::kString) {
    ReserveText(std::ssize(bytes));
    tensor.mutable_elements<std::string>()[index] = std::string(bytes);
  } else {
    bytes.copy(static_cast<char*>(tensor.mutable_data()) + index * bytes.size(), bytes.size());
  }
}

// An immutable table is filled once, and cannot be read before. Keys are their elements' bytes.
class Table final : public Resource {
 public:
  static constexpr const char* kKind = "lookup table";

  Table(DType key_dtype, DType value_dtype, Shape value_shape, bool is_mutable)
      : key_dtype(key_dtype),
        value_dtype(value_dtype),
        value_shape_(std::move(value_shape)),
        width_(NumElements(value_shape_)),
        is_mutable_(is_mutable),
        is_ready_(is_mutable) {}
  const char* kind() const override { return kKind; }

  int64_t Size() const {
    const std::shared_lock lock(mutex_);
    return std::ssize(rows_);
  }

  // `fallback` is one value, or one for each key.
  absl::StatusOr<Tensor> Find(const Tensor& keys, const Tensor& fallback) const {
    FRIT_RETURN_IF_ERROR(CheckTypes(keys.dtype(), fallback.dtype()));
    const Shape shape = ValuesShape(keys);
    const bool has_one_each = is_mutable_ && fallback.shape() == shape;
    if (!has_one_each) FRIT_RETURN_IF_ERROR(RequireShape(fallback, value_shape_, "default_value"));
    FRIT_ASSIGN_OR_RETURN(Tensor values, Tensor::Allocate(value_dtype, shape));
    const std::shared_lock lock(mutex_);
    if (!is_ready_) return FailedPrecondition("Table not initialized.");
    for (int64_t i = 0, count = keys.size(); i < count; ++i) {
      if (const auto found = rows_.find(ElementBytes(keys, i)); found != rows_.end()) {
        CopyElements(values_, found->second * width_, values, i * width_, width_);
      } else {
        CopyElements(fallback, has_one_each ? i * width_ : 0, values, i * width_, width_);
      }
    }
    return values;
  }

  absl::Status Insert(const Tensor& keys, const Tensor& values) {
    FRIT_RETURN_IF_ERROR(RequireMutable());
    FRIT_RETURN_IF_ERROR(CheckEntries(keys, values));
    const std::lock_guard lock(mutex_);
    return Store(keys, values);
  }

  // Makes it stand for TensorFlow's open-addressed table, whose checkpoints hold all its buckets.
  // These are the keys that mark the unused ones.
  void SetMarkers(std::vector<std::string> markers) {
    const std::lock_guard lock(mutex_);
    markers_ = std::move(markers);
  }

  // Replaces a mutable table's contents. An immutable one takes the same contents again.
  absl::Status Import(Tensor keys, Tensor values) {
    const std::lock_guard lock(mutex_);
    if (!markers_.empty() && keys.size() * width_ == values.size()) {
      keys = keys.Reshaped({keys.size()});
      values = values.Reshaped(ValuesShape(keys));
    }
    FRIT_RETURN_IF_ERROR(CheckEntries(keys, values));
    if (!is_mutable_ && is_ready_) {
      if (keys.size() == imported_count_) return absl::OkStatus();
      return FailedPrecondition("Table was already initialized with different data.");
    }
    rows_.clear();
    free_rows_.clear();
    imported_count_ = keys.size();
    FRIT_RETURN_IF_ERROR(Store(keys, values));
    is_ready_ = true;
    return absl::OkStatus();
  }

  absl::Status Remove(const Tensor& keys) {
    FRIT_RETURN_IF_ERROR(RequireMutable());
    FRIT_RETURN_IF_ERROR(CheckTypes(keys.dtype(), value_dtype));
    const std::lock_guard lock(mutex_);
    for (int64_t i = 0; i < keys.size(); ++i) {
      if (auto removed = rows_.extract(ElementBytes(keys, i)))
        free_rows_.push_back(removed.mapped());
    }
    return absl::OkStatus();
  }

  // In the order of the rows, so that equal histories give equal checkpoints.
  absl::Status Export(Tensor& keys, Tensor& values) const {
    const std::shared_lock lock(mutex_);
    if (!is_ready_) return FailedPrecondition("Table not initialized.");
    if (!markers_.empty()) return Unimplemented("Frit cannot export or save a dense hash table");
    std::vector<std::pair<int64_t, absl::string_view>> entries;
    entries.reserve(rows_.size());
    for (const auto& [key, row] : rows_) entries.emplace_back(row, key);
    std::ranges::sort(entries);
    FRIT_ASSIGN_OR_RETURN(keys, Tensor::Allocate(key_dtype, {std::ssize(entries)}));
    FRIT_ASSIGN_OR_RETURN(values, Tensor::Allocate(value_dtype, ValuesShape(keys)));
    for (int64_t i = 0; i < std::ssize(entries); ++i) {
      SetElement(keys, i, entries[i].second);
      CopyElements(values_, entries[i].first * width_, values, i * width_, width_);
    }
    return absl::OkStatus();
  }

  absl::Status CheckTypes(DType keys, DType values) const {
    if (keys == key_dtype && values == value_dtype) return absl::OkStatus();
    return InvalidArgument("the table maps ", DTypeName(key_dtype), " to ", DTypeName(value_dtype),
                           ", not ", DTypeName(keys), " to ", DTypeName(values));
  }

  const DType key_dtype;
  const DType value_dtype;

 private:
  Shape ValuesShape(const Tensor& keys) const {
    Shape shape = keys.shape();
    shape.insert(shape.end(), value_shape_.begin(), value_shape_.end());
    return shape;
  }

  absl::Status RequireMutable() const {
    return is_mutable_ ? absl::OkStatus() : Unimplemented("this kind of table cannot be changed");
  }

  absl::Status CheckEntries(const Tensor& keys, const Tensor& values) const {
    FRIT_RETURN_IF_ERROR(CheckTypes(keys.dtype(), values.dtype()));
    return RequireShape(values, ValuesShape(keys), "values");
  }

  absl::Status Reserve(int64_t rows) {
    if (values_.valid() && values_.dim(0) >= rows) return absl::OkStatus();
    const int64_t capacity = values_.valid() ? std::max(rows, 2 * values_.dim(0)) : rows;
    FRIT_ASSIGN_OR_RETURN(Tensor grown, Tensor::Zeros(value_dtype, {capacity, width_}));
    if (values_.valid()) CopyElements(values_, 0, grown, 0, values_.size());
    values_ = std::move(grown);
    return absl::OkStatus();
  }

  absl::Status Store(const Tensor& keys, const Tensor& values) {
    FRIT_RETURN_IF_ERROR(Reserve(std::ssize(rows_) + keys.size()));
    for (int64_t i = 0, count = keys.size(); i < count; ++i) {
      if (std::ranges::count(markers_, ElementBytes(keys, i)) > 0) continue;
      const int64_t next_row = free_rows_.empty() ? std::ssize(rows_) : free_rows_.back();
      const auto [entry, is_new] = rows_.try_emplace(ElementBytes(keys, i), next_row);
      if (is_new && !free_rows_.empty()) free_rows_.pop_back();
      if (!is_new && !is_mutable_ &&
          ElementBytes(values_, entry->second) != ElementBytes(values, i)) {
        return FailedPrecondition("HashTable has different value for same key, at position ", i);
      }
      CopyElements(values, i * width_, values_, entry->second * width_, width_);
    }
    return absl::OkStatus();
  }

  const Shape value_shape_;
  const int64_t width_;
  const bool is_mutable_;

  mutable std::shared_mutex mutex_;
  bool is_ready_;
  int64_t imported_count_ = 0;
  absl::flat_hash_map<std::string, int64_t> rows_;
  Indices free_rows_;
  std::vector<std::string> markers_;
  Tensor values_;  // [capacity, width_].
};

KernelFactory TableKernel(bool is_mutable) {
  return HandleKernel([is_mutable](const Node& node,
                                   const std::string&) -> absl::StatusOr<RefPtr<Resource>> {
    const auto* declared = is_mutable ? node.FindAttr<PartialShape>("value_shape") : nullptr;
    if (declared != nullptr && !(declared->dims && CheckedNumElements(*declared->dims))) {
      return InvalidArgument("a table's values cannot have the shape ", declared->ToString());
    }
    return RefPtr<Resource>(new Table(node.attr<DType>("key_dtype"),
                                      node.attr<DType>("value_dtype"),
                                      declared != nullptr ? *declared->dims : Shape(), is_mutable));
  });
}

absl::StatusOr<std::unique_ptr<OpKernel>> DenseTableKernel(const Node& node,
                                                           const KernelEnvironment& environment) {
  FRIT_ASSIGN_OR_RETURN(const std::shared_ptr<OpKernel> make_handle,
                        TableKernel(/*is_mutable=*/true)(node, environment));
  return CheapHostKernel([make_handle](const Node&, KernelContext& context) -> absl::Status {
    std::vector<std::string> markers;
    for (const Tensor& key : context.inputs) {
      if (key.rank() > 0) return Unimplemented("Frit's tables take only scalar keys");
      markers.emplace_back(ElementBytes(key, 0));
    }
    FRIT_RETURN_IF_ERROR(make_handle->Compute(context));
    FRIT_ASSIGN_OR_RETURN(const RefPtr<Table> table, ResourceFromHandle<Table>(context.outputs[0]));
    table->SetMarkers(std::move(markers));
    return absl::OkStatus();
  })(node, environment);
}

using TableFunction = absl::Status (*)(const Node&, KernelContext&, Table&);

absl::Status Find(const Node& /*node*/, KernelContext& context, Table& table) {
  FRIT_ASSIGN_OR_RETURN(context.outputs[0], table.Find(context.inputs[1], context.inputs[2]));
  return absl::OkStatus();
}

absl::Status Size(const Node& /*node*/, KernelContext& context, Table& table) {
  context.outputs[0] = Tensor::Scalar(table.Size());
  return absl::OkStatus();
}

absl::Status Insert(const Node& /*node*/, KernelContext& context, Table& table) {
  return table.Insert(context.inputs[1], context.inputs[2]);
}

absl::Status Import(const Node& /*node*/, KernelContext& context, Table& table) {
  return table.Import(context.inputs[1], context.inputs[2]);
}

absl::Status Remove(const Node& /*node*/, KernelContext& context, Table& table) {
  return table.Remove(context.inputs[1]);
}

absl::Status Export(const Node& node, KernelContext& context, Table& table) {
  FRIT_RETURN_IF_ERROR(table.CheckTypes(node.output_types[0], node.output_types[1]));
  return table.Export(context.outputs[0], context.outputs[1]);
}

// `source` is the number of a field, -1 for the number of the line, or -2 for the whole line.
absl::StatusOr<Tensor> ReadColumn(const Node& node, std::span<const absl::string_view> lines,
                                  int64_t source, DType dtype) {
  const auto& delimiter = node.attr<std::string>("delimiter");
  if (delimiter.size() != 1) return InvalidArgument("delimiter should be only 1 char");
  FRIT_ASSIGN_OR_RETURN(Tensor column, Tensor::Allocate(dtype, {std::ssize(lines)}));
  for (int64_t i = 0; i < std::ssize(lines); ++i) {
    if (lines[i].empty()) return InvalidArgument("line ", i + 1, " is empty");
    std::string text =
        source == -1 ? absl::StrCat(i + node.attr<int64_t>("offset")) : std::string(lines[i]);
    if (source >= 0) {
      const std::vector<absl::string_view> fields = absl::StrSplit(lines[i], delimiter[0]);
      if (source >= std::ssize(fields))
        return InvalidArgument("line ", i + 1, " has no column ", source);
      text = std::string(fields[source]);
    }
    if (!ParseElement(text, column, i)) {
      return InvalidArgument("'", text, "' in line ", i + 1, " is not a valid ", DTypeName(dtype));
    }
  }
  return column;
}

absl::Status ImportText(const Node& node, std::string text, Table& table) {
  std::erase(text, '\r');
  std::vector<absl::string_view> lines = absl::StrSplit(text, '\n');
  if (lines.back().empty()) lines.pop_back();
  if (const int64_t wanted = node.attr<int64_t>("vocab_size"); wanted >= 0) {
    if (wanted > std::ssize(lines))
      return InvalidArgument("it has ", lines.size(), " lines, but vocab_size is ", wanted);
    lines.resize(wanted);
  }
  FRIT_ASSIGN_OR_RETURN(const Tensor keys,
                        ReadColumn(node, lines, node.attr<int64_t>("key_index"), table.key_dtype));
  FRIT_ASSIGN_OR_RETURN(
      const Tensor values,
      ReadColumn(node, lines, node.attr<int64_t>("value_index"), table.value_dtype));
  return table.Import(keys, values);
}

absl::Status ImportFile(const Node& node, KernelContext& context, Table& table) {
  FRIT_ASSIGN_OR_RETURN(const std::string path, ScalarString(context.inputs[1], "filename"));
  FRIT_ASSIGN_OR_RETURN(std::string text, ReadGrantedFile(path));
  return Annotate(ImportText(node, std::move(text), table), "'", path, "'");
}

// Each op has a first version, whose handle is a reference to a string, and a second.
void AddBothVersions(OpRegistry& registry, const std::string& name, const std::string& rest,
                     TableFunction compute) {
  const KernelFactory kernel = HostKernel([compute](const Node& node,
                                                    KernelContext& context) -> absl::Status {
    FRIT_ASSIGN_OR_RETURN(const RefPtr<Table> table, ResourceFromHandle<Table>(context.inputs[0]));
    return compute(node, context, *table);
  });
  registry.Add("stateful " + name + "V2(table_handle: resource" + rest, kernel);
  if (compute != Remove)
    registry.Add("stateful " + name + "(ref table_handle: string" + rest, kernel);
}

}  // namespace

void RegisterTableOps(OpRegistry& registry) {
  for (const std::string name : {"HashTable", "MutableHashTable", "MutableHashTableOfTensors"}) {
    const std::string attrs = absl::StrCat(
        " {container: string = '', shared_name: string = '', key_dtype: integer|string, "
        "value_dtype: plain|string",
        name.ends_with("Tensors") ? ", value_shape: shape = []}" : "}");
    const KernelFactory kernel = TableKernel(name != "HashTable");
    registry.Add(absl::StrCat("stateful ", name, "() -> (ref table_handle: string)", attrs),
                 kernel);
    registry.Add(absl::StrCat("stateful ", name, "V2() -> (table_handle: resource)", attrs),
                 kernel);
  }
  registry.Add(
      "stateful MutableDenseHashTableV2(empty_key: key_dtype, deleted_key: key_dtype) -> "
      "(table_handle: resource)"
      " {container: string = '', shared_name: string = '', key_dtype: integer|string, value_dtype: "
      "plain|string, value_shape: shape = []}",
      DenseTableKernel);
  const std::string entries = ", keys: Tin, values: Tout) -> () {Tin: type, Tout: type}";
  AddBothVersions(registry, "LookupTableFind",
                  ", keys: Tin, default_value: Tout) -> (values: Tout) {Tin: type, Tout: type}",
                  Find);
  AddBothVersions(registry, "LookupTableSize", ") -> (size: i64)", Size);
  AddBothVersions(registry, "LookupTableInsert", entries, Insert);
  AddBothVersions(registry, "LookupTableImport", entries, Import);
  AddBothVersions(registry, "LookupTableRemove", ", keys: Tin) -> () {Tin: type}", Remove);
  AddBothVersions(registry, "LookupTableExport",
                  ") -> (keys: Tkeys, values: Tvalues) {Tkeys: type, Tvalues: type}", Export);
  AddBothVersions(registry, "InitializeTable",
                  ", keys: Tkey, values: Tval) -> () {Tkey: type, Tval: type}", Import);
  AddBothVersions(
      registry, "InitializeTableFromTextFile",
      ", filename: string) -> () {key_index: int, value_index: int, vocab_size: int = -1,"
      " delimiter: string = '\t', offset: int = 0}",
      ImportFile);
}

}  // namespace frit
