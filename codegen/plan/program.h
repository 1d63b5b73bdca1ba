#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "codegen/ir/ir.h"
#include "codegen/kernel/kernel.h"
#include "runtime/program/script.h"

namespace frit {

// All that Compile decides for one module. It is plain data, so that a cache can store it.
struct Program {
  struct ResultType {
    DType dtype = DType::kInvalid;
    Shape shape;
  };

  Script script;
  std::vector<Kernel> kernels;  // All different.
  std::vector<Tensor> constants;
  std::vector<OriginRef> origins;
  // The rows of a list whose length only a run can tell have the first extent -1.
  std::vector<ResultType> result_types;
  // By plan: for that of a prepare step, the text of its function. Programs share values by this.
  std::vector<std::string> recipes;

  // For people: what a step computes, and where that came from.
  std::string Describe(const PlanStep& step) const;
  // The same after its kernel's name, for steps that run as one kernel.
  std::string DescribeRun(std::span<const PlanStep* const> steps) const;

  // The outcome that the word in a plan's error channel stands for.
  absl::Status Outcome(const Plan& plan, uint32_t error_word) const;

  // Roughly the memory that it keeps alive.
  int64_t ByteSize() const;
};

// For dumps and tests.
std::string PlanText(const Program& program, const Plan& plan);
std::string ScriptText(const Script& script);

}  // namespace frit
