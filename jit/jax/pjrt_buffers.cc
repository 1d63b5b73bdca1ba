// Arrays on the device, and their ways to and from the host.

#include <algorithm>
#include <cstring>
#include <numeric>
#include <utility>

#include "jit/jax/pjrt_objects.h"

namespace frit::jax::pjrt {
namespace {

// In PjRt's order, from 1.
constexpr auto kElementTypes = std::to_array<std::pair<FritDType, size_t>>({{FRIT_BOOL, 1},
                                                                            {FRIT_INT8, 1},
                                                                            {FRIT_INT16, 2},
                                                                            {FRIT_INT32, 4},
                                                                            {FRIT_INT64, 8},
                                                                            {FRIT_UINT8, 1},
                                                                            {FRIT_UINT16, 2},
                                                                            {FRIT_UINT32, 4},
                                                                            {FRIT_UINT64, 8},
                                                                            {FRIT_FLOAT16, 2},
                                                                            {FRIT_FLOAT32, 4},
                                                                            {FRIT_FLOAT64, 8},
                                                                            {FRIT_BFLOAT16, 2},
                                                                            {FRIT_COMPLEX64, 8},
                                                                            {FRIT_COMPLEX128, 16}});

using Strides = std::vector<int64_t>;

size_t ByteSize(const ArrayType& type) {
  return std::reduce(type.shape.begin(), type.shape.end(), ElementBytes(type.dtype),
                     std::multiplies());
}

// Without an order, the last axis is the most minor.
Strides DenseStrides(const ArrayType& type, const int64_t* minor_to_major = nullptr) {
  const size_t rank = type.shape.size();
  Strides strides(rank);
  auto stride = static_cast<int64_t>(ElementBytes(type.dtype));
  for (size_t i = 0; i < rank; ++i) {
    const size_t axis = minor_to_major == nullptr ? rank - 1 - i : minor_to_major[i];
    strides.at(axis) = std::exchange(stride, stride * type.shape.at(axis));
  }
  return strides;
}

void CopyStrided(const ArrayType& type, const char* from, const Strides& from_strides, char* to,
                 const Strides& to_strides, size_t axis = 0) {
  const auto width = static_cast<int64_t>(ElementBytes(type.dtype));
  const bool is_element = axis == type.shape.size();
  if (is_element ||
      (axis + 1 == type.shape.size() && from_strides[axis] == width && to_strides[axis] == width)) {
    std::copy_n(from, is_element ? width : width * type.shape[axis], to);
    return;
  }
  for (int64_t i = 0; i < type.shape[axis]; ++i) {
    CopyStrided(type, from + (i * from_strides[axis]), from_strides, to + (i * to_strides[axis]),
                to_strides, axis + 1);
  }
}

void FromHost(Client_BufferFromHostBuffer_Args& args) {
  const auto type = std::make_shared<const ArrayType>(
      FromElementType(args.type), std::vector(args.dims.data, args.dims.data + args.dims.size));
  const Strides dense = DenseStrides(*type);
  const Strides given =
      args.byte_strides.size == 0
          ? dense
          : Strides(args.byte_strides.data, args.byte_strides.data + dense.size());
  const void* data = args.data;
  std::vector<char> packed;
  if (given != dense || reinterpret_cast<uintptr_t>(data) % ElementBytes(type->dtype) != 0) {
    packed.resize(ByteSize(*type));
    CopyStrided(*type, static_cast<const char*>(data), given, packed.data(), dense);
    data = packed.data();
  }
  FritTensor* host = nullptr;
  Check(frit_tensor_borrow(type->dtype, type->shape.data(), type->shape.size(), data,
                           ByteSize(*type), nullptr, nullptr, &host));
  const OwnedTensor borrowed(host);
  FritDeviceTensor* tensor = nullptr;
  Check(frit_engine_upload(args.client->engine, host, &tensor));
  args.buffer =
      new Buffer{.client = args.client, .type = type, .storage = std::make_shared<Storage>(tensor)};
  args.done_with_host_buffer = new Event;
}

// It shares the buffer's memory, if that is the host's.
OwnedTensor OnHost(Buffer& buffer) {
  const std::shared_ptr<Storage> storage = buffer.Share();
  if (buffer.completion != nullptr) buffer.completion->Wait();
  FritTensor* host = nullptr;
  Check(frit_device_tensor_to_host(storage->get(), &host));
  return OwnedTensor(host);
}

void ToHost(Buffer_ToHostBuffer_Args& args) {
  const ArrayType& type = *args.src->type;
  args.event = nullptr;
  if (args.dst == nullptr) {
    args.dst_size = ByteSize(type);
    return;
  }
  const Buffer_MemoryLayout* layout = args.host_layout;
  if (args.dst_size < ByteSize(type) ||
      (layout != nullptr && (layout->type != 0 || layout->tiled.num_tiles != 0))) {
    throw Failure(FRIT_INVALID_ARGUMENT, "the host's memory is too small, or is not dense");
  }
  CopyStrided(type, static_cast<const char*>(frit_tensor_data(OnHost(*args.src).get())),
              DenseStrides(type), static_cast<char*>(args.dst),
              DenseStrides(type, layout == nullptr ? nullptr : layout->tiled.minor_to_major.data));
  args.event = new Event;
}

const void* HostAddress(Buffer& buffer) {
  if (buffer.client->gpu >= 0) throw Failure(FRIT_UNIMPLEMENTED, "the array is on a GPU");
  return frit_tensor_data(OnHost(buffer).get());
}

void Lend(Buffer& buffer) {
  OwnedTensor host = OnHost(buffer);
  const std::scoped_lock lock(buffer.mutex);
  if (buffer.borrowers++ == 0) buffer.lent = std::move(host);
}

void TakeBack(Buffer& buffer) {
  const std::scoped_lock lock(buffer.mutex);
  buffer.borrowers = std::max(buffer.borrowers - 1, 0);
  if (buffer.borrowers == 0) buffer.lent.reset();
}

Event* ReadyEvent(Buffer& buffer) {
  std::optional<Failure> failure = Attempt([&] {
    buffer.Share();
    if (buffer.client->gpu < 0) return;
    if (buffer.completion != nullptr) buffer.completion->Wait();
    Check(frit_engine_synchronize(buffer.client->engine));
  });
  if (!failure) return new Event{buffer.completion};
  const auto failed = std::make_shared<Completion>();
  failed->Finish(std::move(failure));
  return new Event{failed};
}

}  // namespace

FritDType FromElementType(int type) {
  if (type < 1 || type > std::ssize(kElementTypes)) {
    throw Failure(FRIT_UNIMPLEMENTED,
                  "Frit's device lacks tokens, 8-bit floats and integers of under 8 bits. With "
                  "FRIT_FLAGS=--auto_jit=on in place of JAX_PLATFORMS=frit, XLA takes those");
  }
  return kElementTypes[type - 1].first;
}

int ToElementType(FritDType dtype) {
  const auto* found = std::ranges::find(kElementTypes, dtype, &std::pair<FritDType, size_t>::first);
  return static_cast<int>(found - kElementTypes.begin()) + 1;
}

size_t ElementBytes(FritDType dtype) { return kElementTypes[ToElementType(dtype) - 1].second; }

std::shared_ptr<Storage> Buffer::Share(bool donates) {
  const std::scoped_lock lock(mutex);
  if (storage == nullptr) throw Failure(FRIT_INVALID_ARGUMENT, "the array was deleted or donated");
  return donates ? std::move(storage) : storage;
}

void AddBufferSlots(SlotTable& table) {
  using enum Slot;
  table.Set<Client_BufferFromHostBuffer_Args>(Client_BufferFromHostBuffer,
                                              [](auto& args) { FromHost(args); });
  table.Set<Buffer_ToHostBuffer_Args>(Buffer_ToHostBuffer, [](auto& args) { ToHost(args); });
  // Memory that is shared is never overwritten, so a copy need be no more than that.
  for (const Slot slot : {Buffer_CopyToMemory, Buffer_CopyToDevice}) {
    table.Set<Buffer_CopyToMemory_Args>(slot, [](Buffer_CopyToMemory_Args& args) {
      Buffer& old = *args.buffer;
      args.dst_buffer = new Buffer{old.client, old.type, old.completion, {}, old.Share()};
    });
  }
  table.Do<Buffer>(Buffer_Destroy, [](Buffer* buffer) { delete buffer; });
  table.Do<Buffer>(Buffer_Delete, [](Buffer* buffer) {
    const std::scoped_lock lock(buffer->mutex);
    buffer->storage.reset();
  });
  table.Answer<Buffer>(Buffer_IsDeleted, [](Buffer& buffer) {
    const std::scoped_lock lock(buffer.mutex);
    return buffer.storage == nullptr;
  });
  table.Answer<Buffer>(Buffer_ReadyEvent, [](Buffer& buffer) { return ReadyEvent(buffer); });

  table.Answer<Buffer>(Buffer_ElementType,
                       [](Buffer& buffer) { return ToElementType(buffer.type->dtype); });
  for (const Slot slot : {Buffer_Dimensions, Buffer_UnpaddedDimensions}) {
    table.Answer<Buffer>(slot, [](Buffer& buffer) {
      return List<int64_t>{buffer.type->shape.data(), buffer.type->shape.size()};
    });
  }
  table.Answer<Buffer>(Buffer_DynamicDimensionIndices, [](Buffer&) { return List<size_t>(); });
  table.Answer<Buffer>(Buffer_OnDeviceSizeInBytes,
                       [](Buffer& buffer) { return ByteSize(*buffer.type); });
  for (const Slot slot : {Buffer_Device, Buffer_Memory}) {
    table.Answer<Buffer>(slot, [](Buffer& buffer) { return buffer.client; });
  }

  table.Answer<Buffer>(Buffer_IsOnCpu, [](Buffer& buffer) { return buffer.client->gpu < 0; });
  for (const Slot slot : {Buffer_OpaqueDeviceMemoryDataPointer, Buffer_UnsafePointer}) {
    table.Answer<Buffer>(slot, [](Buffer& buffer) { return HostAddress(buffer); });
  }
  table.Do<Buffer>(Buffer_IncreaseExternalReferenceCount, [](Buffer* buffer) { Lend(*buffer); });
  table.Do<Buffer>(Buffer_DecreaseExternalReferenceCount,
                   [](Buffer* buffer) { TakeBack(*buffer); });
}

}  // namespace frit::jax::pjrt
