#pragma once

#include <string>

#include "jit/check/launch_checker.h"

namespace frit {

// docs/diagnosis.md lists the keys.
std::string CheckJson(const CheckResult& result);

}  // namespace frit
