#include "codegen/ir/formulas.h"

#include <charconv>

#include "absl/strings/str_cat.h"

namespace frit {
namespace {

// No UTF-8 has it.
constexpr char kPlaceholderMark = '\xff';

}  // namespace

bool Formulas::Evaluate(std::span<const int64_t> inputs, std::vector<int64_t>& values) const {
  values.resize(std::max(values.size(), formulas_.size()));
  // In the order in which they were made, so that each one's operands are what its maker checked.
  for (size_t i = 1; i < formulas_.size(); ++i) {
    const Formula& formula = formulas_[i];
    int64_t& value = values[i];
    if (formula.op == Arithmetic::kGiven) {
      value = i <= inputs.size() ? inputs[i - 1] : formula.low;
    } else if (formula.op == Arithmetic::kCall) {
      value = formula.call(values[formula.a], values[formula.b], formula.detail);
    } else if (!Calculate(formula.op, values[formula.a], values[formula.b], value)) {
      return false;
    }
    if (value < formula.low || value > formula.high) return false;
  }
  return true;
}

std::string Placeholder(int formula) {
  return kPlaceholderMark + std::to_string(formula) + kPlaceholderMark;
}

std::string FillPlaceholders(const std::string& text, std::span<const int64_t> values) {
  std::string filled;
  size_t done = 0;
  for (size_t mark = 0; (mark = text.find(kPlaceholderMark, mark)) != std::string::npos; ++mark) {
    size_t formula = values.size();
    const char* end = std::from_chars(&text[mark + 1], text.data() + text.size(), formula).ptr;
    if (formula >= values.size() || *end != kPlaceholderMark) continue;
    absl::StrAppend(&filled.append(text, done, mark - done), values[formula]);
    mark = end - text.data();
    done = mark + 1;
  }
  return std::move(filled.append(text, done));
}

}  // namespace frit
