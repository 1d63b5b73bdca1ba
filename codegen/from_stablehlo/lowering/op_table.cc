#include "codegen/from_stablehlo/lowering/op_table.h"

#include "absl/strings/str_split.h"

namespace frit::stablehlo {

const OpRule* OpTable::Find(absl::string_view name) const {
  const auto found = rules_.find(name);
  return found == rules_.end() ? nullptr : &found->second;
}

OpRule& OpTable::Declare(absl::string_view signature) {
  const std::vector<std::string> words = absl::StrSplit(signature, ' ');
  OpRule& rule = rules_[words[0]];
  rule.attributes.assign(words.begin() + 1, words.end());
  return rule;
}

}  // namespace frit::stablehlo
