#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "tests/support/codegen/random.h"

namespace frit::random_graphs {

// An extent: 1, 3, or the one that changes from step to step.
enum class MatrixSide : uint8_t { kOne, kThree, kFed };
inline constexpr int kLargestFedExtent = 19;
int64_t Largest(MatrixSide extent);

// A matrix of whole numbers. They stay small enough to be exact in f32, so that every order of
// summation gives the same result.
struct Matrix {
  std::string name;
  std::string dtype;
  MatrixSide rows = MatrixSide::kOne;
  MatrixSide columns = MatrixSide::kOne;
  int64_t bound = 0;  // No magnitude exceeds it.

  bool IsLike(const Matrix& other) const {
    return dtype == other.dtype && rows == other.rows && columns == other.columns;
  }
};

inline constexpr int kVariables = 2;

// The text of a graph, in the notation of graph_text.h, as it is being written.
struct GraphDraft {
  explicit GraphDraft(uint64_t seed) : random(seed) {}
  std::string NewName(const std::string& prefix) { return prefix + std::to_string(names++); }

  Random random;
  std::string nodes;
  std::string functions;
  int names = 0;
  const int refusal_odds = random.Among({25, 100, 100'000});  // Against clustering a node.
  bool changes_shapes = false;
};

// Where nodes are written: the graph, a function, or a branch or loop body made of Switch nodes.
class Scope {
 public:
  Scope(GraphDraft& draft, std::string& text, int depth)
      : draft_(draft), text_(text), depth_(depth) {}

  GraphDraft& draft() const { return draft_; }
  Random& random() const { return draft_.random; }
  std::string& text() const { return text_; }
  int depth() const { return depth_; }
  bool in_function() const { return &text_ != &draft_.nodes; }

  // Writes a node, and returns its name. Some nodes are made unclusterable.
  std::string Node(const std::string& op, const std::vector<std::string>& inputs,
                   const std::string& attrs = "");
  // How this scope's nodes name an output of one of them.
  std::string Output(const std::string& node, const std::string& output_name, int index = 0) const;
  // Writes a node, and returns its first output.
  std::string Op(const std::string& op, const std::vector<std::string>& inputs,
                 const std::string& attrs);
  // `value` is as in "i32[2](0, 1)".
  std::string Constant(const std::string& value);
  std::string Integer(int64_t value) { return Constant("i32[](" + std::to_string(value) + ")"); }

  // Accesses to a variable are ordered by control edges wherever one of them writes, so that the
  // graph has only one result. Returns the node's name.
  std::string Access(int variable, bool writes, const std::string& op,
                     std::vector<std::string> inputs, const std::string& attrs);
  // Control inputs on every access and assertion so far.
  std::vector<std::string> Effects() const;
  // Makes `node`, which must already wait for Effects(), the last effect.
  void FollowEffectsWith(const std::string& node);

  std::vector<Matrix> values;
  std::vector<std::string> predicates;
  // One for each variable, or more, which then alias. Empty where there must be no effects.
  std::vector<std::string> handles;
  std::vector<std::string> assertions;
  // A node that is live exactly when the scope runs; empty if it always does.
  std::string pivot;

 private:
  struct Accesses {
    std::string last_write;
    std::vector<std::string> reads;
  };

  GraphDraft& draft_;
  std::string& text_;
  int depth_;
  std::array<Accesses, kVariables> accesses_;
};

}  // namespace frit::random_graphs
