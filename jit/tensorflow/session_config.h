#pragma once

#include <optional>
#include <string>

#include "jit/tensorflow/tensorflow_api.h"

namespace frit::plugin {

// Zero where the user has left a count to TensorFlow.
struct ThreadSettings {
  int intra_op = 0;
  int inter_op = 0;
  // For a launch on a GPU, the fields of the ConfigProto that say which there are.
  std::optional<std::string> gpus;
};

// From the configuration of the session or eager context, or else from the environment.
ThreadSettings ReadThreadSettings(TF_OpKernelContext* context, bool is_on_gpu = false);

// The ConfigProto of a session that runs a graph as it is, on the CPU or on the launch's GPU.
std::string FallbackConfig(const ThreadSettings& threads);

}  // namespace frit::plugin
