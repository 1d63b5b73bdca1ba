#pragma once

#include <map>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

namespace frit::cli {

// A mistake on the command line or in FRIT_FLAGS.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct Option {
  const char* name;   // "inputs".
  const char* value;  // "F.npz", or null for a switch.
  const char* help;
  char letter = 0;  // For the short form, if there is one.
};

class CommandLine;
class Report;

struct Command {
  const char* name;
  const char* usage;  // What follows the name.
  const char* summary;
  std::vector<Option> options;
  bool takes_model;  // And with it, the library's flags.
  void (*run)(const CommandLine& line, Report& report);
  // The rest is for commands that take no model.
  const char* operand = nullptr;     // "FILE", or "[KEY]" if it may be left out.
  std::vector<std::string> flags;    // The library's that bear on it.
  std::vector<Command> subcommands;  // Instead of `run`. Their names start with its own.
  bool runs_program = false;         // It takes one after "--", and all of the library's flags.
};

// The words after a command's name. Values follow their options after a space or an equals sign.
class CommandLine {
 public:
  // Throws UsageError, as the accessors do.
  CommandLine(const Command& command, std::span<const std::string> words);

  const std::string& command_name() const { return command_name_; }
  const std::string& model() const { return operand_; }
  const std::string& operand() const { return operand_; }
  const std::vector<std::string>& program() const { return program_; }
  // Those that are the library's, each as "--name=value".
  const std::vector<std::string>& flags() const { return flags_; }

  bool Has(const std::string& option) const { return values_.contains(option); }
  std::vector<std::string> All(const std::string& option) const;
  // Of a repeated option, these take the last.
  std::string Text(const std::string& option) const;  // Empty if it is absent.
  int64_t WholeNumber(const std::string& option, int64_t otherwise, int64_t least = 1) const;
  double PositiveNumber(const std::string& option, double otherwise) const;

 private:
  void TakeOption(const Command& command, std::span<const std::string>& words);

  std::string command_name_;
  std::string operand_;
  std::vector<std::string> program_;
  std::vector<std::string> flags_;
  std::map<std::string, std::vector<std::string>> values_;
};

// Throws UsageError unless the library takes them.
void CheckFlags(const std::vector<std::string>& flags);
// Its own, and the library's flags that it takes.
std::vector<Option> AllOptionsOf(const Command& command);

std::string ProgramHelp(std::span<const Command> commands);
std::string CommandHelp(const Command& command);

}  // namespace frit::cli
