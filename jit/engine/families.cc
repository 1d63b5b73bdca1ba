#include "jit/engine/families.h"

#include "codegen/ir/trace.h"
#include "runtime/base/status.h"

namespace frit {
namespace {

// A new shape may try them all.
constexpr size_t kMaxFamilies = 64;
constexpr size_t kMaxFamilyKernels = 2048;
// A short last batch is no reason to trace, and the disk cache has plans but not families.
constexpr int kChangesToTrace = 2;
constexpr int kTraceCost = 16;
constexpr int kMemberSaving = 8;
constexpr int kMostDebt = 24 * kTraceCost;

bool ListsNumbers(const ArgumentSpec& spec) {
  constexpr int64_t kMaxListed = 16;
  return spec.kind == ArgumentSpec::Kind::kConstant && spec.constant.size() <= kMaxListed &&
         (spec.type.dtype == DType::kInt32 || spec.type.dtype == DType::kInt64);
}

std::vector<int64_t> NumbersOf(const Signature& signature) {
  std::vector<int64_t> numbers;
  numbers.reserve(4 * signature.size());
  for (const ArgumentSpec& spec : signature) {
    if (spec.kind != ArgumentSpec::Kind::kConstant) {
      numbers.insert(numbers.end(), spec.type.shape.begin(), spec.type.shape.end());
    }
    for (int64_t i = 0; ListsNumbers(spec) && i < spec.constant.size(); ++i) {
      numbers.push_back(spec.constant.IntegerAt(i));
    }
  }
  return numbers;
}

Signature WithNumbers(Signature signature, std::span<const Extent> numbers) {
  const auto take = [&](size_t count) {
    return std::exchange(numbers, numbers.subspan(count)).first(count);
  };
  for (ArgumentSpec& spec : signature) {
    if (spec.kind != ArgumentSpec::Kind::kConstant) {
      std::ranges::copy(take(spec.type.shape.size()), spec.type.shape.begin());
    } else if (ListsNumbers(spec)) {
      std::ranges::copy(take(spec.constant.size()), std::back_inserter(spec.traced));
    }
  }
  return signature;
}

bool DifferOnlyInNumbers(const ArgumentSpec& a, const ArgumentSpec& b) {
  if (a.kind != b.kind || a.type.dtype != b.type.dtype || a.type.rank() != b.type.rank())
    return false;
  if (a.kind == ArgumentSpec::Kind::kConstant) {
    return ListsNumbers(a) ? a.type == b.type : a.constant.IsIdenticalTo(b.constant);
  }
  return a.stable == b.stable && a.alias_of == b.alias_of && a.initialized == b.initialized;
}

}  // namespace

absl::StatusOr<Family> Family::Compile(const FrontEnd& front_end, const Signature& signature,
                                       const std::vector<int>& groups, const Target& target,
                                       const CompileOptions& options) {
  Trace trace(NumbersOf(signature), groups);
  FRIT_ASSIGN_OR_RETURN(Lowered lowered, front_end.lower(WithNumbers(signature, trace.inputs())));
  FRIT_ASSIGN_OR_RETURN(ProgramOutline outline,
                        MakeOutline(std::move(lowered.module), target, options));
  return Family{signature, options.may_assume, std::move(trace).Finish(), std::move(outline),
                std::move(lowered.boundary)};
}

std::optional<Families::Member> Families::Find(const Signature& signature, bool may_assume) {
  const std::vector<int64_t> numbers = NumbersOf(signature);
  std::vector<int64_t> values;
  const std::scoped_lock lock(mutex_);
  const auto found = std::ranges::find_if(families_, [&](const auto& family) {
    return family->may_assume == may_assume &&
           std::ranges::equal(family->sample, signature, DifferOnlyInNumbers) &&
           family->formulas.Evaluate(numbers, values);
  });
  if (found == families_.end()) return std::nullopt;
  debt_ = std::max(debt_ - kMemberSaving, 0);
  families_.splice(families_.begin(), families_, found);
  return Member{*found, std::move(values)};
}

std::optional<std::vector<int>> Families::NoteStranger(const Signature& signature) {
  std::vector<int64_t> numbers = NumbersOf(signature);
  const std::scoped_lock lock(mutex_);
  if (numbers.size() != last_numbers_.size()) {
    groups_.assign(numbers.size(), 0);
  } else if (numbers != last_numbers_) {
    changes_ = std::min(changes_ + 1, kChangesToTrace);
    absl::flat_hash_map<std::tuple<int, int64_t, int64_t>, int> finer;
    for (size_t i = 0; i < numbers.size(); ++i) {
      if (groups_[i] == 0 && numbers[i] == last_numbers_[i]) continue;
      const std::tuple history(groups_[i], last_numbers_[i], numbers[i]);
      groups_[i] = finer.try_emplace(history, finer.size() + 1).first->second;
    }
  }
  last_numbers_ = std::move(numbers);
  return changes_ == kChangesToTrace ? std::optional(groups_) : std::nullopt;
}

bool Families::AffordsTrace() {
  const std::scoped_lock lock(mutex_);
  const bool affords = debt_ < kMostDebt;
  debt_ += affords ? kTraceCost : -1;
  return affords;
}

std::optional<Families::Member> Families::Add(Family family) {
  Member first{std::make_shared<const Family>(std::move(family))};
  if (!first.family->formulas.Evaluate(NumbersOf(first.family->sample), first.values))
    return std::nullopt;
  const std::scoped_lock lock(mutex_);
  families_.push_front(first.family);
  if (families_.size() > kMaxFamilies) families_.pop_back();
  return first;
}

std::optional<MachineCode> Families::FindCode(std::span<const Kernel> kernels) {
  MachineCode code;
  code.reserve(kernels.size());
  const std::scoped_lock lock(mutex_);
  for (const Kernel& kernel : kernels) {
    const auto found = code_.find(kernel);
    if (found == code_.end()) return std::nullopt;
    code.push_back(found->second);
  }
  return code;
}

void Families::AddCode(std::span<const Kernel> kernels, const MachineCode& code) {
  const std::scoped_lock lock(mutex_);
  if (code_.size() > kMaxFamilyKernels) code_.clear();
  for (size_t i = 0; i < kernels.size(); ++i) code_.try_emplace(kernels[i], code[i]);
}

}  // namespace frit
