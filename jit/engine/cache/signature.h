#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "codegen/ir/front_end.h"
#include "runtime/tensor/tensor.h"

namespace frit {

// One argument of a launch, as it is at this moment. It owns nothing, so that looking up a plan
// copies nothing.
struct ArgumentView {
  ArgumentSpec::Kind kind = ArgumentSpec::Kind::kTensor;
  bool stable = false;
  int alias_of = -1;              // An earlier argument that is the same variable.
  const Tensor* value = nullptr;  // Not valid() for an uninitialised variable.
  // A variable has these even then. If they are not set, it has no name, and its value's type.
  DType declared = DType::kInvalid;
  const std::string* name = nullptr;
};

// Copies the constants, whose memory may be the caller's.
absl::StatusOr<Signature> MakeSignature(std::span<const ArgumentView> arguments);

size_t HashSignature(std::span<const ArgumentView> arguments);
bool Matches(const Signature& signature, std::span<const ArgumentView> arguments);
int64_t ByteSize(const Signature& signature);

// One line per argument.
std::string SignatureToString(const Signature& signature);

}  // namespace frit
