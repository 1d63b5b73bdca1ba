#include "tests/support/codegen/ir_matchers.h"

#include <algorithm>
#include <stdexcept>

#include "codegen/ir/rewrite.h"
#include "codegen/ir/text.h"
#include "tests/support/codegen/differential.h"
#include "tests/support/codegen/parse.h"
#include "tests/support/codegen/tensor_checks.h"

namespace frit::ir {
namespace {

using Pass = bool (*)(Function&);

// Prints each instruction as late as possible, so that equal graphs give equal text.
std::string PrintInDemandOrder(const Function& function) {
  Function ordered;
  std::vector<Value> values(function.size());
  const std::function<Value(const Instruction*)> visit = [&](const Instruction* op) {
    if (values[op->id]) return values[op->id];
    std::vector<Value> operands;
    for (const Instruction* operand : op->operands) operands.push_back(visit(operand));
    return values[op->id] = CloneWith(ordered, *op, operands);
  };
  for (const Instruction* op : function.instructions()) {
    if (op->opcode == Opcode::kParameter || op->opcode == Opcode::kCheck) visit(op);
  }
  for (const Instruction* result : function.results()) ordered.AddResult(visit(result).get());
  return Print(ordered);
}

// Judges what `pass` made; gives a complaint or nothing.
using Judge =
    std::function<std::string(const Function& before, const Function& after, bool changed)>;

class PassMatcher {
 public:
  using is_gtest_matcher = void;

  PassMatcher(Pass pass, std::string description, Judge judge)
      : pass_(pass), description_(std::move(description)), judge_(std::move(judge)) {}

  bool MatchAndExplain(const std::string& text, std::ostream* explanation) const {
    const Function before = ParseOrThrow(text);
    Function after = before.Clone();
    const bool changed = pass_(after);
    std::string complaint = judge_(before, after, changed);
    for (const Extremes extremes : {Extremes::kNo, Extremes::kYes}) {
      complaint += FindDisagreement(before, RandomArguments(before, 1, extremes), AfterPass(pass_));
    }
    if (explanation != nullptr) *explanation << complaint << "\n" << PrintInDemandOrder(after);
    return complaint.empty();
  }
  void DescribeTo(std::ostream* out) const { *out << description_; }
  void DescribeNegationTo(std::ostream* out) const { *out << "not: " << description_; }

 private:
  Pass pass_;
  std::string description_;
  Judge judge_;
};

}  // namespace

Function ParseOrThrow(const std::string& text) {
  absl::StatusOr<Function> function = Parse(text);
  if (!function.ok()) throw std::invalid_argument(function.status().ToString() + "\n" + text);
  return *std::move(function);
}

testing::Matcher<std::string> RewritesTo(Pass pass, const std::string& expected) {
  const std::string wanted = PrintInDemandOrder(ParseOrThrow(expected));
  return PassMatcher(pass, "becomes\n" + wanted,
                     [wanted](const Function&, const Function& after, bool changed) {
                       return !changed                              ? "no change was reported"
                              : PrintInDemandOrder(after) != wanted ? "it differs"
                                                                    : "";
                     });
}

testing::Matcher<std::string> IsKeptBy(Pass pass) {
  return PassMatcher(pass, "is left alone",
                     [](const Function& before, const Function& after, bool changed) {
                       return changed || Print(before) != Print(after) ? "it changed" : "";
                     });
}

testing::Matcher<std::string> LosesOpcode(Pass pass, Opcode opcode) {
  const auto has_opcode = [opcode](const Function& function) {
    return std::ranges::any_of(function.instructions(),
                               [&](const auto& op) { return op->opcode == opcode; });
  };
  return PassMatcher(
      pass, std::string("loses every ") + OpcodeName(opcode),
      [has_opcode](const Function& before, const Function& after, bool) {
        return !has_opcode(before) ? "it had none" : has_opcode(after) ? "one is left" : "";
      });
}

}  // namespace frit::ir
