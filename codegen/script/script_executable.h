#pragma once

#include <memory>
#include <vector>

#include "codegen/blueprint.h"
#include "codegen/executable.h"
#include "codegen/script/script.h"

namespace frit {

// Executable::Bind for a script, given the blueprint of each of its blocks.
//
// A run allocates nothing once its loops are warm, but for lists that outgrow their buffers. What
// a block prepares from weights is kept between runs, and what it prepares from other values that
// its loop does not change, until those do.
absl::StatusOr<std::unique_ptr<Executable>> BindScript(Script script, std::vector<Blueprint> blocks,
                                                       const Backend& backend,
                                                       const CompileOptions& options);

}  // namespace frit
