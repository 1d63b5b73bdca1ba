#include <algorithm>

#include "tests/driver_double/decoder.h"

namespace frit::driver_double {
namespace {

using Raw = uint64_t;
// Holds any value of any integer type.
using Wide = __int128;
using UnsignedWide = unsigned __int128;

Wide ValueOf(Type type, Raw raw) {
  const Raw value = type.Extend(raw);
  return type.kind == Type::kSigned ? Wide{static_cast<int64_t>(value)} : Wide{value};
}

Raw LowBits(Raw count) { return count >= 64 ? ~Raw{0} : (Raw{1} << count) - 1; }

// add, sub and mad with a carry in or out, from which LLVM builds its widest integers.
template <typename Term>
Action DecodeCarrying(Decoder& decoder, Type type, bool subtracts, Term first_term) {
  const bool takes_carry = decoder.name().ends_with('c');
  const bool gives_carry = decoder.Take("cc");
  const Slot to = decoder.SlotAt(0);
  const Slot a = decoder.SlotAt(1);
  const Slot b = decoder.SlotAt(2);
  const Slot last = decoder.SlotAt(decoder.operand_count() - 1);
  const Raw bits = LowBits(type.bits);
  return [=](Warp& warp, LaneMask mask) {
    warp.ForEach(mask, [&](int lane) {
      const Wide first = first_term(warp[a][lane], warp[b][lane]) & bits;
      const Wide second = Wide{warp[last][lane] & bits} + (takes_carry ? warp.carries[lane] : 0);
      const Wide result = subtracts ? first - second : first + second;
      warp[to][lane] = static_cast<Raw>(result);
      if (gives_carry) warp.carries[lane] = (result >> type.bits) & 1;
    });
  };
}

Action DecodeSum(Decoder& decoder, Type type) {
  return DecodeCarrying(decoder, type, decoder.name().starts_with("sub"),
                        [](Raw a, Raw) { return a; });
}

Action DecodeProduct(Decoder& decoder, Type type) {
  const int part = decoder.Choose({"lo", "hi", "wide"});
  const auto product = [type, shift = part == 1 ? type.bits : 0](Raw a, Raw b) {
    return static_cast<Raw>(static_cast<UnsignedWide>(ValueOf(type, a)) * ValueOf(type, b) >>
                            shift);
  };
  if (decoder.name() == "mul") return decoder.Map(product);
  decoder.ExpectOperands(4);
  return DecodeCarrying(decoder, {type.kind, part == 2 ? 2 * type.bits : type.bits}, false,
                        product);
}

Action DecodeComparison(Decoder& decoder, Type type) {
  // Numbered so that the bits stand for less, equal and greater.
  const int accepted = 1 + decoder.Choose({"lt", "eq", "le", "gt", "ne", "ge"});
  return decoder.Map([=](Raw raw_a, Raw raw_b) {
    const Wide a = ValueOf(type, raw_a);
    const Wide b = ValueOf(type, raw_b);
    return (accepted & (a < b ? 1 : a == b ? 2 : 4)) != 0;
  });
}

Action DecodeArithmetic(Decoder& decoder, Type type) {
  const std::string_view name = decoder.name();
  const auto binary = [&](auto function) {
    return decoder.Map([=](Raw a, Raw b) {
      return static_cast<Raw>(function(ValueOf(type, a), ValueOf(type, b)));
    });
  };
  if (name == "add" || name == "addc" || name == "sub" || name == "subc")
    return DecodeSum(decoder, type);
  if (name == "mul" || name == "mad" || name == "madc") return DecodeProduct(decoder, type);
  // Division by zero gives an unspecified value.
  if (name == "div") return binary([](Wide a, Wide b) { return b == 0 ? -1 : a / b; });
  if (name == "rem") return binary([](Wide a, Wide b) { return b == 0 ? -1 : a % b; });
  if (name == "min") return binary([](Wide a, Wide b) { return std::min(a, b); });
  if (name == "max") return binary([](Wide a, Wide b) { return std::max(a, b); });
  if (name == "neg") return decoder.Map([](Raw a) { return -a; });
  if (name == "abs") return decoder.Map([=](Raw a) { return ValueOf(type, a) < 0 ? -a : a; });
  if (name == "setp") return DecodeComparison(decoder, type);
  return {};
}

Raw Pair(Raw low, Raw high) { return high << 32 | static_cast<uint32_t>(low); }

Raw PermuteBytes(Raw low, Raw high, Raw selectors) {
  Raw result = 0;
  for (int i = 0; i < 4; ++i, selectors >>= 4) {
    Raw byte = (Pair(low, high) >> 8 * (selectors & 7)) & 0xff;
    if ((selectors & 8) != 0) byte = byte >= 0x80 ? 0xff : 0;
    result |= byte << 8 * i;
  }
  return result;
}

Action DecodeShift(Decoder& decoder, Type type) {
  const auto clamp = [type](Raw count) { return std::min<uint32_t>(count, type.bits); };
  if (decoder.name() == "shl") {
    return decoder.Map(
        [=](Raw a, Raw count) { return static_cast<Raw>(UnsignedWide{a} << clamp(count)); });
  }
  if (decoder.name() == "shr") {
    return decoder.Map(
        [=](Raw a, Raw count) { return static_cast<Raw>(ValueOf(type, a) >> clamp(count)); });
  }
  const bool is_left = decoder.Choose({"l", "r"}) == 0;
  const bool wraps = decoder.Choose({"wrap", "clamp"}) == 0;
  return decoder.Map([=](Raw low, Raw high, Raw count) {
    count = wraps ? count % 32 : clamp(count);
    return Pair(low, high) >> (is_left ? 32 - count : count);
  });
}

Action DecodeBitField(Decoder& decoder, Type type) {
  if (decoder.name() == "bfi") {
    return decoder.Map([](Raw field, Raw base, Raw start, Raw length) {
      if ((start & 0xff) >= 64) return base;
      const Raw mask = LowBits(length & 0xff) << (start & 0xff);
      return (base & ~mask) | (field << (start & 0xff) & mask);
    });
  }
  return decoder.Map([=](Raw a, Raw start, Raw length) -> Raw {
    if ((length & 0xff) == 0) return 0;
    const Type field{type.kind, std::min<int>(length & 0xff, 64)};
    return field.Extend(static_cast<Raw>(ValueOf(type, a) >> std::min<Raw>(start & 0xff, 64)));
  });
}

Action DecodeBitwise(Decoder& decoder, Type type) {
  const std::string_view name = decoder.name();
  if (name == "and") return decoder.Map([](Raw a, Raw b) { return a & b; });
  if (name == "or") return decoder.Map([](Raw a, Raw b) { return a | b; });
  if (name == "xor") return decoder.Map([](Raw a, Raw b) { return a ^ b; });
  if (name == "not") return decoder.Map([](Raw a) { return ~a; });
  if (name == "popc") return decoder.Map([=](Raw a) { return std::popcount(type.Extend(a)); });
  if (name == "clz") {
    return decoder.Map([=](Raw a) { return type.bits - std::bit_width(type.Extend(a)); });
  }
  if (name == "prmt") return decoder.Map([](Raw a, Raw b, Raw c) { return PermuteBytes(a, b, c); });
  if (name == "shl" || name == "shr" || name == "shf") return DecodeShift(decoder, type);
  if (name == "bfe" || name == "bfi") return DecodeBitField(decoder, type);
  return {};
}

// A move that packs a list into a register, or unpacks one.
Action DecodeRepacking(Decoder& decoder, Type type) {
  decoder.ExpectOperands(2);
  return [=, to = decoder.SlotsAt(0), from = decoder.SlotsAt(1)](Warp& warp, LaneMask mask) {
    const size_t from_bits = type.bits / from.size();
    const size_t to_bits = type.bits / to.size();
    warp.ForEach(mask, [&](int lane) {
      Raw whole = 0;
      for (size_t i = 0; i < from.size(); ++i) {
        whole |= (warp[from[i]][lane] & LowBits(from_bits)) << i * from_bits;
      }
      for (size_t i = 0; i < to.size(); ++i) warp[to[i]][lane] = whole >> i * to_bits;
    });
  };
}

}  // namespace

Action DecodeMovement(Decoder& decoder) {
  if (decoder.name() == "mov") return DecodeRepacking(decoder, decoder.TakeType());
  if (decoder.name() != "selp") return {};
  decoder.TakeType();
  return decoder.Map([](Raw a, Raw b, Raw condition) { return (condition & 1) != 0 ? a : b; });
}

Action DecodeInteger(Decoder& decoder) {
  const std::optional<Type> type = decoder.PeekType();
  if (!type || type->is_float() || type->count != 1) return {};
  decoder.TakeType();
  if (Action action = DecodeArithmetic(decoder, *type)) return action;
  return DecodeBitwise(decoder, *type);
}

}  // namespace frit::driver_double
