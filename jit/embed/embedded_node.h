#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cluster/launch_node.h"

namespace frit {

// How another executor passes one of a cluster's inputs.
struct EmbeddedInput {
  enum class Kind : uint8_t {
    kValue,
    kWeight,    // A constant, or the value of a variable that the graph never writes.
    kVariable,  // A handle, whose variable the executor locks.
    kGathered,  // The same, of a variable that the graph only gathers from.
  };

  bool IsLocked() const { return kind >= Kind::kVariable; }

  Kind kind = Kind::kValue;
  DType dtype = DType::kInvalid;  // Of a variable, its value's.
  std::string user;               // Of a variable, the name and op of the first node to use it.
  std::string user_op;
  std::string container;  // What TensorFlow's errors call the variable.
  std::string name;
  bool is_guarded = false;  // A run may not get to use it, or it is locked and no read comes first.
  // Of a random op's counter, which is a variable that the executor keeps for the node. It is no
  // input of the node itself.
  std::optional<std::array<int64_t, 2>> seeds;
};

// The form of a launch node that runs in another executor. Input i is still the body's _Arg i, but
// a variable that the cluster only reads arrives as its value, since TensorFlow lets a kernel have
// a variable's buffer only to overwrite it. After those inputs comes one guard for each guarded
// variable, which says whether that is initialised.
struct EmbeddedCluster {
  int first_variable() const { return cluster.num_constants + cluster.num_arguments; }
  bool Writes(int input) const {
    return input >= first_variable() && cluster.writes_resource[input - first_variable()];
  }

  Cluster cluster;
  std::vector<EmbeddedInput> inputs;
};

// In place of an alias: the input's variable is not initialised.
inline constexpr int kMissingVariable = -2;

// The ops that go with a deferred launch. See FritRewriteOptions.
inline constexpr const char* kAwaitOp = "_FritAwait";
inline constexpr const char* kFinishOp = "_FritFinish";
inline constexpr DType kTicketType = DType::kUInt8;

// The built-in ops and the launch op, which has no kernel here.
const OpRegistry& EmbeddedOps();

// Turns the attributes of an ordinary launch node into those of this form.
AttrMap EncodeEmbeddedLaunch(AttrMap launch, const std::vector<EmbeddedInput>& inputs,
                             bool is_deferred);

absl::StatusOr<EmbeddedCluster> DecodeEmbeddedLaunch(Node node, const OpRegistry& registry);

}  // namespace frit
