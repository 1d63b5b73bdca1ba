#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "codegen/ir/ir.h"
#include "runtime/tensor/tensor.h"

// What any front end is given, and what it gives back.

namespace frit {

// What one argument of a launch is taken to be.
struct ArgumentSpec {
  enum class Kind : uint8_t { kConstant, kTensor, kVariable };

  Kind kind = Kind::kTensor;
  ir::Type type;               // For a variable, its value's.
  Tensor constant;             // For kConstant.
  std::vector<Extent> traced;  // Its elements, as in ir::ConstantAttrs.
  bool stable = false;         // See ir::ParameterAttrs.

  // For kVariable.
  std::string variable_name;  // For errors.
  bool initialized = true;
  int alias_of = -1;  // An earlier argument that is the same variable.
};

// All that compiled code may depend on: each argument's type and shape, the contents of constants,
// which variables are the same or uninitialised, and which arguments are stable.
using Signature = std::vector<ArgumentSpec>;

// How a module's parameters and results stand to a launch's.
struct Boundary {
  // The argument that each parameter stands for. Constants, aliases and uninitialised variables
  // have no parameter.
  std::vector<int> parameter_arguments;
  std::vector<int> updated_arguments;
  // The IR has no complex types. A complex argument or result is the same buffer seen as reals,
  // with a last axis of extent 2.
  std::vector<int> complex_results;
  // Nor has it quantised ones: these results are its integers under another name.
  std::vector<std::pair<int, DType>> quantized_results;
};

struct Lowered {
  // Its results are the program's, followed by the new value of each updated variable.
  ir::Module module;
  Boundary boundary;
};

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
