#pragma once

#include "frit/inspect.h"
#include "jit/check/launch_checker.h"
#include "jit/profile/profile.h"

struct FritProfile {
  frit::Profile profile;
};

struct FritChecker {
  frit::LaunchChecker checker;
};
