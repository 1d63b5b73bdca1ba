#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "codegen/lowering/lower_graph.h"
#include "runtime/tensor/tensor.h"

namespace frit {

class Variable;

// One argument of a launch, as it is at this moment. It owns nothing, so that looking up a plan
// copies nothing.
struct ArgumentView {
  ArgumentSpec::Kind kind = ArgumentSpec::Kind::kTensor;
  bool stable = false;
  int alias_of = -1;                   // An earlier argument that is the same variable.
  const Tensor* value = nullptr;       // Not valid() for an uninitialised variable.
  const Variable* variable = nullptr;  // For kVariable.
};

// A signature is all that a plan may depend on: each argument's type and shape, the contents of
// constants, which variables are the same or uninitialised, and which arguments are stable.
using Signature = std::vector<ArgumentSpec>;

// Copies the constants, whose memory may be the caller's.
absl::StatusOr<Signature> MakeSignature(std::span<const ArgumentView> arguments);

size_t HashSignature(std::span<const ArgumentView> arguments);
bool Matches(const Signature& signature, std::span<const ArgumentView> arguments);
int64_t ByteSize(const Signature& signature);

// One line per argument.
std::string SignatureToString(const Signature& signature);

}  // namespace frit
