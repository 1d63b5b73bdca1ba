#pragma once

#include "jit/cli/command_line.h"

namespace frit::cli {

Command CompareCommand();

}  // namespace frit::cli
