#include "codegen/ir/trace.h"

#include "runtime/base/check.h"

namespace frit {
namespace {

thread_local Trace* current_trace = nullptr;
Trace& CurrentTrace() {
  FRIT_CHECK(current_trace != nullptr);
  return *current_trace;
}

}  // namespace

Trace::Trace(std::span<const int64_t> inputs, const std::vector<int>& groups) {
  FRIT_CHECK(std::exchange(current_trace, this) == nullptr);
  for (size_t i = 0; i < inputs.size(); ++i) {
    Append(groups[i] != 0 ? Formula() : Formula{.low = inputs[i], .high = inputs[i]}, inputs[i]);
    inputs_.push_back(Operand(static_cast<int>(i) + 1));
  }
  absl::flat_hash_map<std::pair<int, int64_t>, Extent> first_with;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (groups[i] == 0) continue;
    const Extent first = first_with.try_emplace({groups[i], inputs[i]}, inputs_[i]).first->second;
    Extent::GuardEqual(std::exchange(inputs_[i], first), first);
  }
}

Trace::~Trace() { current_trace = nullptr; }

Trace::ByFormula::ByFormula() {
  if (current_trace != nullptr) current_trace->compares_formulas_ = true;
}

Trace::ByFormula::~ByFormula() {
  if (current_trace != nullptr) current_trace->compares_formulas_ = false;
}

Extent Trace::Append(const Formula& formula, int64_t value) {
  Extent extent = value;
  extent.formula_ = std::ssize(values_);
  recorded_.formulas_.push_back(formula);
  values_.push_back(value);
  return extent;
}

int Trace::NumberOf(Extent extent) {
  if (extent.IsTraced()) return static_cast<int>(extent.formula_);
  const int64_t value = extent.value_;
  const auto [entry, is_new] = constants_.try_emplace(value, values_.size());
  if (is_new) Append({.low = value, .high = value}, value);
  return entry->second;
}

Extent Trace::Operand(int number) const {
  Extent extent = values_[number];
  const Formula& formula = recorded_.formulas_[number];
  if (formula.low != formula.high) extent.formula_ = number;
  return extent;
}

Extent Trace::Record(const Formula& formula, int64_t value) {
  const auto [entry, is_new] = known_.try_emplace(
      {formula.op, formula.a, formula.b, formula.detail, formula.call}, values_.size());
  return is_new ? Append(formula, value) : Operand(entry->second);
}

Extent Trace::Record(Arithmetic op, Extent a, Extent b) {
  int64_t value = 0;
  Calculate(op, a.value_, b.value_, value);
  return Record({op, NumberOf(a), NumberOf(b)}, value);
}

std::pair<Extent, int64_t> Trace::Factors(Extent extent) {
  if (!extent.IsTraced()) return {1, extent.value_};
  const Formula& formula = FormulaOf(extent);
  if (formula.op != Arithmetic::kMul || Operand(formula.b).IsTraced()) return {extent, 1};
  return {Operand(formula.a), values_[formula.b]};
}

// Only so that the same number tends to have the same formula, which leaves fewer to evaluate.
std::optional<Extent> Trace::Simplified(Arithmetic op, Extent a, Extent b) {
  using enum Arithmetic;
  const auto is = [](Extent x, int64_t value) { return !x.IsTraced() && x.value_ == value; };
  const bool are_same = a.formula_ == b.formula_;
  if ((op == kAdd || op == kSub || op == kRealAdd || op == kRealSub) && is(b, 0)) return a;
  if (op == kAdd && is(a, 0)) return b;
  if (op == kSub && are_same) return 0;
  if ((op == kLeast || op == kGreatest) && are_same) return a;
  if (!b.IsTraced()) {
    const Formula inner = FormulaOf(a);
    if (op == kGreatest && inner.low >= b.value_) return a;
    if (op == kLeast && inner.high <= b.value_) return a;
    if (op == kSub && b.value_ != INT64_MIN) return a + -b.value_;
    int64_t sum = 0;
    if (op == kAdd && inner.op == kAdd && !Operand(inner.b).IsTraced() &&
        Calculate(kAdd, values_[inner.b], b.value_, sum)) {
      return Operand(inner.a) + sum;
    }
  }
  if (op != kMul && op != kDiv && op != kRem) return std::nullopt;

  const auto [x, x_times] = Factors(a);
  const auto [y, y_times] = Factors(b);
  if (op == kMul) {
    int64_t times = 0;
    if (!Calculate(kMul, x_times, y_times, times)) return std::nullopt;
    if (times == 0) return 0;
    const auto [first, second] =
        std::minmax(x, y, [](Extent p, Extent q) { return p.formula_ < q.formula_; });
    const Extent product = is(first, 1) ? second : Record(kMul, first, second);
    return times == 1 ? product : Record(kMul, product, times);
  }
  if (y_times <= 0 || x_times % y_times != 0) return std::nullopt;
  if (is(y, 1)) return op == kRem ? Extent(0) : x * (x_times / y_times);
  if (y.IsTraced() && x.formula_ == y.formula_ && y != 0) return op == kRem ? 0 : x_times / y_times;
  return std::nullopt;
}

