#pragma once

#include <memory>
#include <span>
#include <vector>

#include "codegen/blueprint.h"
#include "codegen/executable.h"
#include "codegen/script/script.h"

namespace frit {

// Makes the sources of a prepare step of the block that `command` runs name registers instead of
// the block's parameters. Returns whether all are weights, which last from run to run.
bool LocateSources(const Script& script, const Command& command,
                   std::span<Preparation::Source> sources);

// Executable::Bind for a script, given the blueprint of each of its blocks.
//
// A run allocates nothing once its loops are warm, but for lists that outgrow their buffers. What
// a block prepares from weights is kept between runs, and what it prepares from other values that
// its loop does not change, until those do.
absl::StatusOr<std::unique_ptr<Executable>> BindScript(Script script, std::vector<Blueprint> blocks,
                                                       const Backend& backend,
                                                       const CompileOptions& options);

}  // namespace frit
