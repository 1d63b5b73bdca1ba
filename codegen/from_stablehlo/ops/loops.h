#pragma once

#include "absl/functional/function_ref.h"
#include "codegen/from_stablehlo/lowering/array.h"

namespace frit::stablehlo {

// A loop of the IR whose region is written, and which may yet be rolled back.
class Loop {
 public:
  // `turn` gives whether to go on, and then the next state.
  Loop(Value enters, const Arrays& initial, absl::FunctionRef<Arrays(const Arrays& state)> turn);

  const Region& region() const { return region_; }
  // Nothing unless constants decide it, and it is at most `limit`.
  std::optional<int> CountTurns(int limit) const;

  // Appends the statement, and gives the last state.
  Arrays Finish() &&;

 private:
  Arrays initial_;
  std::vector<Value> operands_;
  Region region_;
};

// `count` turns, each of which is told its number.
Arrays Repeat(Extent count, const Arrays& initial,
              absl::FunctionRef<Arrays(Value number, const Arrays& state)> turn);

}  // namespace frit::stablehlo
