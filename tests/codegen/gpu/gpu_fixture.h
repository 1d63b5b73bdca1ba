#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <memory>
#include <vector>

#include "codegen/backends/gpu/gpu_backend.h"
#include "codegen/backends/gpu/gpu_target.h"
#include "codegen/backends/gpu/launches.h"
#include "codegen/evaluator/evaluator.h"
#include "runtime/base/status.h"
#include "tests/support/codegen/executables.h"
#include "tests/support/codegen/motifs.h"
#include "tests/support/codegen/tensor_checks.h"
#include "tests/support/runtime/test_gpu.h"
#include "tests/support/status_matchers.h"

namespace frit::ir {

using Values = std::vector<Value>;

inline Function FunctionOf(const std::vector<Type>& types,
                           const std::function<Values(const Values&)>& body) {
  Function function;
  Values parameters;
  for (const Type& type : types) parameters.push_back(Parameter(function, type));
  for (const Value result : body(parameters)) function.AddResult(result.get());
  return function;
}

inline Program ProgramFor(Function function, const Target& target = *NamedGpuTarget("sm_90")) {
  return *Compile({std::move(function)}, target);
}

inline size_t LaunchCount(const Program& program) {
  return gpu::GroupIntoLaunches(program.kernels, MainPlan(program)).size();
}

// From -3 to 3, so that every order of summation gives the same bits.
inline Tensor SmallIntegers(const Type& type, Random& random) {
  std::vector<int64_t> values(type.size());
  for (int64_t& value : values) value = random.Between(-3, 3);
  return Tensor::FromIntegers(type.dtype, type.shape, values);
}

inline std::vector<Tensor> SmallIntegersFor(const Function& function) {
  Random random(1);
  std::vector<Tensor> arguments;
  for (const Instruction* parameter : function.parameters())
    arguments.push_back(SmallIntegers(parameter->type, random));
  return arguments;
}

class GpuTest : public testing::Test {
 protected:
  void SetUp() override { Use(OpenTestGpu()); }

  void Use(absl::StatusOr<std::unique_ptr<GpuDevice>> opened) {
    ASSERT_OK_AND_ASSIGN(device_, std::move(opened));
    ASSERT_OK_AND_ASSIGN(backend_, CreateGpuBackend(*device_));
  }

  absl::StatusOr<std::vector<Tensor>> Run(Executable& executable, std::vector<Tensor> arguments,
                                          size_t result_count = 1) {
    std::vector<const Tensor*> pointers;
    for (Tensor& argument : arguments) {
      FRIT_ASSIGN_OR_RETURN(argument, TransferTo(*device_, argument));
      pointers.push_back(&argument);
    }
    std::vector<Tensor> results(result_count);
    FRIT_RETURN_IF_ERROR(executable.Run(pointers, results));
    for (Tensor& result : results) {
      FRIT_ASSIGN_OR_RETURN(result, TransferToHost(result));
    }
    return results;
  }

  // Runs it once, as the double is slow.
  testing::AssertionResult Agrees(const Function& function, const std::vector<Tensor>& arguments,
                                  double tolerance = 0) {
    const auto executable = BuildExecutable({function.Clone()}, *backend_);
    if (!executable.ok()) return testing::AssertionFailure() << executable.status();
    const auto results = Run(**executable, arguments, function.results().size());
    if (!results.ok()) return testing::AssertionFailure() << results.status();
    return TensorsAgree(*results, *Evaluate(function, arguments), tolerance);
  }

  std::unique_ptr<GpuDevice> device_;
  std::unique_ptr<Backend> backend_;
};

// For tests that read the double's tallies or change its settings.
class OnTheDoubleTest : public GpuTest {
 protected:
  void SetUp() override { Use(GpuDevice::Open(0, DriverDoublePath())); }

  // The instructions that warps run to give the right answer.
  int64_t WorkOf(const Function& function, const std::vector<Tensor>& arguments,
                 double tolerance = 0) {
    const int64_t before = DoubleTally("instructions");
    EXPECT_TRUE(Agrees(function, arguments, tolerance));
    return DoubleTally("instructions") - before;
  }
};

}  // namespace frit::ir
