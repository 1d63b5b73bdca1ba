#pragma once

#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "cluster/launch_node.h"
#include "jit/cache/signature.h"

namespace frit {

// Notices a cluster that keeps being given new signatures, and which input is to blame.
// Thread-safe.
class SignatureChurn {
 public:
  // More than a model with bucketed lengths has.
  static constexpr int kSignaturesToWarn = 25;

  // `inputs` names what the launch node reads, and may be empty. `cluster` must outlive it.
  SignatureChurn(const Cluster& cluster, std::vector<std::string> inputs)
      : cluster_(cluster), inputs_(std::move(inputs)) {}

  // Takes each signature that is about to be compiled. Once only, returns what to tell the user.
  std::optional<std::string> Add(const Signature& signature);

 private:
  struct Changes {
    int count = 0;
    std::string before;  // Of the last change.
    std::string now;
  };

  std::string Advice() const;
  std::string NameOf(int input) const;

  const Cluster& cluster_;
  const std::vector<std::string> inputs_;
  std::mutex mutex_;
  int signatures_ = 0;
  std::vector<Changes> changes_;   // By input.
  std::vector<Tensor> constants_;  // The same. Too large to compare by their descriptions.
};

}  // namespace frit
