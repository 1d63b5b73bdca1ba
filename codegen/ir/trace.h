#pragma once

#include <optional>
#include <tuple>

#include "absl/container/flat_hash_map.h"
#include "codegen/ir/extent.h"

namespace frit {

// While it lives, it records what this thread does with extents. See extent.h. Afterwards, those
// that it made are good only for Extent::In.
class Trace {
 public:
  // Each input has a group. Those of group 0 are pinned, and so cost the compiler nothing.
  Trace(std::span<const int64_t> inputs, const std::vector<int>& groups);
  ~Trace();
  Trace(const Trace&) = delete;
  Trace& operator=(const Trace&) = delete;

  // Equal inputs of one group have one formula, and are equal throughout the family.
  const std::vector<Extent>& inputs() const { return inputs_; }

  Formulas Finish() && { return std::move(recorded_); }

  // While one lives, extents are equal only if their formulas are, which needs no guard. It is for
  // tables whose misses change no result.
  class ByFormula {
   public:
    ByFormula();
    ~ByFormula();
    ByFormula(const ByFormula&) = delete;
    ByFormula& operator=(const ByFormula&) = delete;
  };

 private:
  friend class Extent;
  using Formula = Formulas::Formula;

  Formula& FormulaOf(Extent extent) { return recorded_.formulas_[extent.formula_]; }
  Extent Append(const Formula& formula, int64_t value);
  int NumberOf(Extent extent);
  Extent Operand(int number) const;
  Extent Record(const Formula& formula, int64_t value);
  Extent Record(Arithmetic op, Extent a, Extent b);
  std::optional<Extent> Simplified(Arithmetic op, Extent a, Extent b);
  // A traced factor and a plain one.
  std::pair<Extent, int64_t> Factors(Extent extent);

  Formulas recorded_;
  std::vector<int64_t> values_{0};
  std::vector<Extent> inputs_;
  absl::flat_hash_map<int64_t, int> constants_;
  absl::flat_hash_map<std::tuple<Arithmetic, int, int, int, Formulas::Call>, int> known_;
  bool compares_formulas_ = false;
};

}  // namespace frit
