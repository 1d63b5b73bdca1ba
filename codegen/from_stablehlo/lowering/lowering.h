#pragma once

#include <string>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "codegen/from_stablehlo/bytecode/artifact.h"
#include "codegen/from_stablehlo/lowering/op_table.h"

namespace frit::stablehlo {

// An op that Frit does not compile.
struct Declined {
  Origin origin;
  std::string reason;
};

struct LoweringOptions {
  // Whether another compiler takes what is declined. Ops that it runs sooner are then declined too.
  bool has_alternative = false;
};

// One call of a function.
struct Frame {
  const Definition& definition;
  Arrays values;  // Empty for those that have not been lowered, or have a type that Frit lacks.
};

// Writes a module's functions into one of the IR, inlining each call. An op that is declined gives
// zeros, so that one pass finds them all. Whatever else is wrong throws TypeError.
class Lowering {
 public:
  Lowering(const Artifact& artifact, const OpTable& table, const LoweringOptions& options,
           Function& function)
      : artifact_(artifact), table_(table), options_(options), function_(function) {}

  const Artifact& artifact() const { return artifact_; }
  const LoweringOptions& options() const { return options_; }
  Function& function() const { return function_; }
  const std::vector<Declined>& declined() const { return declined_; }
  const std::vector<Tensor>& large_constants() const { return large_constants_; }

  Arrays Call(absl::string_view function, const Arrays& arguments);
  Arrays Run(Frame& frame, const Body& body, const Arrays& arguments);
  // Runs a region that is written for scalars on arrays, which broadcast as NumPy's do.
  Arrays Map(Frame& frame, const Body& body, const Arrays& arguments);
  // A call that stands or falls as one op.
  Arrays CallWhole(absl::string_view function, const Arrays& arguments);

  bool is_mapping() const { return is_mapping_; }
  // Whether some product may not round its factors, as a GPU would like to.
  bool needs_exact_products() const { return needs_exact_products_; }
  void NeedExactProducts() { needs_exact_products_ = true; }
  Array ConstantOf(Attribute attribute);

 private:
  void LowerOrDecline(Frame& frame, const Operation& op);
  void Lower(Frame& frame, const Operation& op);
  Arrays Apply(const OpRule& rule, Frame& frame, const Operation& op, Arrays inputs);
  const OriginRef& OriginOf(const Operation& op);

  const Artifact& artifact_;
  const OpTable& table_;
  const LoweringOptions& options_;
  Function& function_;
  absl::flat_hash_map<uint64_t, Attribute::Elements> constants_;
  absl::flat_hash_map<const Operation*, OriginRef> origins_;
  absl::flat_hash_set<const Operation*> declined_ops_;
  std::vector<Declined> declined_;
  std::vector<Tensor> large_constants_;
  OriginRef origin_;
  int64_t steps_ = 0;
  int depth_ = 0;
  bool is_mapping_ = false;
  bool needs_exact_products_ = false;
  bool is_whole_ = false;  // Inside an op that stands or falls as one.
};

}  // namespace frit::stablehlo
