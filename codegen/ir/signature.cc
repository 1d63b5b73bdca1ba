#include "codegen/ir/signature.h"

#include <algorithm>

#include "absl/hash/hash.h"
#include "runtime/base/status.h"

namespace frit {
namespace {

using Kind = ArgumentSpec::Kind;

DType TypeOf(const ArgumentView& argument) {
  return argument.declared != DType::kInvalid ? argument.declared : argument.value->dtype();
}

struct HashedArguments {
  std::span<const ArgumentView> arguments;

  template <typename H>
  friend H AbslHashValue(H state, const HashedArguments& hashed) {
    for (const ArgumentView& argument : hashed.arguments) {
      const Tensor& value = *argument.value;
      state = H::combine(std::move(state), value.rank() * 2 + int{argument.stable});
      for (const int64_t extent : value.shape()) state = H::combine(std::move(state), extent);
      if (argument.kind == Kind::kConstant && IsPlain(value.dtype())) {
        state = H::combine_contiguous(std::move(state), static_cast<const char*>(value.data()),
                                      value.byte_size());
      }
    }
    return state;
  }
};

bool MatchesArgument(const ArgumentSpec& spec, const ArgumentView& argument) {
  if (spec.kind == Kind::kConstant) return spec.constant.IsIdenticalTo(*argument.value);
  return spec.type.dtype == TypeOf(argument) &&
         std::ranges::equal(spec.type.shape, argument.value->shape()) &&
         spec.stable == argument.stable && spec.alias_of == argument.alias_of &&
         spec.initialized == argument.value->valid();
}

}  // namespace

absl::StatusOr<Signature> MakeSignature(std::span<const ArgumentView> arguments) {
  Signature signature;
  signature.reserve(arguments.size());
  for (const ArgumentView& argument : arguments) {
    ArgumentSpec& spec = signature.emplace_back();
    spec.kind = argument.kind;
    spec.type = {TypeOf(argument), argument.value->shape()};
    spec.stable = argument.stable;
    spec.initialized = argument.value->valid();
    spec.alias_of = argument.alias_of;
    if (argument.name != nullptr) spec.variable_name = *argument.name;
    if (argument.kind == Kind::kConstant) {
      FRIT_ASSIGN_OR_RETURN(spec.constant, argument.value->Clone());
    }
  }
  return signature;
}

size_t HashSignature(std::span<const ArgumentView> arguments) {
  return absl::Hash<HashedArguments>()({arguments});
}

bool Matches(const Signature& signature, std::span<const ArgumentView> arguments) {
  return std::ranges::equal(signature, arguments, MatchesArgument);
}

int64_t ByteSize(const Signature& signature) {
  int64_t bytes = 0;
  for (const ArgumentSpec& spec : signature) {
    bytes += int64_t{sizeof(spec)} + (spec.constant.valid() ? spec.constant.buffer()->size() : 0);
  }
  return bytes;
}

std::string SignatureToString(const Signature& signature) {
  std::string text;
  for (int i = 0; i < std::ssize(signature); ++i) {
    const ArgumentSpec& spec = signature[i];
    absl::StrAppend(&text, i, ": ", spec.type.ToString());
    if (spec.kind == Kind::kConstant) {
      absl::StrAppend(&text, " constant");
      if (IsInteger(spec.type.dtype)) {
        absl::StrAppend(&text, " ", DimsToString(spec.constant.ToDims()));
      }
    }
    if (spec.kind == Kind::kVariable)
      absl::StrAppend(&text, " variable '", spec.variable_name, "'");
    if (spec.alias_of >= 0) absl::StrAppend(&text, " same as ", spec.alias_of);
    absl::StrAppend(&text, spec.initialized ? "" : " uninitialised", spec.stable ? " stable" : "",
                    "\n");
  }
  return text;
}

}  // namespace frit
