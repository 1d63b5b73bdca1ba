#pragma once

#include <functional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "codegen/from_stablehlo/lowering/array.h"

namespace frit::stablehlo {

class OpContext;

struct OpRule {
  // It is written for real values, and only moves or adds them, so it serves each complex part.
  OpRule& Linear() {
    is_linear = true;
    return *this;
  }
  // What it does to scalars it does to each element of arrays, so it may be in a mapped region.
  OpRule& Mappable() {
    is_mappable = true;
    return *this;
  }

  std::function<Arrays(OpContext& op)> lower;
  std::vector<std::string> attributes;
  bool is_linear = false;
  bool is_mappable = false;
};

class OpTable {
 public:
  // `signature` is the op's name and version, and then all its attributes in alphabetical order,
  // since the bytecode does not name them: "slice_v1 limit_indices start_indices strides".
  // `lower` gives one value, or Arrays.
  template <typename Lower>
  OpRule& Add(absl::string_view signature, Lower lower) {
    OpRule& rule = Declare(signature);
    rule.lower = [lower](OpContext& op) -> Arrays { return {lower(op)}; };
    return rule;
  }

  const OpRule* Find(absl::string_view name) const;

 private:
  OpRule& Declare(absl::string_view signature);

  absl::flat_hash_map<std::string, OpRule> rules_;
};

}  // namespace frit::stablehlo
