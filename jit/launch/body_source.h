#pragma once

#include "jit/engine/entries/piece_source.h"
#include "runtime/graph/graph.h"

namespace frit {

// Of a cluster's body, with the functions that it calls. Its text has neither the names of the
// body's nodes nor those of the functions, which TensorFlow numbers anew in each process.
PieceSource SourceOf(const Graph& body);

}  // namespace frit
