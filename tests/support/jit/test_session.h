#pragma once

#include <memory>
#include <string>
#include <vector>

#include "jit/session/session.h"

namespace frit {

// A session over a graph in the notation of graph_text.h, whose attributes may be left out as for
// ResolvedGraphFromText. Mistakes throw, which fails the test.
class TestSession {
 public:
  // `flags` are separated by spaces, and added to those of `options`.
  explicit TestSession(absl::string_view graph, absl::string_view flags = "",
                       SessionOptions options = {});
  explicit TestSession(Model model, absl::string_view flags = "", SessionOptions options = {});

  Session& operator*() { return *session_; }
  Session* operator->() { return session_.get(); }

  absl::StatusOr<std::vector<Tensor>> Run(const NamedTensors& feeds,
                                          std::vector<std::string> fetches,
                                          std::vector<std::string> targets = {});
  // The elements of one tensor.
  std::vector<double> Fetch(const std::string& fetch, const NamedTensors& feeds = {});

  // `value` is in the notation of TensorFromText.
  void Assign(const std::string& variable, absl::string_view value);
  std::vector<double> Read(const std::string& variable);

  int64_t count(Counter counter) const {
    return static_cast<int64_t>(session_->stats().Get(counter));
  }

 private:
  std::unique_ptr<Session> session_;
};

// Unresolved, as from a file.
Model ModelFromText(absl::string_view graph);

std::vector<double> Elements(const Tensor& tensor);

}  // namespace frit
