#pragma once

#include "jit/cli/command_line.h"

// The commands that prepare for quantising, and show what it costs.

namespace frit::cli {

void Calibrate(const CommandLine& line, Report& report);

bool AsksToQuantize(const CommandLine& line);
void CheckQuantization(const CommandLine& line, Report& report);

}  // namespace frit::cli
