#pragma once

#include <string>

#include "absl/status/status.h"
#include "jit/check/launch_checker.h"
#include "jit/session/session.h"

namespace frit {

// If the checker has found a difference, compiles parts of that cluster on their own, to name the
// first node that differs and to find a small graph around it that still does. Unless `prefix` is
// empty, writes that graph and its inputs to PREFIX.pb and PREFIX.npz.
//
// A difference that the cluster does not show on its own keeps its node, and gets no graph.
absl::Status NarrowDifference(LaunchChecker& checker, SessionOptions options,
                              const std::string& prefix);

}  // namespace frit
