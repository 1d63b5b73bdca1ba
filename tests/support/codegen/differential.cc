#include "tests/support/codegen/differential.h"

#include <algorithm>
#include <cmath>
#include <iostream>
#include <optional>

#include "codegen/evaluator/evaluator.h"
#include "codegen/ir/rewrite.h"
#include "codegen/ir/text.h"
#include "codegen/ir/verifier.h"
#include "runtime/base/origin.h"
#include "runtime/base/status.h"
#include "tests/support/codegen/fuzz_options.h"
#include "tests/support/codegen/random_function.h"
#include "tests/support/codegen/rounding_noise.h"
#include "tests/support/codegen/tensor_checks.h"

namespace frit::ir {
namespace {

using Tensors = std::vector<Tensor>;

// How far each element of a result moves under rounding noise; infinite where the noise can change
// more than its value, as when it turns a number into NaN.
std::vector<double> Movement(const Tensor& expected, const std::vector<Tensors>& samples,
                             size_t result) {
  std::vector<double> movement(expected.size());
  for (const Tensors& sample : samples) {
    for (int64_t i = 0; i < std::ssize(movement); ++i) {
      if (ElementAgrees(sample[result], expected, i, 0)) continue;
      const double distance = std::abs(sample[result].DoubleAt(i) - expected.DoubleAt(i));
      const bool is_small = IsFloat(expected.dtype()) && std::isfinite(distance);
      movement[i] = std::max(movement[i], is_small ? distance : INFINITY);
    }
  }
  return movement;
}

std::string CompareWithinNoise(const Tensor& actual, const Tensor& expected,
                               const std::vector<double>& movement) {
  constexpr double kMargin = 8;
  // A few samples can all leave an element where it was by chance, so each gets the median too.
  std::vector<double> sorted = movement;
  std::ranges::sort(sorted);
  const double typical =
      sorted.empty() || std::isinf(sorted[sorted.size() / 2]) ? 0 : sorted[sorted.size() / 2];
  const double underflow = expected.dtype() == DType::kFloat16 ? 0x1p-23 : 0x1p-120;
  for (int64_t i = 0; i < std::ssize(movement); ++i) {
    if (std::isinf(movement[i])) continue;
    const double allowance = kMargin * movement[i] + typical + underflow;
    if (!ElementAgrees(actual, expected, i, allowance)) {
      return absl::StrCat(DescribeDifference(actual, expected, i), " within ", allowance);
    }
  }
  return "";
}

struct Example {
  Function function;
  Tensors arguments;
};

// One way to make a function smaller. Each field names an instruction by id.
struct Cut {
  int only_result = -1;
  int removed = -1;  // A check goes; a value becomes a parameter with the same contents.
};

Tensor ValueOf(const Example& example, int id) {
  Function probe;
  std::vector<Value> values(id + 1);
  Tensors arguments;
  for (int i = 0; i <= id; ++i) {
    const Instruction& op = example.function.at(i);
    if (op.opcode == Opcode::kCheck) continue;
    if (op.opcode == Opcode::kParameter) arguments.push_back(example.arguments[arguments.size()]);
    std::vector<Value> operands;
    for (const Instruction* operand : op.operands) operands.push_back(values[operand->id]);
    values[i] = CloneWith(probe, op, operands);
  }
  probe.AddResult(values[id].get());
  return Evaluate(probe, arguments).value()[0];
}

// Also drops whatever the cut leaves unused, parameters included.
Example Apply(const Cut& cut, const Example& example) {
  const Function& function = example.function;
  std::vector<const Instruction*> results = function.results();
  if (cut.only_result >= 0) results = {&function.at(cut.only_result)};
  std::vector<bool> live(function.size());
  for (const Instruction* result : results) live[result->id] = true;
  for (int id = function.size() - 1; id >= 0; --id) {
    if (function.at(id).opcode == Opcode::kCheck) live[id] = id != cut.removed;
    if (!live[id] || id == cut.removed) continue;
    for (const Instruction* operand : function.at(id).operands) live[operand->id] = true;
  }

  Example smaller;
  std::vector<Value> values(function.size());
  for (const Instruction* op : function.instructions()) {
    if (!live[op->id]) continue;
    if (op->id == cut.removed || op->opcode == Opcode::kParameter) {
      smaller.arguments.push_back(ValueOf(example, op->id));
    }
    std::vector<Value> operands;
    for (const Instruction* operand : op->operands) operands.push_back(values[operand->id]);
    values[op->id] = op->id == cut.removed ? Parameter(smaller.function, op->type)
                                           : CloneWith(smaller.function, *op, operands);
  }
  for (const Instruction* result : results) smaller.function.AddResult(values[result->id].get());
  return smaller;
}

int Weight(const Function& function) {
  return static_cast<int>(function.size() - function.parameters().size() +
                          function.results().size());
}

std::optional<Example> ShrinkOnce(const Example& example, const Runner& runner) {
  std::vector<Cut> cuts;
  for (const Instruction* op : example.function.instructions()) {
    if (op->opcode != Opcode::kCheck) cuts.push_back({.only_result = op->id});
  }
  for (int id = example.function.size() - 1; id >= 0; --id) cuts.push_back({.removed = id});
  for (const Cut& cut : cuts) {
    Example smaller = Apply(cut, example);
    if (Weight(smaller.function) < Weight(example.function) &&
        !FindDisagreement(smaller.function, smaller.arguments, runner).empty()) {
      return smaller;
    }
  }
  return std::nullopt;
}

}  // namespace

Runner AfterPass(std::function<void(Function&)> pass) {
  return [pass = std::move(pass)](const Function& function,
                                  std::span<const Tensor> arguments) -> absl::StatusOr<Tensors> {
    Function rewritten = function.Clone();
    pass(rewritten);
    if (const absl::Status status = Verify(rewritten); !status.ok())
      return Internal(status.message());
    return Evaluate(rewritten, arguments);
  };
}

std::string FindDisagreement(const Function& function, std::span<const Tensor> arguments,
                             const Runner& runner) {
  const absl::StatusOr<Tensors> expected = Evaluate(function, arguments);
  absl::StatusOr<Tensors> actual;
  try {
    actual = runner(function, arguments);
  } catch (const TypeError& error) {
    return absl::StrCat("threw: ", error.what());
  }
  // A launch would run the graph uncompiled.
  if (IsBrokenAssumption(actual.status())) return "";
  if (actual.status().code() != expected.status().code()) {
    return absl::StrCat("got ", actual.status().ToString(), ", expected ",
                        expected.status().ToString());
  }
  if (!expected.ok() || TensorsAgree(*actual, *expected)) return "";
  if (actual->size() != expected->size()) return "wrong number of results";

  const std::optional<std::vector<Tensors>> samples = EvaluateWithNoise(function, arguments);
  for (size_t i = 0; i < expected->size(); ++i) {
    const Tensor& got = (*actual)[i];
    const Tensor& wanted = (*expected)[i];
    if (got.TypeToString() != wanted.TypeToString())
      return absl::StrCat("result ", i, " has the wrong type");
    if (!samples) continue;
    const std::string difference = CompareWithinNoise(got, wanted, Movement(wanted, *samples, i));
    if (!difference.empty()) return absl::StrCat("result ", i, ": ", difference);
  }
  return "";
}

std::string ShrinkDisagreement(const Function& function, Tensors arguments, const Runner& runner) {
  Example example{function.Clone(), std::move(arguments)};
  while (std::optional<Example> smaller = ShrinkOnce(example, runner))
    example = *std::move(smaller);
  return absl::StrCat(FindDisagreement(example.function, example.arguments, runner), "\n",
                      Print(example.function));
}

void ExpectAgreementOnRandomFunctions(int count, const Runner& runner) {
  constexpr int kMostFailures = 5;
  const FuzzOptions options(count);
  int failures = 0;
  for (int64_t seed = options.first_seed; seed < options.end_seed && failures < kMostFailures;
       ++seed) {
    const Function function = RandomFunction(seed);
    if (options.verbose) std::cerr << "// seed " << seed << "\n" << Print(function);
    const Tensors arguments =
        RandomArguments(function, seed, seed % 4 == 3 ? Extremes::kYes : Extremes::kNo);
    if (FindDisagreement(function, arguments, runner).empty()) continue;
    ADD_FAILURE() << "seed " << seed << ": " << ShrinkDisagreement(function, arguments, runner);
    ++failures;
  }
}

}  // namespace frit::ir
