#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "jit/tensorflow/tensorflow_api.h"

namespace frit::plugin {

// What TensorFlow knows of a graph beyond the GraphDef that it gives a plugin. Finding that out is
// slow, and waits until it is asked for. See FritRewriteOptions.
class GraphSource {
 public:
  explicit GraphSource(const TF_GrapplerItem* item) : item_(item) {}

  const void* FindFunction(const char* name, size_t* size);
  int32_t ShapeOf(const char* node, std::span<int64_t> extents);

 private:
  const TF_GrapplerItem* item_;
  const Owned<TF_Status> status_{tf.NewStatus()};
  std::optional<bool> has_functions_;
  Owned<TF_Buffer> function_;
  Owned<TF_GraphProperties> properties_;
  bool has_shapes_ = false;
};

}  // namespace frit::plugin
