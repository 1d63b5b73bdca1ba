#pragma once

#include <span>
#include <string>
#include <vector>

#include "tests/support/jit/random_graph_scope.h"

namespace frit::random_graphs {

struct Typed {
  std::string name;
  std::string dtype;
};
using Tensors = std::vector<Typed>;

// Where a random loop keeps a matrix from each of its turns: in some list or array, or nowhere.
class TurnLog {
 public:
  // `limit` is an i32 scalar below 4, which no turn's number reaches.
  TurnLog(Scope& scope, Matrix model, const std::string& limit);

  // The part of the loop's state that it takes.
  const Tensors& initial() const { return initial_; }
  // Updates `state`. Returns a small matrix like `value`, which it may have read back.
  std::string Record(Scope& inner, std::span<Typed> state, const std::string& turn,
                     const std::string& value) const;
  // After the loop: the sum of all that it holds.
  Matrix Sum(std::span<const Typed> state) const;

 private:
  enum class Kind : uint8_t {
    kNone,
    kReserved,   // A list with room for every turn.
    kRewritten,  // A list of a tensor's rows, each of which a turn reads and then replaces.
    kRead,       // The same, only read.
    kGrowing,    // A list that each write lengthens.
    kPushed,     // A list on which each turn pushes twice, and from which it pops once.
    kArray,      // A TensorArray with room for every turn.
    kGrowingArray,
    kConcatenated,  // A tensor that gains a row, so that the loop cannot be compiled.
  };

  // Four copies of the model, stacked.
  std::string Rows() const;
  std::string Combined(Scope& inner, const std::string& a, const std::string& b) const;
  std::string Stack(std::span<const Typed> state) const;
  std::string Elements() const { return "element_dtype: " + model_.dtype; }

  Scope& scope_;
  const Matrix model_;
  Kind kind_;
  std::string shape_;
  Tensors initial_;
};

}  // namespace frit::random_graphs
