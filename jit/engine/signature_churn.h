#pragma once

#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "codegen/ir/signature.h"

namespace frit {

// Notices a cluster that keeps being given new signatures, and which input is to blame.
// Thread-safe.
class SignatureChurn {
 public:
  // More than a model with bucketed lengths has.
  static constexpr int kSignaturesToWarn = 25;

  // See FrontEnd::describe_input.
  explicit SignatureChurn(std::function<std::string(int)> describe_input)
      : describe_input_(std::move(describe_input)) {}

  // Takes each signature that is about to be compiled. Once only, returns what to tell the user.
  std::optional<std::string> Add(const Signature& signature);

 private:
  struct Changes {
    int count = 0;
    std::string before;  // Of the last change.
    std::string now;
  };

  std::string Advice() const;

  const std::function<std::string(int)> describe_input_;
  std::mutex mutex_;
  int signatures_ = 0;
  std::vector<Changes> changes_;   // By input.
  std::vector<Tensor> constants_;  // The same. Too large to compare by their descriptions.
};

}  // namespace frit
