// Part of <frit/frit.hpp>.
#pragma once

#include <exception>
#include <functional>
#include <string>
#include <vector>

#include "frit/frit.h"
#include "frit/tensor.hpp"

namespace frit {
inline namespace v1 {

// One run of one node of a HostOp.
class OpContext {
 public:
  explicit OpContext(FritOpContext* handle) : handle_(handle) {}

  const char* node_name() const { return frit_op_context_node_name(handle_); }
  size_t input_count() const { return frit_op_context_input_count(handle_); }
  size_t output_count() const { return frit_op_context_output_count(handle_); }
  Tensor input(size_t index) const { return Tensor::CopyOf(frit_op_context_input(handle_, index)); }
  void set_output(size_t index, const Tensor& value) {
    detail::Check(frit_op_context_set_output(handle_, index, value.handle()));
  }
  // A scalar, or for a list a vector, of bool, int64_t, float or strings.
  Tensor attr(const std::string& name) const {
    return Tensor::Adopt(detail::Make<FritTensor>(frit_op_context_attr, handle_, name.c_str()));
  }
  void ThrowIfCancelled() const { detail::Check(frit_op_context_check_cancelled(handle_)); }

 private:
  FritOpContext* handle_;
};

// An op of your own, which runs on the host between clusters.
struct HostOp {
  std::string name = {};
  std::vector<std::string> inputs = {};  // "x: float32", "y: T", "values: N * T", "rest: list(Ts)".
  std::vector<std::string> outputs = {};
  // Sets every output, or throws. Called from several threads at once.
  std::function<void(OpContext&)> compute = {};
  bool stateful = false;
};

namespace detail {

class HostOpView {
 public:
  explicit HostOpView(const HostOp& op) : inputs_(op.inputs), outputs_(op.outputs) {
    c_ = {sizeof(c_),
          op.name.c_str(),
          inputs_.data(),
          inputs_.size(),
          outputs_.data(),
          outputs_.size(),
          op.compute ? Compute : nullptr,
          const_cast<HostOp*>(&op),
          op.stateful};
  }
  HostOpView(const HostOpView&) = delete;
  const FritHostOp* get() const { return &c_; }

 private:
  static FritError* Compute(void* op, FritOpContext* handle) noexcept {
    try {
      OpContext context(handle);
      static_cast<const HostOp*>(op)->compute(context);
      return nullptr;
    } catch (const Error& error) {
      return frit_error_create(error.code(), error.what());
    } catch (const std::exception& exception) {
      return frit_error_create(FRIT_UNKNOWN, exception.what());
    } catch (...) {
      return frit_error_create(FRIT_UNKNOWN, "the op threw an exception");
    }
  }

  CStrings inputs_, outputs_;
  FritHostOp c_{};
};

}  // namespace detail
}  // namespace v1
}  // namespace frit
