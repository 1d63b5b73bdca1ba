#pragma once

#include <memory>
#include <optional>
#include <string>

#include "absl/status/status.h"

// Where something came from, and what an error carries as data beside its message.

namespace frit {

// The part of a user's program that something was made from.
struct Origin {
  std::string node;
  std::string op;

  std::string ToString() const;  // "node 'x' (Relu)".
};

using OriginRef = std::shared_ptr<const Origin>;

// Names the origin in an error's message, and records its node for BlamedNode. Without an origin,
// the error stays as it is.
absl::Status Blame(const absl::Status& error, const OriginRef& origin);

// Of the last origin that the error was blamed on.
std::optional<std::string> BlamedNode(const absl::Status& error);

// The error of a `check` that failed. Whatever its code, it can be told from a mishap of the run.
absl::Status FailedCheck(absl::StatusCode code, absl::string_view message, const OriginRef& origin,
                         bool is_assumption);

bool IsFailedCheck(const absl::Status& error);
// Whether the check was the compiler's own, so that the program is not at fault.
bool IsBrokenAssumption(const absl::Status& error);

}  // namespace frit
