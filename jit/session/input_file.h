#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "jit/session/session.h"

namespace frit {

// The arrays of an .npz or .npy file, made fit to feed to the call `spec`.
//
// An array that has no name of its own feeds the input named like its file, or else the only one.
// NumPy's types are wider than most models', so reals are rounded to the input's width, integers
// are converted if they fit, and int64 may stand for reals. Other types are left for the call to
// refuse.
absl::StatusOr<NamedTensors> ReadInputFile(const Session& session, CallSpec spec,
                                           const std::string& path);

}  // namespace frit
