#pragma once

#include <vector>

#include "jit/cli/command_line.h"

namespace frit::cli {

// The options of `frit compile` that are for --aot.
std::vector<Option> AheadOfTimeOptions();

// Whether the line asks for it. Throws UsageError if it has those options without --aot.
bool IsAheadOfTime(const CommandLine& line);
void CompileAheadOfTime(const CommandLine& line, Report& report);

}  // namespace frit::cli
