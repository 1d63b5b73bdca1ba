#pragma once

#include "absl/status/statusor.h"
#include "cluster/analysis/options.h"
#include "cluster/report.h"
#include "jit/session/call_spec.h"
#include "runtime/ops/op_registry.h"

namespace frit {

struct RewrittenModel {
  Graph graph;
  ClusterReport report;
};

// The part of the model that `spec` needs, with calls inlined and clusters replaced by launch
// nodes. Feeds, fetches and targets keep their names. A GraphDef with neither fetches nor targets
// keeps all the nodes that nothing else uses.
//
// A SavedModel's graph also keeps the nodes that restore, initialise and save it, unclustered, and
// gets a note of them and of the signature (see model_note.h). `registry` must have the launch op.
absl::StatusOr<RewrittenModel> RewriteModel(const Model& model, CallSpec spec,
                                            const OpRegistry& registry, ClusterOptions options);

}  // namespace frit
