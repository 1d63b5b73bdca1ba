#include "jit/cli/cache_commands.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <memory>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "frit/cache.h"
#include "jit/cli/report.h"

namespace frit::cli {
namespace {

std::string Choice(const CommandLine& line, const char* option,
                   const std::vector<std::string>& choices) {
  std::string value = line.Text(option);
  if (!line.Has(option) || std::ranges::count(choices, value) > 0) return value;
  throw UsageError(
      absl::StrCat("--", option, "=", value, ": expected one of ", absl::StrJoin(choices, ", ")));
}

double UnusedSeconds(const CommandLine& line) {
  if (!line.Has("older_than")) return 0;
  const std::map<char, double> units = {
      {'s', 1}, {'m', 60}, {'h', 3600}, {'d', 86400}, {'w', 604800}};
  const std::string text = line.Text("older_than");
  double count = 0;
  if (!text.empty() && units.contains(text.back()) &&
      absl::SimpleAtod(text.substr(0, text.size() - 1), &count) && count >= 0 &&
      std::isfinite(count)) {
    return std::max(count * units.at(text.back()), 1e-9);  // Zero would mean no condition.
  }
  throw UsageError(
      absl::StrCat("--older_than=", text, ": expected an age such as 90s, 15m, 12h, 30d or 2w"));
}

std::vector<std::string> FlagsFor(const CommandLine& line) {
  std::vector<std::string> flags = line.flags();
  if (!line.Has("max_bytes")) return flags;
  flags.push_back("--cache_max_bytes=" + line.Text("max_bytes"));
  CheckFlags(flags);
  return flags;
}

// A remote cache that only FRIT_FLAGS names does not take the directory's place unasked.
bool IsForRemote(const CommandLine& line) {
  return line.Has("remote") || std::ranges::any_of(line.flags(), [](const std::string& flag) {
           return flag.starts_with("--remote_cache=") && flag != "--remote_cache=";
         });
}

void RunCacheCommand(const CommandLine& line, Report& report) {
  const std::string command = line.command_name().substr(line.command_name().find(' ') + 1);
  const std::vector<std::string> flags = FlagsFor(line);
  const std::vector<const char*> flag_pointers = detail::CStrings(flags);
  const std::string kind = Choice(line, "kind", {"kernel", "plan"});
  const std::string sort =
      Choice(line, "sort", {"used", "created", "size", "time", "model", "key"});
  const std::string target = line.Text("target");
  const std::string model = line.Text("model");
  const std::string op = line.Text("op");
  const std::string compiler = line.Text("compiler");
  const FritCacheRequest request = {.struct_size = sizeof(request),
                                    .command = command.c_str(),
                                    .flags = flag_pointers.data(),
                                    .flag_count = flags.size(),
                                    .operand = line.operand().c_str(),
                                    .kind = kind.c_str(),
                                    .target = target.c_str(),
                                    .model = model.c_str(),
                                    .op = op.c_str(),
                                    .compiler = compiler.c_str(),
                                    .unused_seconds = UnusedSeconds(line),
                                    .other_compilers = line.Has("other_compilers"),
                                    .reverse = line.Has("reverse"),
                                    .sort = sort.c_str(),
                                    .limit = static_cast<size_t>(line.WholeNumber("limit", 0)),
                                    .trim = line.Has("max_bytes"),
                                    .remove_damaged = line.Has("remove"),
                                    .dry_run = line.Has("dry-run"),
                                    .json = line.Has("json"),
                                    .remote = IsForRemote(line)};
  FritCacheAnswer* answer = nullptr;
  detail::Check(frit_cache_run(&request, &answer));
  const std::unique_ptr<FritCacheAnswer, void (*)(FritCacheAnswer*)> owner(answer,
                                                                           frit_cache_answer_free);
  (line.Has("json") ? report.json_text : report.text) = frit_cache_answer_text(answer);
  report.found_problems = frit_cache_answer_problem_count(answer) > 0;
}

Command Subcommand(const char* name, const char* operand, const char* summary,
                   std::vector<Option> options) {
  options.push_back({"remote", nullptr, "Work on the remote cache that FRIT_FLAGS names"});
  return {.name = name,
          .usage = operand != nullptr ? operand : "[OPTIONS]",
          .summary = summary,
          .options = std::move(options),
          .takes_model = false,
          .run = RunCacheCommand,
          .operand = operand,
          .flags = {"cache_dir", "cache_max_bytes", "remote_cache", "trusted_keys"}};
}

std::vector<Option> WithFilters(std::vector<Option> options) {
  options.insert(options.end(),
                 {{"kind", "kernel|plan", "Only entries of this kind"},
                  {"target", "NAME", "Only those for this processor, such as znver4 or sm_90"},
                  {"model", "TEXT", "Only those from a model whose name holds this text"},
                  {"op", "OP", "Only those that list this op"},
                  {"older_than", "AGE", "Only those unused for this long, such as 12h or 30d"},
                  {"compiler", "VERSION", "Only those from a compiler whose version starts so"},
                  {"other_compilers", nullptr, "Only those that this build of Frit cannot use"}});
  return options;
}

}  // namespace

Command CacheCommand() {
  const Option dry_run = {"dry-run", nullptr, "List what would go, and remove nothing", 'n'};
  return {
      .name = "cache",
      .usage = "COMMAND [ARGUMENTS]",
      .summary = "Inspect and maintain the cache of compiled code",
      .subcommands = {
          Subcommand("cache ls", "[KEY]", "List the entries, or those whose key starts with KEY",
                     WithFilters({{"sort", "ORDER",
                                   "used (the default), created, size, time, model or key"},
                                  {"reverse", nullptr, "Reverse that order"},
                                  {"limit", "N", "Show only the first N"}})),
          Subcommand("cache show", "KEY", "Show an entry's signature, source nodes, IR and code",
                     {}),
          Subcommand("cache stats", nullptr,
                     "Show size, hits, misses, time saved and recompilations",
                     {{"limit", "N", "How many clusters to list (default: 10)"}}),
          Subcommand("cache why", "[KEY]", "Explain the latest misses, or the one that made KEY",
                     WithFilters({{"limit", "N", "How many misses to explain (default: 5)"}})),
          Subcommand("cache verify", "[KEY]",
                     "Check every entry, and exit with 1 if any is damaged",
                     {{"remove", nullptr, "Remove the damaged ones"}}),
          Subcommand(
              "cache prune", "[KEY]",
              "Remove the chosen entries, or else the oldest beyond the size bound",
              WithFilters({{"max_bytes", "N",
                            "Then remove the least recently used, until the rest fit in this size"},
                           dry_run})),
          Subcommand("cache clear", nullptr,
                     "Remove every entry, and the counts of hits and misses", {dry_run}),
          Subcommand("cache export", "FILE", "Write entries into one file, for another machine",
                     WithFilters({})),
          Subcommand("cache import", "FILE",
                     "Add an exported file's entries, whose code will be trusted", {}),
      }};
}

}  // namespace frit::cli
