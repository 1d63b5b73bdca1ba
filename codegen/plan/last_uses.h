#pragma once

#include "runtime/program/script.h"

namespace frit {

// Sets the commands' `is_last` and `expired`, so that a value is changed in place, or its memory
// used again, as soon as nothing else needs it.
void FindLastUses(Script& script);

}  // namespace frit
