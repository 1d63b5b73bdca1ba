#pragma once

#include <atomic>

#include "jit/tensorflow/tensorflow_api.h"

namespace frit::plugin {

// Whether launches can run on TensorFlow's GPUs.
inline constinit std::atomic<bool> serves_gpu = false;

// The pass that TensorFlow runs last in each round of optimising a graph.
void OptimizeGraph(void* optimizer, const TF_Buffer* graph, const TF_GrapplerItem* item,
                   TF_Buffer* optimized, TF_Status* status);

}  // namespace frit::plugin
