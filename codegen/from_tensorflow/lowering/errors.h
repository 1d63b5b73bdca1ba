#pragma once

#include <concepts>
#include <exception>
#include <initializer_list>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "codegen/ir/ir.h"

// How a lowering refuses a node. Like the IR builder it throws, so that lowerings read as formulas;
// LowerNode turns the exception into a status, and none leaves the front end.
namespace frit::ops {

class LoweringError : public std::exception {
 public:
  explicit LoweringError(absl::Status status) : status_(std::move(status)) {}
  const absl::Status& status() const { return status_; }
  const char* what() const noexcept override { return "a node could not be lowered"; }

 private:
  absl::Status status_;
};

inline void ThrowIfError(absl::Status status) {
  if (!status.ok()) throw LoweringError(std::move(status));
}

// CheckTensorLimits, which pins nothing that is within them.
absl::Status CheckLimits(DType dtype, const Extents& shape);

// Something that a message mentions. It only refers to its subject, and formats it on demand.
class MessagePart {
 public:
  MessagePart(const char* text) : subject_(text) {}
  MessagePart(const std::string& text) : subject_(&text) {}
  MessagePart(std::integral auto number) : subject_(Extent(number)) {}
  MessagePart(Extent number) : subject_(number) {}
  MessagePart(const Extents& dims) : subject_(&dims) {}
  MessagePart(double number) : subject_(number) {}
  MessagePart(DType dtype) : subject_(DTypeName(dtype)) {}
  MessagePart(const Dims& dims) : subject_(&dims) {}

  std::string ToString() const;

 private:
  std::variant<const char*, const std::string*, Extent, double, const Dims*, const Extents*>
      subject_;
};

[[noreturn]] void Reject(absl::StatusCode code, std::initializer_list<MessagePart> message);

// Fails with InvalidArgument.
template <typename... Parts>
[[noreturn]] void Reject(const Parts&... message) {
  Reject(absl::StatusCode::kInvalidArgument, {message...});
}

template <typename... Parts>
void Require(bool condition, const Parts&... message) {
  if (!condition) Reject(absl::StatusCode::kInvalidArgument, {message...});
}

// For what is valid, but beyond TensorFlow's kernel too: fails with Unimplemented.
template <typename... Parts>
void RequireSupported(bool condition, const Parts&... message) {
  if (!condition) Reject(absl::StatusCode::kUnimplemented, {message...});
}

}  // namespace frit::ops
