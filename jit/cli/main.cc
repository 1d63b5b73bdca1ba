#include <algorithm>
#include <cstdio>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "jit/cli/commands.h"
#include "jit/cli/report.h"
#include "runtime/base/suggest.h"

namespace frit::cli {
namespace {

using Words = std::span<const std::string>;

constexpr int kFailed = 1;
constexpr int kWrongUsage = 2;

bool Mentions(Words words, const char* word) { return std::ranges::count(words, word) > 0; }

// Names and messages may hold any bytes.
std::string Dump(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
}

const Command& FindCommand(const std::string& name) {
  NameSuggester suggester(name);
  for (const Command& command : Commands()) {
    if (name == command.name) return command;
    suggester.Consider(command.name);
  }
  throw UsageError(absl::StrCat("unknown command '", name, "'", suggester.Hint()));
}

// Returns what goes to standard output.
std::string Dispatch(Words words) {
  if (words.empty()) throw UsageError("expected a command\n\n" + ProgramHelp(Commands()));
  if (words[0] == "--version") return absl::StrCat("frit ", frit_version(), "\n");
  if (words[0] == "--help" || words[0] == "-h" || words[0] == "help") {
    return words.size() > 1 ? CommandHelp(FindCommand(words[1])) : ProgramHelp(Commands());
  }
  const Command& command = FindCommand(words[0]);
  if (Mentions(words, "--help") || Mentions(words, "-h")) return CommandHelp(command);
  const CommandLine line(command, words.subspan(1));
  Report report;
  command.run(line, report);
  return line.Has("json") ? Dump(report.json) : report.text;
}

int Fail(Words words, FritCode code, const char* message, int status) {
  if (Mentions(words, "--json")) {
    const Json error = {{"error", {{"code", frit_code_name(code)}, {"message", message}}}};
    std::fputs(Dump(error).c_str(), stdout);
  }
  std::fprintf(stderr, "frit: error: %s\n", message);
  return status;
}

int Main(Words words) {
  try {
    const std::string output = Dispatch(words);
    if (std::fputs(output.c_str(), stdout) >= 0 && std::fflush(stdout) == 0) return 0;
    std::perror("frit: error: cannot write to standard output");
    return kFailed;
  } catch (const UsageError& error) {
    return Fail(words, FRIT_INVALID_ARGUMENT, error.what(), kWrongUsage);
  } catch (const Error& error) {
    return Fail(words, error.code(), error.what(), kFailed);
  } catch (const std::bad_alloc&) {
    return Fail(words, FRIT_RESOURCE_EXHAUSTED, "out of memory", kFailed);
  }
}

}  // namespace
}  // namespace frit::cli

int main(int argc, char** argv) {
  return frit::cli::Main(std::vector<std::string>(argv + 1, argv + argc));
}
