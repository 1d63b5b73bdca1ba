#include "runtime/formats/tensor_proto.h"

#include <sys/mman.h>

#include <algorithm>
#include <array>

#include "absl/strings/ascii.h"
#include "runtime/base/limits.h"
#include "runtime/base/status.h"
#include "runtime/files/bytes.h"
#include "runtime/tensor/tensor_limits.h"

namespace frit {
namespace {

constexpr int64_t kSmallBytes = 1 << 10;
constexpr int64_t kLazyZeroBytes = 1 << 20;

// In the order of DType's enumerators.
constexpr std::array kWireTypes = {
    wire::DT_INVALID,    wire::DT_BOOL,     wire::DT_INT8,     wire::DT_INT16,  wire::DT_INT32,
    wire::DT_INT64,      wire::DT_UINT8,    wire::DT_UINT16,   wire::DT_UINT32, wire::DT_UINT64,
    wire::DT_HALF,       wire::DT_BFLOAT16, wire::DT_FLOAT,    wire::DT_DOUBLE, wire::DT_COMPLEX64,
    wire::DT_COMPLEX128, wire::DT_QINT8,    wire::DT_QUINT8,   wire::DT_QINT16, wire::DT_QUINT16,
    wire::DT_QINT32,     wire::DT_STRING,   wire::DT_RESOURCE, wire::DT_VARIANT};
static_assert(kWireTypes.size() == static_cast<size_t>(DType::kVariant) + 1);

// Pages that cost nothing until they are used. Training graphs are full of large zero initialisers
// that a restored model never runs.
class ZeroPages final : public Buffer {
 public:
  ZeroPages(void* data, int64_t size) : Buffer(data, size) {}
  ~ZeroPages() override { munmap(data(), size()); }
};

absl::StatusOr<Tensor> LazyZeros(DType dtype, const Shape& shape) {
  FRIT_RETURN_IF_ERROR(CheckTensorLimits(dtype, shape));
  const int64_t bytes = NumElements(shape) * ByteWidth(dtype);
  void* data = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (data == MAP_FAILED) return ResourceExhausted("a constant that does not fit in memory");
  return Tensor(dtype, shape, RefPtr<Buffer>(new ZeroPages(data, bytes)));
}

// Calls `visit(field, std::type_identity<Scalar>())` with the repeated field that holds a plain
// type's values. An element's bytes are those of one Scalar, or of two if it is complex.
template <typename Visitor>
decltype(auto) VisitValueField(wire::Tensor& proto, DType dtype, const Visitor& visit) {
  using std::type_identity;
  switch (StorageType(dtype)) {
      // clang-format off
    case DType::kBool: return visit(*proto.mutable_bool_val(), type_identity<bool>());
    case DType::kInt8: return visit(*proto.mutable_int_val(), type_identity<int8_t>());
    case DType::kUInt8: return visit(*proto.mutable_int_val(), type_identity<uint8_t>());
    case DType::kInt16: return visit(*proto.mutable_int_val(), type_identity<int16_t>());
    case DType::kUInt16: return visit(*proto.mutable_int_val(), type_identity<uint16_t>());
    case DType::kInt32: return visit(*proto.mutable_int_val(), type_identity<int32_t>());
    case DType::kInt64: return visit(*proto.mutable_int64_val(), type_identity<int64_t>());
    case DType::kUInt32: return visit(*proto.mutable_uint32_val(), type_identity<uint32_t>());
    case DType::kUInt64: return visit(*proto.mutable_uint64_val(), type_identity<uint64_t>());
    case DType::kFloat16:
    case DType::kBFloat16: return visit(*proto.mutable_half_val(), type_identity<uint16_t>());
    case DType::kFloat32: return visit(*proto.mutable_float_val(), type_identity<float>());
    case DType::kFloat64: return visit(*proto.mutable_double_val(), type_identity<double>());
    case DType::kComplex64: return visit(*proto.mutable_scomplex_val(), type_identity<float>());
    case DType::kComplex128: return visit(*proto.mutable_dcomplex_val(), type_identity<double>());
    // clang-format on
    default: FRIT_UNREACHABLE();
  }
}

// The bytes of the whole elements that a message lists.
std::string ListedElements(wire::Tensor proto, DType dtype) {
  std::string bytes;
  VisitValueField(proto, dtype,
                  [&]<typename Scalar>(const auto& field, std::type_identity<Scalar>) {
                    for (const auto value : field) AppendFixed(bytes, static_cast<Scalar>(value));
                  });
  bytes.resize(bytes.size() - bytes.size() % ByteWidth(dtype));
  return bytes;
}

bool IsAllZero(absl::string_view bytes) { return bytes.find_first_not_of('\0') == bytes.npos; }

absl::StatusOr<Tensor> FromListedElements(absl::string_view listed, DType dtype,
                                          const Shape& shape) {
  const size_t width = ByteWidth(dtype);
  const size_t total = NumElements(shape) * width;
  if (listed.empty()) return Tensor::Zeros(dtype, shape);
  FRIT_ASSIGN_OR_RETURN(Tensor tensor, Tensor::Allocate(dtype, shape));
  char* data = static_cast<char*>(tensor.mutable_data());
  const size_t given = listed.copy(data, total);
  const char* const last = data + given - width;
  for (size_t at = given, run = width; at < total; at += run, run *= 2) {
    std::memcpy(data + at, last, std::min(run, total - at));
  }
  return tensor;
}

absl::Status ContentMismatch(absl::string_view content, DType dtype, const Shape& shape) {
  return InvalidArgument(content.size(), " bytes of tensor_content do not make a ",
                         DTypeName(dtype), DimsToString(shape));
}

absl::StatusOr<Tensor> FromContent(absl::string_view content, DType dtype, const Shape& shape) {
  if (std::ssize(content) != NumElements(shape) * ByteWidth(dtype)) {
    return ContentMismatch(content, dtype, shape);
  }
  FRIT_ASSIGN_OR_RETURN(Tensor tensor, Tensor::Allocate(dtype, shape));
  content.copy(static_cast<char*>(tensor.mutable_data()), content.size());
  NormalizeElements(tensor, /*big_endian=*/false);
  return tensor;
}

absl::StatusOr<Tensor> StringsFromContent(absl::string_view content, const Shape& shape) {
  absl::Status mismatch = ContentMismatch(content, DType::kString, shape);
  std::vector<uint64_t> lengths;
  while (std::ssize(lengths) < NumElements(shape)) {
    const std::optional<uint64_t> length = TakeVarint(content);
    if (!length) return mismatch;
    lengths.push_back(*length);
  }
  FRIT_ASSIGN_OR_RETURN(Tensor tensor, Tensor::Allocate(DType::kString, shape));
  auto length = lengths.begin();
  for (std::string& element : tensor.mutable_elements<std::string>()) {
    const std::optional<absl::string_view> text = TakeBytes(content, *length++);
    if (!text) return mismatch;
    element = std::string(*text);
  }
  if (!content.empty()) return mismatch;
  return tensor;
}

absl::StatusOr<Tensor> FromListedStrings(const wire::Tensor& proto, const Shape& shape) {
  FRIT_ASSIGN_OR_RETURN(Tensor tensor, Tensor::Allocate(DType::kString, shape));
  if (proto.string_val().empty()) return tensor;
  int next = 0;
  for (std::string& element : tensor.mutable_elements<std::string>()) {
    element = proto.string_val(next);
    next = std::min(next + 1, proto.string_val_size() - 1);
  }
  return tensor;
}

}  // namespace

std::optional<DType> DecodeDType(int type) {
  const auto* found = std::find(kWireTypes.begin() + 1, kWireTypes.end(), type);
  if (found == kWireTypes.end()) return std::nullopt;
  return static_cast<DType>(found - kWireTypes.begin());
}

wire::DataType EncodeDType(DType dtype) { return kWireTypes[static_cast<size_t>(dtype)]; }

std::string WireTypeName(int type) {
  if (!wire::DataType_IsValid(type)) return absl::StrCat("number ", type);
  return absl::AsciiStrToLower(wire::DataType_Name(type).substr(std::strlen("DT_")));
}

PartialShape DecodeShape(const wire::Shape& proto) {
  if (proto.unknown_rank()) return {};
  Dims dims;
  for (const auto& dim : proto.dim()) dims.push_back(std::max(dim.size(), PartialShape::kUnknown));
  return {std::move(dims)};
}

void EncodeShape(const PartialShape& shape, wire::Shape& proto) {
  proto.set_unknown_rank(!shape.dims);
  for (const int64_t extent : shape.dims.value_or(Dims())) proto.add_dim()->set_size(extent);
}

absl::Status TensorDecoder::Charge(DType dtype, const Shape& shape, int64_t element_bytes,
                                   int64_t listed_count, bool is_resident) {
  const int64_t repeats = NumElements(shape) - listed_count;
  if (repeats <= kSmallBytes / element_bytes) return absl::OkStatus();
  const int64_t room = CurrentLimits().expansion_bytes - (is_resident ? repeated_bytes_ : 0);
  if (repeats > room / element_bytes) {
    return OverLimit(&Limits::expansion_bytes,
                     absl::StrCat("a constant ", DTypeName(dtype), DimsToString(shape),
                                  ", too large to fill with its repeated value"));
  }
  if (is_resident) repeated_bytes_ += repeats * element_bytes;
  return absl::OkStatus();
}

absl::StatusOr<Tensor> TensorDecoder::Decode(const wire::Tensor& proto) {
  const DType dtype = DecodeDType(proto.dtype()).value_or(DType::kInvalid);
  if (!IsPlain(dtype) && dtype != DType::kString) {
    return Unimplemented("a constant of the type ", WireTypeName(proto.dtype()));
  }
  const PartialShape declared = DecodeShape(proto.tensor_shape());
  if (!declared.IsFullyKnown() || !CheckedNumElements(*declared.dims)) {
    return InvalidArgument("no tensor can have the shape ", declared.ToString());
  }
  const Shape& shape = *declared.dims;
  if (NumElements(shape) == 0) return Tensor::Allocate(dtype, shape);

  const std::string& content = proto.tensor_content();
  if (dtype == DType::kString) {
    if (!content.empty()) return StringsFromContent(content, shape);
    const auto& listed = proto.string_val();
    const int64_t bytes = sizeof(std::string) + (listed.empty() ? 0 : listed.rbegin()->size());
    FRIT_RETURN_IF_ERROR(Charge(dtype, shape, bytes, listed.size(), /*is_resident=*/true));
    return FromListedStrings(proto, shape);
  }
  if (!content.empty()) return FromContent(content, dtype, shape);
  const std::string listed = ListedElements(proto, dtype);
  const int64_t width = ByteWidth(dtype);
  const bool is_lazy = IsAllZero(listed) && NumElements(shape) * width >= kLazyZeroBytes;
  FRIT_RETURN_IF_ERROR(Charge(dtype, shape, width, std::ssize(listed) / width, !is_lazy));
  return is_lazy ? LazyZeros(dtype, shape) : FromListedElements(listed, dtype, shape);
}

void EncodeTensor(const Tensor& tensor, wire::Tensor& proto) {
  proto.set_dtype(EncodeDType(tensor.dtype()));
  EncodeShape({tensor.shape()}, *proto.mutable_tensor_shape());
  if (tensor.dtype() == DType::kString) {
    for (const std::string& text : tensor.elements<std::string>()) proto.add_string_val(text);
    return;
  }
  if (tensor.size() == 0) return;
  const absl::string_view bytes = RawBytes(tensor);
  const size_t width = ByteWidth(tensor.dtype());
  const bool is_uniform = bytes.substr(width) == bytes.substr(0, bytes.size() - width);
  if (!is_uniform) return proto.set_tensor_content(bytes.data(), bytes.size());
  VisitValueField(proto, tensor.dtype(),
                  [&]<typename Scalar>(auto& field, std::type_identity<Scalar>) {
                    absl::string_view element = bytes.substr(0, width);
                    while (!element.empty()) field.Add(*TakeFixed<Scalar>(element));
                  });
}

}  // namespace frit
