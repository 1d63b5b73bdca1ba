#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "codegen/from_tensorflow/lowering/op_context.h"
#include "runtime/ops/op_def.h"
#include "runtime/ops/op_kernel.h"

namespace frit {
class OpRegistry;
}

namespace frit::ops {

using OperandLowering = std::function<std::vector<Operand>(OpContext&)>;
using DirectKernel = absl::Status (*)(const Node& node, KernelContext& context);

// An op that has been added, and what more can be said of it.
class OpEntry {
 public:
  OpEntry(OpDef& def, Lowering& lowering) : def_(&def), lowering_(&lowering) {}

  OpDef& def() const { return *def_; }

  // See the fields of Lowering.
  OpEntry Linear() const;
  OpEntry ComparesElements() const;
  OpEntry Cheap() const;
  OpEntry OnComplex(OperandLowering lower) const;

  // Outside clusters, runs `kernel` instead of the lowering: on every node, where it is cheap, or
  // on those whose attribute `T` is `dtype`.
  OpEntry WithCheapKernel(DirectKernel kernel) const;
  OpEntry WithKernelFor(DType dtype, DirectKernel kernel) const;

 private:
  OpDef* def_;
  Lowering* lowering_;
};

// Defines ops by a signature (see ParseOpSignature) and a lowering, from which it derives their
// uncompiled kernels and shape functions. A signature may allow strings, handles and variants only
// if the lowering does no more than move elements; nodes of those types are never compiled.
class OpTable {
 public:
  explicit OpTable(OpRegistry& registry) : registry_(registry) {}

  OpEntry Add(absl::string_view signature, void (*lower)(OpContext&));
  OpEntry Add(absl::string_view signature, Value (*lower)(OpContext&));
  OpEntry Add(absl::string_view signature, Values (*lower)(OpContext&));
  OpEntry AddClosure(absl::string_view signature, std::function<Values(OpContext&)> lower);
  // An op that deals with complex numbers, handles or strings itself.
  OpEntry AddOnOperands(absl::string_view signature, OperandLowering lower);
  // An op whose outputs are its inputs.
  OpEntry AddForwarding(absl::string_view signature);

  OpEntry Find(absl::string_view name) const;
  OpRegistry& registry() const { return registry_; }

 private:
  OpEntry Register(absl::string_view signature, Lowering lowering);

  OpRegistry& registry_;
  std::map<std::string, OpEntry, std::less<>> entries_;
};

}  // namespace frit::ops
