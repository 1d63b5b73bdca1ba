#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "runtime/base/limits.h"
#include "runtime/graph/graph.h"
#include "runtime/tensor/tensor.h"

namespace frit {

struct SignatureTensor {
  std::string tensor;             // In the graph: "name:index".
  DType dtype = DType::kInvalid;  // If the file does not say, or names a type that Frit lacks.
  PartialShape shape;
  Tensor default_value;  // Valid for an input that may be left out.
};

// A sparse tensor `k` appears as `k/indices`, `k/values` and `k/dense_shape`, and another
// composite one as `k/0`, `k/1` and so on.
struct ModelSignature {
  std::map<std::string, SignatureTensor> inputs;
  std::map<std::string, SignatureTensor> outputs;
};

// One run of the graph that fetches nothing.
struct SetupStep {
  std::string description;  // For errors: "restoring the variables of 'dir'".
  NamedTensors feeds;
  std::string target;
};

// Feeding a checkpoint's prefix to `filename_tensor`, then fetching `save_tensor`, saves the
// variables under the keys that `restore_op` reads.
struct Saver {
  std::string filename_tensor;
  std::string save_tensor;
  std::string restore_op;
};

struct Model {
  Graph graph;  // Unresolved.
  // The next four are empty for a plain GraphDef.
  std::map<std::string, ModelSignature> signatures;
  std::optional<Saver> saver;
  NamedTensors assets;  // The path of each asset's file, by the tensor that it feeds.
  // To be run once, in order, before anything else: restoring variables, then the init op.
  std::vector<SetupStep> setup;

  // These two are empty unless it came from a file.
  std::string file;              // The one that holds the graph.
  std::vector<FileGrant> files;  // Those that the graph may use.
  // The one that was loaded, if `file` is that of the model which it was rewritten from.
  std::string rewritten_file;

  // The graph's files, the assets and the checkpoint's prefix.
  std::vector<std::string> Sources() const;

  // The error lists the signatures that there are.
  absl::StatusOr<const ModelSignature*> FindSignature(const std::string& key) const;
};

// `path` leads, as for FindModelFile, to a SavedModel, a MetaGraph or a GraphDef, binary or text.
// With no `tags`, a SavedModel gives its only graph, or else the one tagged `serve`.
absl::StatusOr<Model> LoadModel(const std::string& path, const std::vector<std::string>& tags = {});

}  // namespace frit
