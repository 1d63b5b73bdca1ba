#pragma once

namespace frit::aot {

// TensorFlow's numbers, of which these are the usual ones.
enum class Code : int {
  kOk = 0,
  kCancelled = 1,
  kInvalidArgument = 3,
  kResourceExhausted = 8,
  kFailedPrecondition = 9,
  kOutOfRange = 11,
  kUnimplemented = 12,
};

// How a call ended. The message lasts until the next call on the same model.
struct [[nodiscard]] Status {
  Code code = Code::kOk;
  const char* message = "";

  bool ok() const { return code == Code::kOk; }
};

inline constexpr Status kOutOfMemory{Code::kResourceExhausted, "out of memory"};

}  // namespace frit::aot
