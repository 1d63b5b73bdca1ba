#include <algorithm>
#include <cstdio>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "jit/cli/commands.h"
#include "jit/cli/completion.h"
#include "jit/cli/report.h"
#include "runtime/base/suggest.h"

namespace frit::cli {
namespace {

using Words = std::span<const std::string>;

constexpr int kFailed = 1;
constexpr int kWrongUsage = 2;

// What follows "--" is another program's.
bool Mentions(Words words, const char* word) {
  return std::ranges::find(words, word) < std::ranges::find(words, "--");
}

// Names and messages may hold any bytes.
std::string Dump(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
}

const Command& FindNamed(std::span<const Command> commands, const std::string& name) {
  NameSuggester suggester(name);
  for (const Command& command : commands) {
    if (name == command.name) return command;
    suggester.Consider(command.name);
  }
  throw UsageError(absl::StrCat("unknown command '", name, "'", suggester.Hint()));
}

// Consumes the one or two words that name it.
const Command& TakeCommand(Words& words) {
  const Command& command = FindNamed(Commands(), words[0]);
  words = words.subspan(1);
  if (command.subcommands.empty() || words.empty() || words[0].starts_with('-')) return command;
  const std::string name = absl::StrCat(command.name, " ", words[0]);
  words = words.subspan(1);
  return FindNamed(command.subcommands, name);
}

// Returns what goes to standard output.
std::string Dispatch(Words words, Report& report) {
  if (words.empty()) throw UsageError("expected a command\n\n" + ProgramHelp(Commands()));
  if (words[0] == "__complete") return Complete(Commands(), words.subspan(1));
  if (words[0] == "--version") return absl::StrCat("frit ", frit_version(), "\n");
  if (words[0] == "--help" || words[0] == "-h" || words[0] == "help") {
    words = words.subspan(1);
    return words.empty() ? ProgramHelp(Commands()) : CommandHelp(TakeCommand(words));
  }
  const Command& command = TakeCommand(words);
  if (Mentions(words, "--help") || Mentions(words, "-h")) return CommandHelp(command);
  if (command.run == nullptr) throw UsageError("expected a command\n\n" + CommandHelp(command));
  const CommandLine line(command, words);
  command.run(line, report);
  if (!line.Has("json")) return report.text;
  return report.json_text.empty() ? Dump(report.json) : report.json_text;
}

// A URL that is typed in the wrong place gets quoted as an argument, a key or a path.
std::string WithoutPasswords(Words words, std::string message) {
  for (const std::string& word : words) {
    const size_t scheme = word.find("://");
    const size_t at = word.rfind('@');
    if (scheme >= at || at == std::string::npos) continue;
    absl::StrReplaceAll({{word.substr(scheme, at + 1 - scheme), "://***@"}}, &message);
  }
  return message;
}

int Fail(Words words, FritCode code, const char* cause, int status) {
  const std::string message = WithoutPasswords(words, cause);
  if (Mentions(words, "--json")) {
    const Json error = {{"error", {{"code", frit_code_name(code)}, {"message", message}}}};
    std::fputs(Dump(error).c_str(), stdout);
  }
  std::fprintf(stderr, "frit: error: %s\n", message.c_str());
  return status;
}

int Main(Words words) {
  try {
    Report report;
    const std::string output = Dispatch(words, report);
    if (std::fputs(output.c_str(), stdout) >= 0 && std::fflush(stdout) == 0) {
      return report.found_problems ? kFailed : 0;
    }
    std::perror("frit: error: cannot write to standard output");
    return kFailed;
  } catch (const UsageError& error) {
    return Fail(words, FRIT_INVALID_ARGUMENT, error.what(), kWrongUsage);
  } catch (const Error& error) {
    return Fail(words, error.code(), error.what(), kFailed);
  } catch (const std::bad_alloc&) {
    return Fail(words, FRIT_RESOURCE_EXHAUSTED, "out of memory", kFailed);
  } catch (const std::exception& exception) {
    return Fail(words, FRIT_INTERNAL, exception.what(), kFailed);
  }
}

}  // namespace
}  // namespace frit::cli

int main(int argc, char** argv) {
  return frit::cli::Main(std::vector<std::string>(argv + 1, argv + argc));
}
