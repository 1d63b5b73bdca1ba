#pragma once

#include <map>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "codegen/ir/ir.h"
#include "codegen/kernel/kernel.h"
#include "codegen/plan/step.h"

namespace frit {

// How to run one function, for one set of shapes, on one target. It is plain data.
//
// Steps find memory through slots: the parameters, then the constants, then the outputs, and last
// one arena for all that lies between.
struct Plan {
  struct Output {
    ir::Type type;
    // A parameter whose memory it may be given, or -1. Its writers follow every check, and every
    // other reader of that parameter.
    int may_overwrite = -1;
  };
  struct Result {
    int slot;  // Several results may share one, and it may be a parameter or a constant.
    ir::Type type;
  };

  int parameter_count = 0;
  std::vector<Tensor> constants;
  std::vector<Output> outputs;
  int64_t arena_bytes = 0;
  std::vector<Result> results;

  std::vector<Kernel> kernels;  // All different.
  std::vector<Wave> waves;
  std::map<uint32_t, absl::Status> check_errors;

  int first_constant_slot() const { return parameter_count; }
  int first_output_slot() const { return parameter_count + static_cast<int>(constants.size()); }
  int arena_slot() const { return first_output_slot() + static_cast<int>(outputs.size()); }

  // For profiles.
  std::string Describe(const PlanStep& step) const;

  // The outcome that the error channel's word stands for.
  absl::Status Outcome(uint32_t failed_check) const;
};

// Whether the error is the outcome of one of a plan's checks, whatever its code.
bool IsFailedCheck(const absl::Status& error);

// For dumps.
std::string PlanText(const Plan& plan);

}  // namespace frit
