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

struct FritCall {
  std::shared_ptr<frit::Session> session;  // Owns `call`.
  const frit::Call* call;
};

namespace frit::api {

absl::StatusOr<CallSpec> ReadCallSpec(const FritCallSpec* given);

}  // namespace frit::api
