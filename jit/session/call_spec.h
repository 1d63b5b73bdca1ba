#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "runtime/formats/model.h"
#include "runtime/transforms/subgraph.h"

namespace frit {

inline constexpr const char* kDefaultSignature = "serving_default";

// What a user asks a session to run. Feeds and fetches are signature keys or tensor names.
struct CallSpec {
  std::string signature;  // Empty for the default one, if the model has it.
  std::vector<std::string> feeds;
  std::vector<std::string> fetches;  // With no targets either, all of the signature's outputs.
  std::vector<std::string> targets;
  // Whether feeds may be in the memory of the session's device, and fetches may be left there.
  bool takes_device_tensors = false;

  bool operator==(const CallSpec&) const = default;
  template <typename H>
  friend H AbslHashValue(H state, const CallSpec& spec) {
    return H::combine(std::move(state), spec.signature, spec.feeds, spec.fetches, spec.targets,
                      spec.takes_device_tensors);
  }
};

// The same in the graph's own names.
struct BoundCall {
  const ModelSignature* signature = nullptr;  // May be null.
  std::string signature_key;
  // The spec's feeds, then one for each of `default_inputs`.
  SubgraphRequest request;
  std::vector<Tensor> default_inputs;
  // As the user knows them.
  std::vector<std::string> input_names;
  std::vector<std::string> output_names;
  // Lists the signature's inputs that nothing feeds, to end an error with. They may be unneeded.
  std::string unfed_note;
};

// A name that is neither a key nor in the graph is an error that lists the keys.
absl::StatusOr<BoundCall> BindCall(const Model& model, const CallSpec& spec);

}  // namespace frit
