#include <algorithm>
#include <functional>

#include "tests/driver_double/decoder.h"
#include "tests/driver_double/floats.h"

namespace frit::driver_double {
namespace {

// Applies `function` to the operands' values, or to both halves of packed ones.
template <typename... Raw, typename Function>
Action MapValues(Decoder& decoder, FloatCodec codec, Function function) {
  if (codec.type.count == 1) {
    return decoder.Map([=](Raw... raw) { return codec.Write(function(codec.Read(raw)...)); });
  }
  return decoder.Map([=, bits = codec.type.bits](Raw... raw) {
    return codec.Write(function(codec.Read(raw)...)) |
           codec.Write(function(codec.Read(raw >> bits)...)) << bits;
  });
}

Action DecodeComparison(Decoder& decoder, FloatCodec codec) {
  if (codec.type.count != 1) return {};
  // Numbered so that the bits stand for less, equal, greater and unordered.
  const int accepted = 1 + decoder.Choose({"lt", "eq", "le", "gt", "ne", "ge", "num", "nan", "ltu",
                                           "equ", "leu", "gtu", "neu", "geu"});
  return decoder.Map([=](uint64_t raw_a, uint64_t raw_b) {
    const double a = codec.Read(raw_a);
    const double b = codec.Read(raw_b);
    return (accepted & (a < b ? 1 : a == b ? 2 : a > b ? 4 : 8)) != 0;
  });
}

Action DecodeExtremum(Decoder& decoder, FloatCodec codec) {
  const bool keeps_nan = decoder.Take("NaN");
  const bool is_min = decoder.name() == "min";
  return MapValues<uint64_t, uint64_t>(decoder, codec, [=](double a, double b) {
    if (std::isnan(a) || std::isnan(b)) return std::isnan(a) == keeps_nan ? a : b;
    return (a == b ? std::signbit(a) : a < b) == is_min ? a : b;
  });
}

// The f32 that is as far from `exact` as the PTX manual lets this approximation be, on a side that
// the argument's bits choose. A power of two stays: the hardware's tables hold those exactly, which
// the manual promises only of ex2(0).
double WorstApproximation(std::string_view name, double argument, double exact) {
  const auto rounded = static_cast<float>(exact);
  int exponent = 0;
  if (!std::isnormal(rounded) || std::abs(std::frexp(exact, &exponent)) == 0.5) return exact;
  const bool errs_upwards = (std::bit_cast<uint64_t>(argument) * 0x9e3779b97f4a7c15) >> 63 != 0;
  const auto further = [&](float x) {
    return std::nextafter(x, errs_upwards ? INFINITY : -INFINITY);
  };
  const double ulp = std::ldexp(1.0, exponent - 24);
  const double allowed = name == "ex2"   ? std::abs(further(further(rounded)) - exact)
                         : name == "rcp" ? ulp
                                         : std::abs(exact) * std::exp2(-22.9);
  float worst = rounded;
  while (std::isnormal(further(worst)) && std::abs(further(worst) - exact) <= allowed)
    worst = further(worst);
  return worst;
}

Action DecodeUnary(Decoder& decoder, FloatCodec codec) {
  static const std::map<std::string_view, double (*)(double)> kFunctions = {
      {"abs", [](double x) { return std::abs(x); }},
      {"neg", [](double x) { return -x; }},
      {"sqrt", [](double x) { return std::sqrt(x); }},
      {"rcp", [](double x) { return 1 / x; }},
      {"rsqrt", [](double x) { return 1 / std::sqrt(x); }},
      {"ex2", [](double x) { return std::exp2(x); }},
  };
  const auto found = kFunctions.find(decoder.name());
  if (found == kFunctions.end()) return {};
  const auto [name, function] = *found;
  const bool has_known_bound =
      codec.type.bits == 32 && (name == "ex2" || name == "rcp" || name == "rsqrt");
  if (!has_known_bound || !decoder.Take("approx"))
    return MapValues<uint64_t>(decoder, codec, function);
  return MapValues<uint64_t>(decoder, codec, [name, function](double x) {
    return WorstApproximation(name, x, function(x));
  });
}

Action DecodeFloatToInteger(Decoder& decoder, Type to, FloatCodec from, double (*round)(double)) {
  const int value_bits = to.kind == Type::kSigned ? to.bits - 1 : to.bits;
  const uint64_t highest = ~uint64_t{0} >> (64 - value_bits);
  const double limit = std::ldexp(1.0, value_bits);
  const double lowest = to.kind == Type::kSigned ? -limit : 0;
  return decoder.Map([=](uint64_t raw) -> uint64_t {
    const double value = std::max(round(from.Read(raw)), lowest);
    if (std::isnan(value)) {
      return from.type.bits == 64 || to.bits == 64 ? to.Extend(uint64_t{1} << (to.bits - 1)) : 0;
    }
    if (value >= limit) return highest;
    return value < 0 ? static_cast<int64_t>(value) : static_cast<uint64_t>(value);
  });
}

Action DecodeIntegerToFloat(Decoder& decoder, FloatCodec to, Type from) {
  return decoder.Map([=](uint64_t raw) {
    const auto convert = [&](auto value) {
      return to.Write(to.type.bits == 32 ? static_cast<float>(value) : static_cast<double>(value));
    };
    const uint64_t value = from.Extend(raw);
    return from.kind == Type::kSigned ? convert(static_cast<int64_t>(value)) : convert(value);
  });
}

}  // namespace

Action DecodeFloat(Decoder& decoder) {
  const std::optional<Type> type = decoder.PeekType();
  if (!type || !type->is_float()) return {};
  const FloatCodec codec{decoder.TakeType(), type->bits == 32 && decoder.Take("ftz")};
  decoder.Take("rn");
  const auto binary = [&](auto function) {
    return MapValues<uint64_t, uint64_t>(decoder, codec, function);
  };
  const std::string_view name = decoder.name();
  if (name == "add") return binary(std::plus<double>());
  if (name == "sub") return binary(std::minus<double>());
  if (name == "mul") return binary(std::multiplies<double>());
  if (name == "div") return binary(std::divides<double>());
  if (name == "copysign") return binary([](double a, double b) { return std::copysign(b, a); });
  if (name == "min" || name == "max") return DecodeExtremum(decoder, codec);
  if (name == "setp") return DecodeComparison(decoder, codec);
  if (name == "fma") {
    return MapValues<uint64_t, uint64_t, uint64_t>(
        decoder, codec, [is_single = type->bits == 32](double a, double b, double c) -> double {
          return is_single ? std::fmaf(a, b, c) : std::fma(a, b, c);
        });
  }
  return DecodeUnary(decoder, codec);
}

Action DecodeConversion(Decoder& decoder) {
  if (decoder.name() != "cvt") return {};
  const bool flushes = decoder.Take("ftz");
  const FloatCodec to{decoder.TakeType(), flushes};
  const FloatCodec from{decoder.TakeType(), flushes};
  if (!from.type.is_float()) {
    if (to.type.is_float() && decoder.Take("rn"))
      return DecodeIntegerToFloat(decoder, to, from.type);
    if (to.type.is_float()) return {};
    return decoder.Map([=](uint64_t raw) { return to.type.Extend(from.type.Extend(raw)); });
  }
  if (to.type.kind == Type::kTensorFloat) {
    decoder.Choose({"rna"});
    return decoder.Map([=](uint64_t raw) {
      return std::isnan(from.Read(raw)) ? 0x7fffe000 : (raw + 0x1000) & ~uint64_t{0x1fff};
    });
  }
  constexpr double (*kRoundings[])(double) = {
      [](double x) { return std::nearbyint(x); }, [](double x) { return std::trunc(x); },
      [](double x) { return std::floor(x); }, [](double x) { return std::ceil(x); },
      [](double x) { return x; }};
  const auto round = kRoundings[decoder.TakeOneOf({"rni", "rzi", "rmi", "rpi", "rn"}).value_or(4)];
  if (!to.type.is_float()) return DecodeFloatToInteger(decoder, to.type, from, round);
  if (to.type.count == 2) {
    return decoder.Map([=](uint64_t high, uint64_t low) {
      return to.Write(from.Read(high)) << to.type.bits | to.Write(from.Read(low));
    });
  }
  return decoder.Map([=](uint64_t raw) { return to.Write(round(from.Read(raw))); });
}

}  // namespace frit::driver_double
