#pragma once

#include "jit/cli/command_line.h"

namespace frit::cli {

// `frit cache`, with its subcommands.
Command CacheCommand();

}  // namespace frit::cli
