#pragma once

#include <array>
#include <vector>

#include "absl/container/flat_hash_map.h"

namespace frit {

// A Boolean formula. Within one Predicates, equal numbers mean equivalent formulas.
using Predicate = int;

// Formulas as reduced ordered binary decision diagrams (Bryant, 1986), whose form is canonical, so
// that no algebra is needed to compare them. Diagrams can grow exponentially: a result that takes
// too much work becomes a new symbol, which is equal to nothing else.
class Predicates {
 public:
  static constexpr Predicate kFalse = 0;
  static constexpr Predicate kTrue = 1;

  Predicate NewSymbol() { return Decide(++num_symbols_, kFalse, kTrue); }
  Predicate And(Predicate a, Predicate b) { return Bounded(a, b, kFalse); }
  Predicate Or(Predicate a, Predicate b) { return Bounded(a, kTrue, b); }
  Predicate Not(Predicate a) { return Bounded(a, kFalse, kTrue); }

 private:
  struct Decision {
    int symbol;  // Newer symbols lie nearer the root; the two leaves have 0.
    Predicate if_false;
    Predicate if_true;
  };

  Predicate Decide(int symbol, Predicate if_false, Predicate if_true);
  Predicate Bounded(Predicate condition, Predicate then, Predicate otherwise);
  // Negative once `budget` is spent.
  Predicate IfThenElse(const std::array<Predicate, 3>& operands, int& budget);

  int num_symbols_ = 0;
  std::vector<Decision> decisions_ = {{0, kFalse, kFalse}, {0, kTrue, kTrue}};
  absl::flat_hash_map<std::array<int, 3>, Predicate> interned_;
  absl::flat_hash_map<std::array<Predicate, 3>, Predicate> computed_;
  // Apart from `computed_`, whose results hold no symbol newer than their operands' newest.
  absl::flat_hash_map<std::array<Predicate, 3>, Predicate> abandoned_;
};

}  // namespace frit
