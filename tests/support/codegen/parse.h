#pragma once

#include "codegen/ir/text.h"
#include "runtime/base/status.h"

namespace frit::ir {

// The function of a module.
inline absl::StatusOr<Function> Parse(absl::string_view text) {
  FRIT_ASSIGN_OR_RETURN(Module module, ParseModule(text));
  return std::move(module.function);
}

}  // namespace frit::ir
