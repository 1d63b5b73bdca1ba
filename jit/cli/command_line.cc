#include "jit/cli/command_line.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "frit/error.hpp"
#include "runtime/base/suggest.h"

namespace frit::cli {
namespace {

constexpr Option kJson = {"json", nullptr, "Print one JSON object, also on failure"};
constexpr Option kHelp = {"help", nullptr, "Show this text", 'h'};

std::vector<Option> OptionsOf(const Command& command) {
  std::vector<Option> options = command.options;
  options.insert(options.end(), {kJson, kHelp});
  return options;
}

bool TakesAllFlags(const Command& command) { return command.takes_model || command.runs_program; }
bool TakesFlags(const Command& command) { return TakesAllFlags(command) || !command.flags.empty(); }

std::vector<FritFlagInfo> FlagsOf(const Command& command) {
  std::vector<FritFlagInfo> flags;
  for (size_t i = 0; i < frit_flag_count(); ++i) {
    const auto flag = detail::Query<FritFlagInfo>(frit_flag_info, i);
    if (TakesAllFlags(command) || std::ranges::count(command.flags, flag.name) > 0)
      flags.push_back(flag);
  }
  return flags;
}

// The library takes more spellings than it lists, such as TensorFlow's, and explains its refusals.
// Only for a word that it does not know at all is a similar option the better answer.
bool MayBeFlag(const std::string& word, const NameSuggester& similar) {
  try {
    CheckFlags({word});
  } catch (const UsageError&) {
    return word.starts_with("--tf_xla_") || (word.starts_with("--") && similar.nearest().empty());
  }
  return true;
}

std::string TakeValue(const std::string& option, std::span<const std::string>& words) {
  if (words.empty() || absl::StartsWith(words[0], "--")) {
    throw UsageError(option + " needs a value");
  }
  std::string value = words[0];
  words = words.subspan(1);
  return value;
}

// Two columns, with the second wrapped.
std::string HelpRow(const std::string& term, absl::string_view help) {
  constexpr size_t kIndent = 31;
  constexpr size_t kWidth = 100;
  std::string row = absl::StrFormat("  %-*s", int{kIndent} - 2, term);
  size_t column = row.size();
  for (const absl::string_view word : absl::StrSplit(help, ' ')) {
    if (column + 1 + word.size() > kWidth) {
      absl::StrAppend(&row, "\n", std::string(kIndent, ' '));
      column = kIndent;
    }
    absl::StrAppend(&row, " ", word);
    column += 1 + word.size();
  }
  return row + "\n";
}

}  // namespace

void CheckFlags(const std::vector<std::string>& flags) {
  try {
    detail::Check(frit_flags_check(detail::CStrings(flags).data(), flags.size()));
  } catch (const Error& error) {
    throw UsageError(error.what());
  }
}

CommandLine::CommandLine(const Command& command, std::span<const std::string> words)
    : command_name_(command.name) {
  while (!words.empty()) {
    if (command.runs_program && words[0] == "--") {
      program_.assign(words.begin() + 1, words.end());
      break;
    }
    if (absl::StartsWith(words[0], "-")) {
      TakeOption(command, words);
    } else if ((command.takes_model || command.operand != nullptr) && operand_.empty()) {
      operand_ = words[0];
      words = words.subspan(1);
    } else if (command.runs_program) {
      break;
    } else {
      throw UsageError(absl::StrCat("unexpected argument '", words[0], "'"));
    }
  }
  if (command.runs_program && program_.empty()) {
    throw UsageError(absl::StrCat("expected a command after '--', as in: frit ", command.name,
                                  " -- python train.py"));
  }
  if (TakesFlags(command)) CheckFlags(flags_);
  if (!operand_.empty()) return;
  if (command.takes_model)
    throw UsageError("expected a MODEL: a SavedModel directory, or a GraphDef");
  if (command.operand != nullptr && command.operand[0] != '[') {
    throw UsageError(absl::StrCat("expected a ", command.operand));
  }
}

void CommandLine::TakeOption(const Command& command, std::span<const std::string>& words) {
  const std::string word = words[0];
  words = words.subspan(1);
  const size_t equals = word.find('=');
  const bool has_value = equals != std::string::npos;
  const std::string name = word.substr(0, equals);

  NameSuggester suggester(name);
  for (const Option& option : OptionsOf(command)) {
    const std::string long_form = absl::StrCat("--", option.name);
    suggester.Consider(long_form);
    if (name != long_form && name != std::string{'-', option.letter}) continue;
    if (option.value == nullptr && has_value) throw UsageError(name + " takes no value");
    std::string& value = values_[option.name].emplace_back();
    if (option.value != nullptr)
      value = has_value ? word.substr(equals + 1) : TakeValue(name, words);
    return;
  }
  for (const FritFlagInfo& flag : FlagsOf(command)) {
    suggester.Consider(absl::StrCat("--", flag.name));
    if (name != absl::StrCat("--", flag.name)) continue;
    flags_.push_back(has_value || flag.value[0] != '=' ? word
                                                       : name + "=" + TakeValue(name, words));
    return;
  }
  if (TakesFlags(command) && MayBeFlag(word, suggester)) {
    flags_.push_back(word);
    return;
  }
  throw UsageError(absl::StrCat("unknown option '", name, "'", suggester.Hint()));
}

std::vector<std::string> CommandLine::All(const std::string& option) const {
  return Has(option) ? values_.at(option) : std::vector<std::string>();
}

std::string CommandLine::Text(const std::string& option) const {
  return Has(option) ? values_.at(option).back() : "";
}

int64_t CommandLine::WholeNumber(const std::string& option, int64_t otherwise,
                                 int64_t least) const {
  int64_t value = otherwise;
  if (!Has(option) || (absl::SimpleAtoi(Text(option), &value) && value >= least)) return value;
  throw UsageError(absl::StrCat("--", option, "=", Text(option),
                                ": expected a whole number of at least ", least));
}

double CommandLine::PositiveNumber(const std::string& option, double otherwise) const {
  double value = otherwise;
  if (!Has(option)) return value;
  if (absl::SimpleAtod(Text(option), &value) && value > 0 && std::isfinite(value)) return value;
  throw UsageError(absl::StrCat("--", option, "=", Text(option), ": expected a number above 0"));
}

std::vector<Option> AllOptionsOf(const Command& command) {
  std::vector<Option> options = OptionsOf(command);
  for (const FritFlagInfo& flag : FlagsOf(command)) {
    options.push_back({flag.name, flag.value[0] != '\0' ? flag.value : nullptr, flag.help});
  }
  return options;
}

std::string ProgramHelp(std::span<const Command> commands) {
  std::string help =
      "Usage: frit COMMAND [ARGUMENTS]\n\n"
      "Runs TensorFlow models, compiling them as it goes.\n\nCommands:\n";
  for (const Command& command : commands) {
    absl::StrAppendFormat(&help, "  %-12s%s\n", command.name, command.summary);
  }
  return help +
         "\n'frit COMMAND --help' describes a command, and 'frit --version' gives the version.\n"
         "The exit status is 0 for success, 1 for a failed run or a bad file, and 2 for wrong "
         "usage.\n";
}

std::string CommandHelp(const Command& command) {
  std::string help = absl::StrCat("Usage: frit ", command.name, " ", command.usage, "\n\n",
                                  command.summary, ".\n");
  if (command.takes_model) {
    help += "MODEL is a SavedModel directory, or a GraphDef in binary or text.\n";
  }
  if (!command.subcommands.empty()) {
    help += "\nCommands:\n";
    for (const Command& sub : command.subcommands) {
      absl::StrAppendFormat(&help, "  %-14s%s\n", sub.name, sub.summary);
    }
    return absl::StrCat(help, "\n'frit ", command.name, " COMMAND --help' describes a command.\n");
  }
  help += "\nOptions:\n";
  for (const Option& option : OptionsOf(command)) {
    std::string term = option.letter != 0 ? std::string{'-', option.letter, ',', ' '} : "";
    absl::StrAppend(&term, "--", option.name);
    if (option.value != nullptr) absl::StrAppend(&term, " ", option.value);
    help += HelpRow(term, option.help);
  }
  if (TakesFlags(command)) help += "\nFlags, which override those in FRIT_FLAGS:\n";
  for (const FritFlagInfo& flag : FlagsOf(command)) {
    help += HelpRow(absl::StrCat("--", flag.name, flag.value), flag.help);
  }
  return help;
}

}  // namespace frit::cli
