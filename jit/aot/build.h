#pragma once

#include <span>
#include <string>

#include "absl/status/statusor.h"
#include "jit/session/session.h"

// Ahead-of-time builds:
//
//   call -> flatten -> capture (run once, lower) -> plan -> archive, and sources
//
// The library holds kernels and data. The code that runs them is in runtime/, and reaches the user
// as a header, since only the user's compiler can build it for the user's machine.
namespace frit::aot {

struct BuildOptions {
  std::string directory;
  std::string name;        // Of the files. By default it comes from the model's path.
  std::string class_name;  // By default it comes from `name`.
};

// Writes the files for the session's --arch, or else for this machine, and describes them as JSON.
absl::StatusOr<std::string> BuildAheadOfTime(Session& session, const Call& call,
                                             std::span<const Tensor> inputs, BuildOptions options);

}  // namespace frit::aot
