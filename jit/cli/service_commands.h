#pragma once

#include "jit/cli/command_line.h"

namespace frit::cli {

Command KeygenCommand();
Command ServeCommand();

}  // namespace frit::cli
