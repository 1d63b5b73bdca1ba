#include "jit/engine/entries/codec.h"

#include <cstring>
#include <optional>

#include "runtime/files/bytes.h"

namespace frit {

// The sign goes in the lowest bit, so that small negative numbers are short too.
void Encoder::PutNumber(int64_t number) {
  const uint64_t folded =
      (static_cast<uint64_t>(number) << 1) ^ static_cast<uint64_t>(number >> 63);
  if (folded < 0x80) return bytes_.push_back(static_cast<char>(folded));
  AppendVarint(bytes_, folded);
}

int64_t Decoder::TakeNumber() {
  const std::optional<uint64_t> folded = TakeVarint(bytes_);
  if (folded) return static_cast<int64_t>((*folded >> 1) ^ -(*folded & 1));
  Fail();
  return 0;
}

int64_t Decoder::TakeIndex(size_t limit) {
  const int64_t index = TakeNumber();
  if (static_cast<uint64_t>(index) >= limit) Fail();
  return ok_ ? index : -1;
}

void Encoder::PutBytes(absl::string_view bytes) {
  Put(bytes.size());
  bytes_.append(bytes.data(), bytes.size());
}

absl::string_view Decoder::TakeSizedBytes() {
  const int64_t size = TakeNumber();
  const std::optional<absl::string_view> bytes = TakeBytes(bytes_, size);
  if (!bytes) Fail();
  return bytes.value_or("");
}

void Encoder::PutTensor(const Tensor& tensor) {
  Put(tensor.dtype());
  if (!tensor.valid()) return;
  Put(tensor.shape());
  PutBytes(RawBytes(tensor));
}

void Decoder::TakeTensor(Tensor& tensor) {
  DType dtype = DType::kInvalid;
  Take(dtype);
  tensor = Tensor();
  if (dtype == DType::kInvalid) return;
  Shape shape;
  Take(shape);
  const absl::string_view bytes = TakeSizedBytes();
  if (!ok_ || !IsPlain(dtype)) return Fail();
  absl::StatusOr<Tensor> allocated = Tensor::Allocate(dtype, std::move(shape));
  if (!allocated.ok() || allocated->byte_size() != std::ssize(bytes)) return Fail();
  tensor = *std::move(allocated);
  if (!bytes.empty()) std::memcpy(tensor.mutable_data(), bytes.data(), bytes.size());
}

void Encoder::PutFunction(const ir::Function& function) {
  Put(function.size());
  for (const ir::Instruction* instruction : function.instructions()) Put(*instruction);
  Put(function.results());
}

}  // namespace frit
