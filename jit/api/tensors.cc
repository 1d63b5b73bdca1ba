#include <deque>

#include "jit/api/boundary.h"
#include "runtime/arrays/npz.h"
#include "runtime/device/device.h"

struct FritTensorMap {
  std::deque<std::pair<std::string, FritTensor>> entries;
};

namespace frit::api {
namespace {

// The caller's memory.
class BorrowedBuffer final : public Buffer {
 public:
  BorrowedBuffer(const void* data, int64_t size, void (*release)(void*), void* context)
      : Buffer(const_cast<void*>(data), size), release_(release), context_(context) {}
  ~BorrowedBuffer() override {
    if (release_ != nullptr) release_(context_);
  }
  bool IsBorrowed() const override { return true; }

 private:
  void (*release_)(void*);
  void* context_;
};

// Our own memory, to which the caller has a writable pointer. It may change between runs like
// borrowed memory, so it must not become a variable's value either.
class LentBuffer final : public Buffer {
 public:
  explicit LentBuffer(RefPtr<Buffer> memory)
      : Buffer(memory->data(), memory->size()), memory_(std::move(memory)) {}
  bool IsBorrowed() const override { return true; }

 private:
  RefPtr<Buffer> memory_;
};

absl::Status MakeExclusive(Tensor& tensor) {
  if (!tensor.IsExclusive()) {
    FRIT_ASSIGN_OR_RETURN(tensor, CloneOnItsDevice(tensor));
  }
  return absl::OkStatus();
}

absl::Status Lend(Tensor& tensor) {
  if (!IsPlain(tensor.dtype())) {
    return InvalidArgument("a ", DTypeName(tensor.dtype()), " tensor has no array of elements");
  }
  if (tensor.buffer()->IsUnique() && IsLent(tensor)) return absl::OkStatus();
  FRIT_RETURN_IF_ERROR(MakeExclusive(tensor));
  tensor = Tensor(tensor.dtype(), tensor.shape(), MakeRef<LentBuffer>(tensor.buffer()));
  return absl::OkStatus();
}

absl::StatusOr<Shape> ReadShape(const int64_t* extents, size_t rank) {
  constexpr size_t kMaxRank = 254;  // As in TensorFlow.
  if (rank > kMaxRank) return InvalidArgument("the rank ", rank, " is above ", kMaxRank);
  if (extents == nullptr && rank > 0) return InvalidArgument("the shape is NULL");
  Shape shape(extents, extents + rank);
  if (!CheckedNumElements(shape)) {
    return InvalidArgument("no tensor can have the shape ", DimsToString(shape));
  }
  return shape;
}

absl::Status CheckBorrowable(DType dtype, const Shape& shape, const void* data, size_t byte_size) {
  if (!IsPlain(dtype)) {
    return InvalidArgument("only numbers and booleans can be borrowed, not ", DTypeName(dtype));
  }
  const size_t needed = NumElements(shape) * ByteWidth(dtype);
  if (byte_size != needed || (data == nullptr && needed > 0)) {
    return InvalidArgument(DTypeName(dtype), DimsToString(shape), " takes ", needed,
                           " bytes, but was given ", data == nullptr ? 0 : byte_size);
  }
  const size_t alignment = ByteWidth(dtype) / (IsComplex(dtype) ? 2 : 1);
  if (reinterpret_cast<uintptr_t>(data) % alignment != 0) {
    return InvalidArgument("memory for ", DTypeName(dtype), " must be aligned to ", alignment,
                           " bytes");
  }
  return absl::OkStatus();
}

absl::Status CheckStringElement(const Tensor& tensor, size_t index) {
  if (tensor.dtype() != DType::kString) {
    return InvalidArgument("expected a tensor of strings, but it is ", tensor.TypeToString());
  }
  return CheckIndex("element", index, tensor.size());
}

}  // namespace

absl::Status GiveTensorMap(absl::StatusOr<NamedTensors> tensors, FritTensorMap** result) {
  if (!tensors.ok()) return tensors.status();
  auto map = std::make_unique<FritTensorMap>();
  for (auto& [name, value] : *tensors) {
    map->entries.emplace_back(std::move(name), FritTensor{std::move(value)});
  }
  *result = map.release();
  return absl::OkStatus();
}

bool IsLent(const Tensor& tensor) {
  return dynamic_cast<const LentBuffer*>(tensor.buffer().get()) != nullptr;
}

}  // namespace frit::api

using namespace frit;
using namespace frit::api;

FritError* frit_tensor_create(FritDType dtype, const int64_t* shape, size_t rank,
                              FritTensor** tensor) {
  return Guard(__func__, {tensor}, [&] {
    const DType type = FromApi(dtype);
    if (!IsPlain(type) && type != DType::kString) {
      return InvalidArgument("cannot create a tensor of the type numbered ", dtype);
    }
    FRIT_ASSIGN_OR_RETURN(Shape extents, ReadShape(shape, rank));
    return GiveTensor(Tensor::Zeros(type, std::move(extents)), tensor);
  });
}

