#pragma once

#include <span>
#include <string>

#include "jit/cli/command_line.h"

namespace frit::cli {

// What a shell must load to complete the program's words. Throws UsageError for an unknown shell.
std::string CompletionScript(const std::string& shell);

// What those scripts ask for: the candidates, one to a line, for the last of the words after
// `frit`. None means that a file's name may go there.
std::string Complete(std::span<const Command> commands, std::span<const std::string> words);

}  // namespace frit::cli
