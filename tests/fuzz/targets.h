#pragma once

#include <span>
#include <string>
#include <vector>

#include "absl/status/status.h"

namespace frit {

// Something that reads bytes from outside. Whatever they are, it must return, and not with
// Internal, which the targets give when two things disagree that should not.
struct FuzzTarget {
  const char* name;
  absl::Status (*run)(const std::string& bytes);
  std::vector<std::string> (*seeds)();
  // A change that knows the format, and so gets further than a changed byte. May be null.
  std::string (*mutate)(const std::string& bytes, unsigned seed) = nullptr;
};

std::span<const FuzzTarget> FuzzTargets();

// Runs it under limits that keep each input quick, and with no files allowed to a graph.
absl::Status RunFuzzTarget(const FuzzTarget& target, const std::string& bytes);

// The contents of tests/fuzz/findings/NAME: inputs that once failed.
std::vector<std::string> PastFindings(const FuzzTarget& target);

// The target "run", which takes a GraphDef through clustering and compiling to its results.
absl::Status RunGraphDef(const std::string& bytes);
std::vector<std::string> GraphDefSeeds();
std::string MutateGraphDef(const std::string& bytes, unsigned seed);

// The target "stablehlo", which reads and lowers a module, and verifies the IR.
absl::Status RunStablehlo(const std::string& bytes);
std::vector<std::string> StablehloSeeds();

}  // namespace frit
