#pragma once

#include <string>

#include "jit/tensorflow/tensorflow_api.h"

namespace frit::plugin {

// Zero where the user has left a count to TensorFlow.
struct ThreadSettings {
  int intra_op = 0;
  int inter_op = 0;
};

// From the configuration of the session or eager context, or else from the environment.
ThreadSettings ReadThreadSettings(TF_OpKernelContext* context);

// The ConfigProto of a session that runs a graph as it is, on the CPU.
std::string FallbackConfig(const ThreadSettings& threads);

}  // namespace frit::plugin
