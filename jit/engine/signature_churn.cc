#include "jit/engine/signature_churn.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"

namespace frit {
namespace {

std::string Describe(const ArgumentSpec& spec) {
  constexpr int64_t kShown = 8;
  std::string text = absl::StrCat(DTypeName(spec.type.dtype), DimsToString(spec.type.shape));
  const Tensor& constant = spec.constant;
  for (int64_t i = 0; constant.valid() && IsPlain(constant.dtype()) && i < constant.size(); ++i) {
    if (i == kShown) return text + " ...";
    absl::StrAppend(&text, i == 0 ? " = " : " ", constant.DoubleAt(i));
  }
  if (spec.alias_of >= 0)
    absl::StrAppend(&text, " (the same variable as input ", spec.alias_of, ")");
  return text;
}

}  // namespace

std::optional<std::string> SignatureChurn::Add(const Signature& signature) {
  const std::scoped_lock lock(mutex_);
  if (signatures_ == kSignaturesToWarn || signature.empty()) return std::nullopt;
  changes_.resize(signature.size());
  constants_.resize(signature.size());
  for (size_t i = 0; i < signature.size(); ++i) {
    std::string now = Describe(signature[i]);
    const Tensor before = std::exchange(constants_[i], signature[i].constant);
    if (now == changes_[i].now && (!before.valid() || before.IsIdenticalTo(constants_[i])))
      continue;
    ++changes_[i].count;
    changes_[i].before = std::exchange(changes_[i].now, std::move(now));
  }
  if (++signatures_ < kSignaturesToWarn) return std::nullopt;
  std::string advice = Advice();
  constants_ = {};
  return advice;
}

std::string SignatureChurn::Advice() const {
  const auto worst = std::ranges::max_element(changes_, {}, &Changes::count);
  const int input = static_cast<int>(worst - changes_.begin());
  const bool by_value = constants_[input].valid();
  const std::string name =
      describe_input_ ? describe_input_(input) : absl::StrCat("its input ", input);
  return absl::StrCat(
      "keeps being recompiled: it has seen ", signatures_, " signatures, because ", name,
      " keeps changing (", worst->before, ", then ", worst->now, "). ",
      by_value ? "Its value decides a shape. Give it fewer values" : "Pad it to a few sizes",
      ", or use --compile=lazy, which compiles only signatures that come again");
}

}  // namespace frit
