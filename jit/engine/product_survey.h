#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <span>
#include <string>

#include "absl/status/status.h"
#include "codegen/ir/ir.h"
#include "codegen/passes/quantization.h"

namespace frit {

class ThreadPool;

// What the products by weights are given, and what quantising each would cost. Thread-safe.
class ProductSurvey {
 public:
  struct Layer {
    Quantization::Range range;  // Of the finite elements of its other operand, and zero.
    int64_t float_bytes = 0;
    int64_t bytes = 0;  // Of its weights, as the flags have them.
    double error = 0;   // That this alone adds to its first result, in the relative L2 norm.
  };

  explicit ProductSurvey(const Quantization& quantization) : quantization_(quantization) {}

  bool is_on() const { return is_on_.load(std::memory_order_relaxed); }
  void set_on(bool is_on) { is_on_ = is_on; }

  // Runs the function on the evaluator, unquantised.
  absl::Status Watch(const ir::Function& function, std::span<const Tensor> arguments,
                     ThreadPool& pool);

  std::map<std::string, Layer> layers() const;  // By the name of the node.

 private:
  const Quantization& quantization_;
  std::atomic<bool> is_on_ = false;
  mutable std::mutex mutex_;
  std::map<std::string, Layer> layers_;
};

}  // namespace frit
