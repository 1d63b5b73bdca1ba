#pragma once

#include <memory>
#include <vector>

#include "frit/frit.h"
#include "jit/session/session.h"
#include "jit/session/variables.h"

struct FritSession {
  std::shared_ptr<frit::Session> session;
  std::vector<frit::VariableInfo> variables;
};

struct FritCancellation {
  frit::Cancellation cancellation;
};

struct FritCall {
  std::shared_ptr<frit::Session> session;  // Owns `call`.
  const frit::Call* call;
};

namespace frit::api {

// The environment's flags, overridden by these, and checked.
absl::StatusOr<Flags> ReadFlagsOverEnvironment(const char* const* flags, size_t count);

absl::StatusOr<CallSpec> ReadCallSpec(const FritCallSpec* given);

absl::Status RunWithOptions(const Call& call, const FritRunOptions* given,
                            std::span<const Tensor* const> inputs, std::span<Tensor> outputs);

}  // namespace frit::api
