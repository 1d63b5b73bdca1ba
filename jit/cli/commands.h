#pragma once

#include <span>

#include "jit/cli/command_line.h"

namespace frit::cli {

std::span<const Command> Commands();

}  // namespace frit::cli
