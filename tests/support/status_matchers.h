#pragma once

#include <gmock/gmock.h>

#include <string>

#include "runtime/base/status.h"

namespace frit {

inline absl::Status StatusOf(const absl::Status& status) { return status; }
template <typename T>
absl::Status StatusOf(const absl::StatusOr<T>& result) {
  return result.status();
}

MATCHER_P2(FailsWith, code, text,
           "fails with " + absl::StatusCodeToString(code) + " and mentions '" + text + "'") {
  const absl::Status status = StatusOf(arg);
  *result_listener << status.ToString();
  return status.code() == code && std::string(status.message()).find(text) != std::string::npos;
}

}  // namespace frit

#define EXPECT_OK(...) EXPECT_EQ(::frit::StatusOf(__VA_ARGS__), ::absl::OkStatus())
#define ASSERT_OK(...) ASSERT_EQ(::frit::StatusOf(__VA_ARGS__), ::absl::OkStatus())

// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define ASSERT_OK_AND_ASSIGN_VIA(result, target, ...) \
  auto result = (__VA_ARGS__);                        \
  ASSERT_OK(result);                                  \
  target = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses)
#define ASSERT_OK_AND_ASSIGN(target, ...) \
  ASSERT_OK_AND_ASSIGN_VIA(FRIT_JOIN(frit_result_, __LINE__), target, __VA_ARGS__)
