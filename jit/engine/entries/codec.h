#pragma once

#include <bit>
#include <boost/pfr/core.hpp>
#include <cstdint>
#include <ranges>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <variant>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "codegen/ir/ir.h"
#include "runtime/tensor/tensor.h"

// Turns the compiler's plain data into bytes and back. The bytes follow the structs' definitions,
// so only the build that wrote them can read them, and each key includes that build's identity.
namespace frit {
namespace codec {

template <typename T>
concept Whole = std::is_integral_v<T> || std::is_enum_v<T> || std::is_same_v<T, Extent>;
template <typename T>
concept Choice = requires(T value) { value.valueless_by_exception(); };
template <typename T>
concept FixedSize = requires { std::tuple_size<T>::value; };

}  // namespace codec

class Encoder {
 public:
  virtual ~Encoder() = default;

  template <typename T>
  void Put(const T& value);
  std::string Finish() && { return std::move(bytes_); }

 protected:
  void PutNumber(int64_t number);
  void PutBytes(absl::string_view bytes);
  // Takes a plain host tensor, or an invalid one.
  virtual void PutTensor(const Tensor& tensor);
  // By default it is left out.
  virtual void PutOrigin(const OriginRef& /*origin*/) {}

 private:
  void PutFunction(const ir::Function& function);

  std::string bytes_;
};

// Safe on any bytes, though what it makes of them need not be a valid kernel or plan. After a
// mistake, it leaves the remaining values as they are.
class Decoder {
 public:
  explicit Decoder(absl::string_view bytes) : bytes_(bytes) {}
  virtual ~Decoder() = default;

  template <typename T>
  void Take(T& value);
  // Whether the bytes were well-formed, and all used.
  bool Finish() const { return ok_ && bytes_.empty(); }

 protected:
  int64_t TakeNumber();
  // Fails, and gives -1, unless the number is from 0 to `limit` - 1.
  int64_t TakeIndex(size_t limit);
  absl::string_view TakeSizedBytes();
  void Fail() { ok_ = false; }
  virtual void TakeTensor(Tensor& tensor);
  virtual void TakeOrigin(OriginRef& origin) { origin = nullptr; }

 private:
  static constexpr int kMaxDepth = 64;

  template <typename Range>
  void TakeRange(Range& range);
  template <typename... Types>
  void TakeChoice(std::variant<Types...>& choice);

  absl::string_view bytes_;
  bool ok_ = true;
  int depth_ = 0;
};

template <typename T>
void Encoder::Put(const T& value) {
  const auto put_all = [this](const auto&... parts) { (this->Put(parts), ...); };
  if constexpr (codec::Whole<T>) {
    PutNumber(static_cast<int64_t>(value));
  } else if constexpr (std::is_same_v<T, float>) {
    PutNumber(std::bit_cast<int32_t>(value));
  } else if constexpr (std::is_same_v<T, std::string>) {
    PutBytes(value);
  } else if constexpr (std::is_same_v<T, Tensor>) {
    PutTensor(value);
  } else if constexpr (std::is_same_v<T, OriginRef>) {
    PutOrigin(value);
  } else if constexpr (std::is_same_v<T, const ir::Instruction*>) {
    PutNumber(value == nullptr ? -1 : value->id);
  } else if constexpr (std::is_same_v<T, ir::Function>) {
    PutFunction(value);
  } else if constexpr (codec::Choice<T>) {
    Put(value.index());
    std::visit(put_all, value);
  } else if constexpr (codec::FixedSize<T>) {
    std::apply(put_all, value);
  } else if constexpr (std::ranges::sized_range<T>) {
    Put(value.size());
    for (const typename T::value_type& element : value) Put(element);
  } else {
    std::apply(put_all, boost::pfr::structure_tie(value));
  }
}

template <typename T>
void Decoder::Take(T& value) {
  [[maybe_unused]] const auto take_all = [this](auto&... parts) { (this->Take(parts), ...); };
  if (!ok_ || depth_ == kMaxDepth) return Fail();
  ++depth_;
  if constexpr (codec::Whole<T>) {
    value = static_cast<T>(TakeNumber());
  } else if constexpr (std::is_same_v<T, std::string>) {
    value = std::string(TakeSizedBytes());
  } else if constexpr (std::is_same_v<T, Tensor>) {
    TakeTensor(value);
  } else if constexpr (std::is_same_v<T, OriginRef>) {
    TakeOrigin(value);
  } else if constexpr (codec::Choice<T>) {
    TakeChoice(value);
  } else if constexpr (codec::FixedSize<T>) {
    std::apply(take_all, value);
  } else if constexpr (std::ranges::sized_range<T>) {
    TakeRange(value);
  } else {
    std::apply(take_all, boost::pfr::structure_tie(value));
  }
  --depth_;
}

template <typename Range>
void Decoder::TakeRange(Range& range) {
  range.clear();
  // It grows as the elements come, so that a false size allocates nothing.
  for (int64_t left = TakeIndex(bytes_.size() + 1); left > 0 && ok_; --left) {
    typename Range::value_type element{};
    Take(element);
    range.push_back(std::move(element));
  }
}

template <typename... Types>
void Decoder::TakeChoice(std::variant<Types...>& choice) {
  const auto index = static_cast<size_t>(TakeIndex(sizeof...(Types)));
  [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
    ((index == kIndex ? Take(choice.template emplace<kIndex>()) : void()), ...);
  }(std::index_sequence_for<Types...>());
}

template <typename T>
std::string EncodeValue(const T& value) {
  Encoder encoder;
  encoder.Put(value);
  return std::move(encoder).Finish();
}

template <typename T>
bool DecodeValue(absl::string_view bytes, T& value) {
  Decoder decoder(bytes);
  decoder.Take(value);
  return decoder.Finish();
}

}  // namespace frit
