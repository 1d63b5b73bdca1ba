#include "runtime/arrays/npy.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "runtime/base/status.h"
#include "runtime/base/utf8.h"
#include "runtime/files/bytes.h"

namespace frit {
namespace {

constexpr int64_t kMaxHeaderBytes = 1 << 20;

struct Header {
  std::string descriptor;  // "<f4".
  bool fortran_order = false;
  Shape shape;
};

char KindLetter(DType dtype) {
  if (dtype == DType::kBool) return 'b';
  if (dtype == DType::kBFloat16) return 'V';
  if (IsInteger(dtype)) return IsSignedInteger(dtype) ? 'i' : 'u';
  return IsFloat(dtype) ? 'f' : 'c';
}

// In a header such as {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }.
absl::string_view TextAfterKey(absl::string_view dictionary, absl::string_view key) {
  const size_t colon = dictionary.find(':', dictionary.find(key));
  if (colon == absl::string_view::npos) return {};
  return absl::StripLeadingAsciiWhitespace(dictionary.substr(colon + 1));
}

absl::StatusOr<Header> ParseHeader(absl::string_view dictionary) {
  Header header;
  absl::string_view descriptor = TextAfterKey(dictionary, "descr");
  if (absl::StartsWith(descriptor, "[")) return Unimplemented("structured arrays are not tensors");
  absl::string_view shape = TextAfterKey(dictionary, "shape");
  if (descriptor.empty() || !absl::ConsumePrefix(&shape, "("))
    return DataLoss("its header is damaged");
  header.descriptor = std::string(descriptor.substr(1, descriptor.find(descriptor[0], 1) - 1));
  header.fortran_order = absl::StartsWith(TextAfterKey(dictionary, "fortran_order"), "True");
  for (const absl::string_view extent :
       absl::StrSplit(shape.substr(0, shape.find(')')), ',', absl::SkipWhitespace())) {
    // Python 2 wrote long integers as 3L.
    if (!absl::SimpleAtoi(absl::StripSuffix(extent, "L"), &header.shape.emplace_back())) {
      return DataLoss("its header is damaged");
    }
  }
  return header;
}

// Subtracts what it reads from `size`.
absl::StatusOr<Header> ReadHeader(ReadBytes read, int64_t& size) {
  const auto take = [&](int64_t bytes) -> absl::StatusOr<std::string> {
    if (bytes > std::min(size, kMaxHeaderBytes))
      return DataLoss("its header is damaged or cut short");
    std::string text(bytes, '\0');
    FRIT_RETURN_IF_ERROR(read(text.data(), bytes));
    size -= bytes;
    return text;
  };
  FRIT_ASSIGN_OR_RETURN(const std::string start, take(kNpyMagic.size() + 2));
  if (!absl::StartsWith(start, kNpyMagic)) return InvalidArgument("it is not a NumPy array");
  FRIT_ASSIGN_OR_RETURN(const std::string length_bytes, take(start[kNpyMagic.size()] == 1 ? 2 : 4));
  uint32_t length = 0;
  std::memcpy(&length, length_bytes.data(), length_bytes.size());
  FRIT_ASSIGN_OR_RETURN(const std::string dictionary, take(length));
  return ParseHeader(dictionary);
}

// How elements are stored. A string is `units` code units of the type `unit`.
struct Storage {
  DType unit = DType::kInvalid;
  std::optional<int64_t> units;
  bool big_endian = false;
};

absl::StatusOr<Storage> ParseDescriptor(const std::string& descriptor) {
  Storage storage = {.big_endian = descriptor.starts_with('>')};
  const absl::string_view type =
      absl::ClippedSubstr(descriptor, descriptor.find_first_not_of("<>|="));
  if (type == "O") {
    return Unimplemented("it holds pickled objects; store strings with .astype('S') instead");
  }
  if (int32_t size = 0; !type.empty() && absl::SimpleAtoi(type.substr(1), &size) && size >= 0) {
    if (type[0] == 'S' || type[0] == 'U') {
      storage.unit = type[0] == 'S' ? DType::kUInt8 : DType::kUInt32;
      storage.units = size;
      return storage;
    }
    for (storage.unit = DType::kBool; IsPlain(storage.unit);
         storage.unit = static_cast<DType>(static_cast<int>(storage.unit) + 1)) {
      if (KindLetter(storage.unit) == type[0] && ByteWidth(storage.unit) == size) return storage;
    }
  }
  return Unimplemented("no tensor has its type, '", descriptor, "'");
}

absl::StatusOr<Tensor> ToRowMajor(const Tensor& stored, const Shape& shape, int64_t element_bytes) {
  FRIT_ASSIGN_OR_RETURN(Tensor result, Tensor::Allocate(stored.dtype(), stored.shape()));
  const Dims strides = RowMajorStrides(shape);
  const char* source = static_cast<const char*>(stored.data());
  for (int64_t element = 0, count = NumElements(shape); element < count; ++element) {
    int64_t position = 0;
    int64_t rest = element;
    for (size_t axis = 0; axis < shape.size(); rest /= shape[axis++]) {
      position += rest % shape[axis] * strides[axis];
    }
    std::memcpy(static_cast<char*>(result.mutable_data()) + position * element_bytes,
                source + element * element_bytes, element_bytes);
  }
  return result;
}

absl::StatusOr<Tensor> ToStrings(const Tensor& units, const Shape& shape) {
  FRIT_ASSIGN_OR_RETURN(Tensor strings, Tensor::Allocate(DType::kString, shape));
  const int64_t width = units.shape().back();
  int64_t start = 0;
  for (std::string& text : strings.mutable_elements<std::string>()) {
    if (units.dtype() == DType::kUInt8) {
      text = std::string(RawBytes(units).substr(start, width));
    } else {
      for (const uint32_t code : units.elements<uint32_t>().subspan(start, width))
        AppendUtf8(text, code);
    }
    text.erase(text.find_last_not_of('\0') + 1);
    start += width;
  }
  return strings;
}

absl::StatusOr<Tensor> ToFixedWidth(const Tensor& strings) {
  int64_t width = 1;
  for (const std::string& text : strings.elements<std::string>())
    width = std::max(width, std::ssize(text));
  FRIT_ASSIGN_OR_RETURN(Tensor bytes, Tensor::Zeros(DType::kUInt8, {strings.size(), width}));
  char* next = static_cast<char*>(bytes.mutable_data());
  for (const std::string& text : strings.elements<std::string>()) {
    text.copy(std::exchange(next, next + width), width);
  }
  return bytes;
}

std::string FormatHeader(absl::string_view descriptor, const Shape& shape) {
  std::string dictionary =
      absl::StrCat("{'descr': '", descriptor, "', 'fortran_order': False, 'shape': (",
                   absl::StrJoin(shape, ", "), shape.size() == 1 ? "," : "", "), }");
  std::string header = std::string(kNpyMagic) + '\1' + '\0';
  const int64_t prefix = std::ssize(header) + sizeof(uint16_t);
  dictionary.resize(RoundUp(prefix + std::ssize(dictionary) + 1, 64) - prefix, ' ');
  dictionary.back() = '\n';
  AppendFixed<uint16_t>(header, dictionary.size());
  return header + dictionary;
}

}  // namespace

absl::StatusOr<Tensor> DecodeNpy(ReadBytes read, int64_t size) {
  FRIT_ASSIGN_OR_RETURN(const Header header, ReadHeader(read, size));
  FRIT_ASSIGN_OR_RETURN(const Storage storage, ParseDescriptor(header.descriptor));
  Shape stored_shape = header.shape;
  if (storage.units) stored_shape.push_back(*storage.units);
  const std::optional<int64_t> count = CheckedNumElements(stored_shape);
  // Strings of no width take no room in the file, however many there are.
  const bool is_hollow = count && storage.units == 0 && NumElements(header.shape) > kMaxHeaderBytes;
  if (!count || is_hollow || *count * ByteWidth(storage.unit) != size) {
    return DataLoss("its ", size, " bytes do not make an array of '", header.descriptor,
                    "' and shape ", DimsToString(header.shape));
  }
  FRIT_ASSIGN_OR_RETURN(Tensor tensor, Tensor::Allocate(storage.unit, stored_shape));
  FRIT_RETURN_IF_ERROR(read(tensor.mutable_data(), size));
  NormalizeElements(tensor, storage.big_endian);
  if (header.fortran_order && size > 0) {
    FRIT_ASSIGN_OR_RETURN(tensor,
                          ToRowMajor(tensor, header.shape, size / NumElements(header.shape)));
  }
  return storage.units ? ToStrings(tensor, header.shape) : tensor;
}

absl::StatusOr<NpyParts> EncodeNpy(const Tensor& array) {
  const DType dtype = StorageType(array.dtype());
  if (dtype == DType::kString) {
    FRIT_ASSIGN_OR_RETURN(const Tensor bytes, ToFixedWidth(array));
    return NpyParts{FormatHeader(absl::StrCat("|S", bytes.dim(1)), array.shape()), bytes};
  }
  if (!IsPlain(dtype))
    return InvalidArgument("NumPy has no type for a ", DTypeName(dtype), " tensor");
  const std::string type = {ByteWidth(dtype) == 1 ? '|' : '<', KindLetter(dtype)};
  return NpyParts{FormatHeader(absl::StrCat(type, ByteWidth(dtype)), array.shape()), array};
}

}  // namespace frit
