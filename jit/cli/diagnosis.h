#pragma once

#include "jit/cli/command_line.h"

// The commands that find out why a model is slow, or differs.

namespace frit::cli {

void Bench(const CommandLine& line, Report& report);
void ExplainModel(const CommandLine& line, Report& report);
void CheckModel(const CommandLine& line, Report& report);

}  // namespace frit::cli
