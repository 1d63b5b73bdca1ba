#include "runtime/formats/attr_proto.h"

#include "runtime/base/status.h"

namespace frit {
namespace {

// Decodes the alternatives of an attribute, and of a list's items. As for TensorDecoder, any error
// but InvalidArgument describes a valid value that has no representation.
class ItemDecoder {
 public:
  explicit ItemDecoder(TensorDecoder& tensors) : tensors_(tensors) {}

  absl::StatusOr<AttrValue> Value(const wire::AttrValue& proto) {
    switch (proto.value_case()) {
      case wire::AttrValue::kList: return List(proto.list());
      case wire::AttrValue::kS: return AttrValue(proto.s());
      case wire::AttrValue::kI: return AttrValue(proto.i());
      case wire::AttrValue::kF: return AttrValue(proto.f());
      case wire::AttrValue::kB: return AttrValue(proto.b());
      case wire::AttrValue::kType: return Item(proto.type());
      case wire::AttrValue::kShape: return Item(proto.shape());
      case wire::AttrValue::kTensor: return Item(proto.tensor());
      case wire::AttrValue::kFunc: return Item(proto.func());
      case wire::AttrValue::kPlaceholder: return AttrValue(AttrPlaceholder{proto.placeholder()});
      default: return Unimplemented("a value of no known kind");
    }
  }

 private:
  static absl::StatusOr<DType> Item(int type) {
    if (const std::optional<DType> dtype = DecodeDType(type)) return *dtype;
    return Unimplemented("the type ", WireTypeName(type));
  }
  static absl::StatusOr<PartialShape> Item(const wire::Shape& proto) { return DecodeShape(proto); }
  absl::StatusOr<Tensor> Item(const wire::Tensor& proto) { return tensors_.Decode(proto); }
  absl::StatusOr<FunctionRef> Item(const wire::FunctionRef& proto) {
    if (proto.attr().empty()) return FunctionRef{proto.name(), nullptr};
    FRIT_ASSIGN_OR_RETURN(AttrMap attrs, DecodeAttrs(proto.attr(), tensors_));
    return FunctionRef{proto.name(), std::make_shared<AttrMap>(std::move(attrs))};
  }

  template <typename T, typename Field>
  absl::StatusOr<AttrValue> Items(const Field& field) {
    std::vector<T> items;
    for (const auto& proto : field) {
      FRIT_ASSIGN_OR_RETURN(items.emplace_back(), Item(proto));
    }
    return AttrValue(std::move(items));
  }

  template <typename Field>
  static AttrValue Copied(const Field& field) {
    return std::vector(field.begin(), field.end());
  }

  absl::StatusOr<AttrValue> List(const wire::AttrValue::List& list) {
    if (!list.s().empty()) return Copied(list.s());
    if (!list.f().empty()) return Copied(list.f());
    if (!list.b().empty()) return Copied(list.b());
    if (!list.type().empty()) return Items<DType>(list.type());
    if (!list.shape().empty()) return Items<PartialShape>(list.shape());
    if (!list.tensor().empty()) return Items<Tensor>(list.tensor());
    if (!list.func().empty()) return Items<FunctionRef>(list.func());
    return Copied(list.i());
  }

  TensorDecoder& tensors_;
};

void EncodeFunctionRef(const FunctionRef& function, wire::FunctionRef& proto) {
  proto.set_name(function.name);
  if (function.attrs) EncodeAttrs(*function.attrs, *proto.mutable_attr());
}

struct ValueEncoder {
  void operator()(bool value) { proto.set_b(value); }
  void operator()(int64_t value) { proto.set_i(value); }
  void operator()(float value) { proto.set_f(value); }
  void operator()(const std::string& value) { proto.set_s(value); }
  void operator()(DType value) { proto.set_type(EncodeDType(value)); }
  void operator()(const PartialShape& value) { EncodeShape(value, *proto.mutable_shape()); }
  void operator()(const Tensor& value) { EncodeTensor(value, *proto.mutable_tensor()); }
  void operator()(const FunctionRef& value) { EncodeFunctionRef(value, *proto.mutable_func()); }
  void operator()(const AttrPlaceholder& value) { proto.set_placeholder(value.name); }
  void operator()(const OpaqueAttr& value) { proto.ParseFromString(value.bytes); }
  template <typename T>
  void operator()(const std::vector<T>& items) {
    list = proto.mutable_list();
    for (const T& item : items) Add(item);
  }

  void Add(bool item) { list->add_b(item); }
  void Add(int64_t item) { list->add_i(item); }
  void Add(float item) { list->add_f(item); }
  void Add(const std::string& item) { list->add_s(item); }
  void Add(DType item) { list->add_type(EncodeDType(item)); }
  void Add(const PartialShape& item) { EncodeShape(item, *list->add_shape()); }
  void Add(const Tensor& item) { EncodeTensor(item, *list->add_tensor()); }
  void Add(const FunctionRef& item) { EncodeFunctionRef(item, *list->add_func()); }

  wire::AttrValue& proto;
  wire::AttrValue::List* list = nullptr;
};

}  // namespace

absl::StatusOr<AttrValue> DecodeAttr(const wire::AttrValue& proto, TensorDecoder& tensors) {
  absl::StatusOr<AttrValue> value = ItemDecoder(tensors).Value(proto);
  if (value.ok() || absl::IsInvalidArgument(value.status())) return value;
  return AttrValue(OpaqueAttr{proto.SerializeAsString(), std::string(value.status().message())});
}

absl::StatusOr<AttrMap> DecodeAttrs(const AttrEntries& entries, TensorDecoder& tensors) {
  AttrMap attrs;
  for (const wire::AttrEntry& entry : entries) {
    absl::StatusOr<AttrValue> value = DecodeAttr(entry.value(), tensors);
    if (!value.ok()) return Annotate(value.status(), "attribute '", entry.key(), "'");
    attrs.insert_or_assign(entry.key(), *std::move(value));
  }
  return attrs;
}

void EncodeAttr(const AttrValue& value, wire::AttrValue& proto) {
  std::visit(ValueEncoder{proto}, static_cast<const AttrValue::variant&>(value));
}

void EncodeAttrs(const AttrMap& attrs, AttrEntries& entries) {
  for (const auto& [name, value] : attrs) {
    wire::AttrEntry& entry = *entries.Add();
    entry.set_key(name);
    EncodeAttr(value, *entry.mutable_value());
  }
}

}  // namespace frit
