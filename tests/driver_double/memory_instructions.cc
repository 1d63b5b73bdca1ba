#include <algorithm>
#include <cstring>

#include "tests/driver_double/decoder.h"
#include "tests/driver_double/floats.h"

namespace frit::driver_double {
namespace {

using cuda::Result;

// Each instruction runs whole and in order here, so these change nothing.
void IgnoreOrderingAndCaching(Decoder& decoder) {
  decoder.TakeOneOf({"volatile", "relaxed", "acquire", "release", "acq_rel", "sc"});
  decoder.TakeOneOf({"cta", "gpu", "sys", "gl"});
  decoder.TakeOneOf({"ca", "cg", "cs", "lu", "cv", "wb", "wt"});
  decoder.TakeOneOf({"L1::no_allocate", "L1::evict_first", "L1::evict_last"});
  decoder.TakeOneOf({"L2::64B", "L2::128B", "L2::256B"});
}

Action DecodeLoadOrStore(Decoder& decoder) {
  const bool is_load = decoder.name() == "ld";
  decoder.ExpectOperands(2);
  IgnoreOrderingAndCaching(decoder);
  if (is_load) decoder.Take("nc");
  const Space space = decoder.TakeSpace();
  const Type type = decoder.TakeType();
  const int count = decoder.Take("v2") ? 2 : decoder.Take("v4") ? 4 : 1;
  const std::vector<Slot> values = decoder.SlotsAt(is_load ? 0 : 1);
  const Address address = decoder.AddressAt(is_load ? 1 : 0);
  const int width = type.bytes();
  const int size = width * static_cast<int>(values.size());
  if (std::ssize(values) != count || size == 0 || size > 16) RefusePtx("bad vector length");
  decoder.NoteAccess(space, size);

  if (is_load) {
    return [=](Warp& warp, LaneMask mask) {
      warp.ForEach(mask, [&](int lane) {
        const uint8_t* bytes =
            warp.Access(space, address.In(warp, lane), size, AccessKind::kRead, lane);
        for (const Slot slot : values) {
          uint64_t raw = 0;
          std::memcpy(&raw, bytes, width);
          warp[slot][lane] = type.Extend(raw);
          bytes += width;
        }
      });
    };
  }
  return [=](Warp& warp, LaneMask mask) {
    warp.ForEach(mask, [&](int lane) {
      uint8_t bytes[24];
      for (size_t i = 0; i < values.size(); ++i)
        std::memcpy(bytes + i * width, &warp[values[i]][lane], 8);
      std::memcpy(warp.Access(space, address.In(warp, lane), size, AccessKind::kWrite, lane, bytes),
                  bytes, size);
    });
  };
}

enum class Atomic : uint8_t {
  kAdd,
  kMin,
  kMax,
  kAnd,
  kOr,
  kXor,
  kExchange,
  kIncrement,
  kCompareAndSwap
};

uint64_t Combine(Atomic operation, Type type, uint64_t old, uint64_t a, uint64_t b) {
  const bool is_less =
      type.kind == Type::kSigned ? static_cast<int64_t>(old) < static_cast<int64_t>(a) : old < a;
  const FloatCodec codec{type, /*flushes=*/true};
  // clang-format off
  switch (operation) {
    case Atomic::kAdd: return type.is_float() ? codec.Write(codec.Read(old) + codec.Read(a)) : old + a;
    case Atomic::kMin: return is_less ? old : a;
    case Atomic::kMax: return is_less ? a : old;
    case Atomic::kAnd: return old & a;
    case Atomic::kOr: return old | a;
    case Atomic::kXor: return old ^ a;
    case Atomic::kIncrement: return is_less ? old + 1 : 0;
    case Atomic::kCompareAndSwap: return old == a ? b : old;
    default: return a;
  }
  // clang-format on
}

Action DecodeAtomic(Decoder& decoder) {
  IgnoreOrderingAndCaching(decoder);
  const Space space = decoder.TakeSpace();
  const Type type = decoder.TakeType();
  const auto operation = static_cast<Atomic>(
      decoder.Choose({"add", "min", "max", "and", "or", "xor", "exch", "inc", "cas"}));
  if (type.count != 1 || (type.is_float() && operation != Atomic::kAdd))
    RefusePtx("unsupported type");
  if (type.bits == 16) decoder.Take("noftz");
  const int first = decoder.name() == "atom" ? 1 : 0;
  decoder.ExpectOperands(first + (operation == Atomic::kCompareAndSwap ? 3 : 2));
  const Slot result = first == 1 ? decoder.SlotAt(0) : kDiscarded;
  const Address address = decoder.AddressAt(first);
  const Slot a = decoder.SlotAt(first + 1);
  const Slot b = decoder.SlotAt(decoder.operand_count() - 1);
  decoder.NoteAccess(space, type.bytes());
  return [=](Warp& warp, LaneMask mask) {
    warp.ForEach(mask, [&](int lane) {
      uint8_t* bytes =
          warp.Access(space, address.In(warp, lane), type.bytes(), AccessKind::kAtomic, lane);
      uint64_t old = 0;
      std::memcpy(&old, bytes, type.bytes());
      const uint64_t combined =
          Combine(operation, type, type.Extend(old), type.Extend(warp[a][lane]), warp[b][lane]);
      std::memcpy(bytes, &combined, type.bytes());
      warp[result][lane] = old;
    });
  };
}

void StoreShared(Warp& warp, int lane, uint64_t address, const uint8_t* bytes, int size) {
  std::memcpy(warp.Access(Space::kShared, address, size, AccessKind::kWrite, lane, bytes), bytes,
              size);
}

// The destination holds poison until the thread waits for the copy's group.
Action DecodeAsyncCopy(Decoder& decoder) {
  decoder.Choose({"shared", "shared::cta"});
  decoder.Choose({"global"});
  IgnoreOrderingAndCaching(decoder);
  const Address to = decoder.AddressAt(0);
  const Address from = decoder.AddressAt(1);
  const auto size = static_cast<int>(decoder.operand(2).number);
  if (size != 4 && size != 8 && size != 16) RefusePtx("bad size");
  const Slot source_size = decoder.SlotAt(decoder.operand_count() - 1);
  return [=](Warp& warp, LaneMask mask) {
    warp.ForEach(mask, [&](int lane) {
      AsyncCopy copy{warp.async_groups[lane], to.In(warp, lane), size, {}};
      const auto count = static_cast<uint32_t>(warp[source_size][lane]);
      const uint64_t source = from.In(warp, lane);
      if (count > static_cast<uint32_t>(size))
        Fail(Result::kLaunchFailed, "the source is larger than the copy");
      if (count > 0 && source % size != 0) Fail(Result::kMisalignedAddress, "misaligned source");
      if (count > 0) std::memcpy(copy.bytes.data(), warp.global.Bytes(source, count), count);
      warp.async_copies[lane].push_back(copy);
      copy.bytes.fill(kPoison);
      StoreShared(warp, lane, copy.destination, copy.bytes.data(), size);
    });
  };
}

Action DecodeAsync(Decoder& decoder) {
  decoder.Choose({"async"});
  const std::optional<int> step = decoder.TakeOneOf({"commit_group", "wait_group", "wait_all"});
  if (!step) return DecodeAsyncCopy(decoder);
  const bool commits = *step != 1;
  const bool waits = *step != 0;
  const int left_in_flight = *step == 1 ? static_cast<int>(decoder.operand(0).number) : 0;
  return [=](Warp& warp, LaneMask mask) {
    warp.ForEach(mask, [&](int lane) {
      if (commits) ++warp.async_groups[lane];
      if (!waits) return;
      std::erase_if(warp.async_copies[lane], [&](const AsyncCopy& copy) {
        if (copy.group >= warp.async_groups[lane] - left_in_flight) return false;
        StoreShared(warp, lane, copy.destination, copy.bytes.data(), copy.size);
        return true;
      });
    });
  };
}

Space SpaceAt(uint64_t generic_address) {
  for (const Space space : {Space::kShared, Space::kLocal, Space::kParameter}) {
    if (generic_address >> 56 == WindowOf(space) >> 56) return space;
  }
  return Space::kGlobal;
}

}  // namespace

uint8_t* Warp::Access(Space space, uint64_t address, int size, AccessKind kind, int lane,
                      const void* written) {
  if (space == Space::kGeneric) {
    space = SpaceAt(address);
    address -= WindowOf(space);
  }
  if ((address & (size - 1)) != 0) {
    Fail(Result::kMisalignedAddress, "misaligned access of ", size, " bytes at 0x", std::hex,
         address);
  }
  if (space == Space::kGlobal) return global.Bytes(address, size);
  if (space == Space::kShared) return shared.Access(address, size, kind, thread(lane), written);
  if (space == Space::kLocal) {
    const size_t part = local.size() / kWarpSize;
    return CheckedBytes(local.data() + lane * part, part, address, size, "local memory");
  }
  if (kind != AccessKind::kRead)
    Fail(Result::kIllegalAddress, "a kernel's parameters are read-only");
  return CheckedBytes(parameters.data(), parameters.size(), address, size, "parameters");
}

Action DecodeMemory(Decoder& decoder) {
  const std::string_view name = decoder.name();
  if (name == "ld" || name == "st") return DecodeLoadOrStore(decoder);
  if (name == "atom" || name == "red") return DecodeAtomic(decoder);
  if (name == "cp") return DecodeAsync(decoder);
  if (name == "membar" || name == "fence") {
    IgnoreOrderingAndCaching(decoder);
    return [](Warp&, LaneMask) {};
  }
  if (name != "cvta") return {};
  decoder.Choose({"u64"});
  const uint64_t window = WindowOf(decoder.TakeSpace());
  return decoder.Map(
      [shift = decoder.Take("to") ? -window : window](uint64_t a) { return a + shift; });
}

}  // namespace frit::driver_double
