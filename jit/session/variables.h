#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "jit/session/session.h"

namespace frit {

class Variable;

// A variable as the graph declares it. Its name is that of its node.
struct VariableInfo {
  std::string name;
  DType dtype = DType::kInvalid;
  PartialShape shape;
};

// In the graph's order.
std::vector<VariableInfo> ListVariables(const Graph& graph);

// The variable whose handle a node without inputs gives.
absl::StatusOr<RefPtr<Variable>> OpenVariable(Session& session, const Node& declaration);

// A snapshot on the host, which later runs leave as it is.
absl::StatusOr<Tensor> ReadVariable(Session& session, const std::string& name);
// The value must have the declared type and shape.
absl::Status AssignVariable(Session& session, const std::string& name, const Tensor& value);

// Through the model's saver, so that the keys are those of its own checkpoint. Without one, each
// variable goes under its name.
absl::Status SaveVariables(Session& session, const std::string& prefix);
absl::Status RestoreVariables(Session& session, const std::string& prefix);

}  // namespace frit
