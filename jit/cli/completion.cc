#include "jit/cli/completion.h"

#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"

namespace frit::cli {
namespace {

using Words = std::span<const std::string>;
using Candidates = std::vector<std::string>;

// Bash splits "--name=value" into three words, and completes only the value.
constexpr const char* kBash = R"script(_frit() {
  local words line=${COMP_LINE:0:COMP_POINT}
  read -ra words <<<"$line"
  [[ $line == *[[:space:]] ]] && words+=("")
  mapfile -t COMPREPLY < <("$1" __complete "${words[@]:1}" 2>/dev/null)
  [[ ${words[-1]} == *=* && $COMP_WORDBREAKS == *=* ]] && COMPREPLY=("${COMPREPLY[@]#*=}")
  return 0
}
complete -o default -F _frit frit
)script";

constexpr const char* kZsh = R"script(_frit() {
  local -a found
  found=(${(f)"$($words[1] __complete "${(@)words[2,CURRENT]}" 2>/dev/null)"})
  if (( $#found )); then compadd -a found; else compset -P '--*='; _files; fi
}
compdef _frit frit
)script";

constexpr const char* kFish = R"script(function __frit_complete
  set -l current (commandline -ct)
  set -l found (frit __complete (commandline -opc)[2..] "$current" 2>/dev/null)
  if set -q found[1]; printf '%s\n' $found; else; __fish_complete_path "$current"; end
end
complete -c frit -f -a '(__frit_complete)'
)script";

// "ls" of "cache ls".
std::string LastWord(const Command& command) {
  const std::string name = command.name;
  return name.substr(name.rfind(' ') + 1);
}

// The lower-case words of a description such as "cpu|gpu[:N]".
Candidates Choices(absl::string_view value, const std::string& prefix = "") {
  Candidates choices;
  if (!absl::StrContains(value, '|')) return choices;
  for (const absl::string_view choice : absl::StrSplit(value, absl::ByAnyChar("=|[]"))) {
    if (!choice.empty() && absl::ascii_islower(choice[0]))
      choices.push_back(absl::StrCat(prefix, choice));
  }
  return choices;
}

Candidates ArgumentsOf(const Command& command, Words words) {
  const std::string& last = words.back();
  Candidates names;
  for (const Option& option : AllOptionsOf(command)) {
    const std::string name = absl::StrCat("--", option.name);
    names.push_back(name);
    if (option.value == nullptr) continue;
    if (absl::StartsWith(last, name + "=")) return Choices(option.value, name + "=");
    if (words.size() > 1 && words[words.size() - 2] == name && option.value[0] != '[') {
      return Choices(option.value);
    }
  }
  if (absl::StartsWith(last, "-")) return names;
  return Choices(command.operand != nullptr ? command.operand : "");
}

Candidates CandidatesFor(std::span<const Command> commands, Words words) {
  Candidates names;
  for (const Command& command : commands) {
    names.push_back(LastWord(command));
    if (words.size() == 1 || words[0] != names.back()) continue;
    return command.subcommands.empty() ? ArgumentsOf(command, words.subspan(1))
                                       : CandidatesFor(command.subcommands, words.subspan(1));
  }
  return words.size() == 1 ? names : Candidates();
}

}  // namespace

std::string CompletionScript(const std::string& shell) {
  if (shell == "bash") return kBash;
  if (shell == "zsh") return kZsh;
  if (shell == "fish") return kFish;
  throw UsageError(absl::StrCat("unknown shell '", shell, "': expected bash, zsh or fish"));
}

std::string Complete(std::span<const Command> commands, Words words) {
  if (words.empty()) return "";
  Candidates candidates =
      CandidatesFor(commands, words.size() > 1 && words[0] == "help" ? words.subspan(1) : words);
  if (words.size() == 1) candidates.insert(candidates.end(), {"help", "--help", "--version"});
  std::string text;
  for (const std::string& candidate : candidates) {
    if (absl::StartsWith(candidate, words.back())) absl::StrAppend(&text, candidate, "\n");
  }
  return text;
}

}  // namespace frit::cli