FritError* frit_tensor_borrow(FritDType dtype, const int64_t* shape, size_t rank, const void* data,
                              size_t byte_size, void (*release)(void*), void* context,
                              FritTensor** tensor) {
  return Guard(__func__, {tensor}, [&] {
    FRIT_ASSIGN_OR_RETURN(Shape extents, ReadShape(shape, rank));
    FRIT_RETURN_IF_ERROR(CheckBorrowable(FromApi(dtype), extents, data, byte_size));
    // Allocated first, so that nothing can fail once `release` is due.
    auto result = std::make_unique<FritTensor>();
    result->value = Tensor(FromApi(dtype), std::move(extents),
                           MakeRef<BorrowedBuffer>(data, byte_size, release, context));
    *tensor = result.release();
    return absl::OkStatus();
  });
}

FritError* frit_tensor_copy(const FritTensor* tensor, FritTensor** copy) {
  return Guard(__func__, {tensor, copy}, [&] { return GiveTensor(tensor->value, copy); });
}

void frit_tensor_free(FritTensor* tensor) { delete tensor; }

FritDType frit_tensor_dtype(const FritTensor* tensor) {
  return tensor ? ToApi(tensor->value.dtype()) : FRIT_DTYPE_UNKNOWN;
}

size_t frit_tensor_rank(const FritTensor* tensor) { return tensor ? tensor->value.rank() : 0; }

const int64_t* frit_tensor_shape(const FritTensor* tensor) {
  return tensor ? tensor->value.shape().data() : nullptr;
}

size_t frit_tensor_size(const FritTensor* tensor) { return tensor ? tensor->value.size() : 0; }

const void* frit_tensor_data(const FritTensor* tensor) {
  return tensor && IsPlain(tensor->value.dtype()) ? tensor->value.data() : nullptr;
}

size_t frit_tensor_byte_size(const FritTensor* tensor) {
  return tensor && IsPlain(tensor->value.dtype()) ? tensor->value.byte_size() : 0;
}

FritError* frit_tensor_mutable_data(FritTensor* tensor, void** data) {
  return Guard(__func__, {tensor, data}, [&] {
    FRIT_RETURN_IF_ERROR(Lend(tensor->value));
    *data = tensor->value.mutable_data();
    return absl::OkStatus();
  });
}

FritError* frit_tensor_get_string(const FritTensor* tensor, size_t index, const char** bytes,
                                  size_t* length) {
  return Guard(__func__, {tensor, bytes, length}, [&] {
    FRIT_RETURN_IF_ERROR(CheckStringElement(tensor->value, index));
    const std::string& element = tensor->value.elements<std::string>()[index];
    *bytes = element.c_str();
    *length = element.size();
    return absl::OkStatus();
  });
}

FritError* frit_tensor_set_string(FritTensor* tensor, size_t index, const char* bytes,
                                  size_t length) {
  return Guard(__func__, {tensor, length > 0 ? bytes : ""}, [&] {
    FRIT_RETURN_IF_ERROR(CheckStringElement(tensor->value, index));
    std::string element(bytes, bytes + length);
    FRIT_RETURN_IF_ERROR(MakeExclusive(tensor->value));
    tensor->value.mutable_elements<std::string>()[index] = std::move(element);
    return absl::OkStatus();
  });
}

FritError* frit_tensor_map_create(FritTensorMap** map) {
  return Guard(__func__, {map}, [&] {
    *map = new FritTensorMap;
    return absl::OkStatus();
  });
}

void frit_tensor_map_free(FritTensorMap* map) { delete map; }

FritError* frit_tensor_map_set(FritTensorMap* map, const char* name, const FritTensor* tensor) {
  return Guard(__func__, {map, name, tensor}, [&] {
    const auto found =
        std::ranges::find_if(map->entries, [&](const auto& entry) { return entry.first == name; });
    if (found == map->entries.end()) {
      map->entries.emplace_back(name, *tensor);
    } else {
      found->second = *tensor;
    }
    return absl::OkStatus();
  });
}

size_t frit_tensor_map_size(const FritTensorMap* map) { return map ? map->entries.size() : 0; }

const char* frit_tensor_map_name(const FritTensorMap* map, size_t index) {
  return index < frit_tensor_map_size(map) ? map->entries[index].first.c_str() : nullptr;
}

const FritTensor* frit_tensor_map_tensor(const FritTensorMap* map, size_t index) {
  return index < frit_tensor_map_size(map) ? &map->entries[index].second : nullptr;
}

FritError* frit_npz_read(const char* path, FritTensorMap** map) {
  return Guard(__func__, {path, map}, [&] { return GiveTensorMap(ReadNpz(path), map); });
}

FritError* frit_npz_write(const char* path, const FritTensorMap* map) {
  return Guard(__func__, {path, map}, [&] {
    NamedTensors arrays;
    for (const auto& [name, tensor] : map->entries) arrays.emplace_back(name, tensor.value);
    return WriteNpz(arrays, path);
  });
}
