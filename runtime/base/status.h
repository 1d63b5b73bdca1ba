#pragma once

#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace frit {

// Not inlined, as there are thousands of errors and none needs to be quick.
[[gnu::cold, gnu::noinline]] inline absl::Status JoinIntoError(
    absl::StatusCode code, std::initializer_list<absl::string_view> pieces) {
  return {code, absl::StrJoin(pieces, "")};
}

// Errors whose message is the concatenation of the arguments.
#define FRIT_DEFINE_ERROR(Name)                                                          \
  template <typename... Parts>                                                           \
  absl::Status Name(const Parts&... parts) {                                             \
    return JoinIntoError(absl::StatusCode::k##Name, {absl::AlphaNum(parts).Piece()...}); \
  }
FRIT_DEFINE_ERROR(InvalidArgument)
FRIT_DEFINE_ERROR(NotFound)
FRIT_DEFINE_ERROR(FailedPrecondition)
FRIT_DEFINE_ERROR(OutOfRange)
FRIT_DEFINE_ERROR(Unimplemented)
FRIT_DEFINE_ERROR(DataLoss)
FRIT_DEFINE_ERROR(ResourceExhausted)
FRIT_DEFINE_ERROR(Unavailable)
FRIT_DEFINE_ERROR(Internal)
#undef FRIT_DEFINE_ERROR

// Prefixes an error's message with "<context>: ", keeping its code. Success passes through.
template <typename... Parts>
absl::Status Annotate(const absl::Status& status, const Parts&... context) {
  if (status.ok()) return status;
  return JoinIntoError(status.code(), {absl::AlphaNum(context).Piece()..., ": ", status.message()});
}

}  // namespace frit

#define FRIT_RETURN_IF_ERROR(expression)                                \
  do {                                                                  \
    if (::absl::Status frit_status = (expression); !frit_status.ok()) { \
      return frit_status;                                               \
    }                                                                   \
  } while (false)

#define FRIT_JOIN_TOKENS(a, b) a##b
#define FRIT_JOIN(a, b) FRIT_JOIN_TOKENS(a, b)

// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define FRIT_ASSIGN_OR_RETURN_VIA(result, target, ...) \
  auto result = (__VA_ARGS__);                         \
  if (!result.ok()) return std::move(result).status(); \
  target = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses)

#define FRIT_ASSIGN_OR_RETURN(target, ...) \
  FRIT_ASSIGN_OR_RETURN_VIA(FRIT_JOIN(frit_result_, __LINE__), target, __VA_ARGS__)
