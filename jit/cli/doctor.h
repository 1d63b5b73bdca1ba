#pragma once

#include "jit/cli/command_line.h"

namespace frit::cli {

Command DoctorCommand();

}  // namespace frit::cli
