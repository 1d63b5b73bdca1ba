#pragma once

#include "absl/status/status.h"
#include "runtime/formats/model.h"

namespace frit {

// A GraphDef has no place for a SavedModel's signatures, or for how it is restored, initialised
// and saved. These functions keep them in the attributes of one more node, a NoOp, which other
// executors ignore. The checkpoint and the assets stay where they are.

// Does nothing for a model that is only a graph.
void AddModelNote(Model& model);
// Fills in the model from the node. Does nothing if there is none.
absl::Status ReadModelNote(Model& model);

}  // namespace frit
