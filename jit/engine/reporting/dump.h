#pragma once

#include <string>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "codegen/target/target.h"

namespace frit {

// Fails unless `root` is a directory, or can be made one.
absl::Status CreateDumpRoot(const std::string& root);

// A sink that writes into a new directory, "<root>/<number>_<subject>". The numbers follow the
// order of events in the process. An empty `root` gives an empty sink.
DumpSink OpenDump(const std::string& root, absl::string_view subject);

}  // namespace frit
