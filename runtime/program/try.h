#pragma once

// FRIT_RETURN_IF_ERROR for any kind of status, in code that ahead-of-time builds carry.
#define FRIT_TRY(expression)                                                       \
  do {                                                                             \
    if (auto frit_outcome = (expression); !frit_outcome.ok()) return frit_outcome; \
  } while (false)