Extent Extent::Traced(Arithmetic op, Extent a, Extent b) {
  Trace& trace = CurrentTrace();
  // What has been pinned since it was made is as good as plain.
  for (Extent* operand : {&a, &b}) {
    if (operand->IsTraced()) *operand = trace.Operand(trace.NumberOf(*operand));
  }
  if (!a.IsTraced() && !b.IsTraced()) return Of(op, a, b);
  const std::optional<Extent> simpler = trace.Simplified(op, a, b);
  return simpler ? *simpler : trace.Record(op, a, b);
}

Extent Extent::Of(Formulas::Call call, Extent a, Extent b, int detail) {
  const int64_t value = call(a.value_, b.value_, detail);
  if (!a.IsTraced() && !b.IsTraced()) return value;
  Trace& trace = CurrentTrace();
  return trace.Record({Arithmetic::kCall, trace.NumberOf(a), trace.NumberOf(b), detail, call},
                      value);
}

void Extent::Pin() const {
  Trace::Formula& formula = CurrentTrace().FormulaOf(*this);
  formula.low = formula.high = value_;
}

bool Extent::GuardEqual(Extent a, Extent b) {
  const bool are_equal = a.value_ == b.value_;
  if (a.formula_ == b.formula_) return are_equal;
  Trace& trace = CurrentTrace();
  if (trace.compares_formulas_) return false;
  if (a.formula_ < b.formula_) std::swap(a, b);
  Trace::Formula& formula = trace.FormulaOf(a);
  if (!b.IsTraced() && (b.value_ < formula.low || b.value_ > formula.high)) return false;
  if (!b.IsTraced() && are_equal) {
    a.Pin();
  } else {
    Of(Arithmetic::kEqual, a, b).value();
  }
  return are_equal;
}

void Extent::GuardLess(Extent a, Extent b) {
  if (a.formula_ == b.formula_) return;
  if (a.IsTraced() && b.IsTraced()) {
    OneIfLess(a, b).value();
    return;
  }
  const bool is_less = a.value_ < b.value_;
  Trace::Formula& formula = CurrentTrace().FormulaOf(a.IsTraced() ? a : b);
  if (a.IsTraced() && is_less) formula.high = std::min(formula.high, b.value_ - 1);
  if (a.IsTraced() && !is_less) formula.low = std::max(formula.low, b.value_);
  if (b.IsTraced() && is_less) formula.low = std::max(formula.low, a.value_ + 1);
  if (b.IsTraced() && !is_less) formula.high = std::min(formula.high, a.value_);
}

bool Extent::MayHash() { return current_trace == nullptr || current_trace->compares_formulas_; }

Extent LargestDivisor(Extent of, Extent limit) {
  const auto search = [](int64_t number, int64_t divisor, int /*detail*/) {
    for (divisor = std::clamp<int64_t>(number, 1, std::max<int64_t>(divisor, 1));
         number % divisor != 0;)
      --divisor;
    return divisor;
  };
  return Extent::Of(search, of, limit);
}

}  // namespace frit
