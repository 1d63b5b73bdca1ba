#pragma once

#include <atomic>
#include <cstddef>
#include <cstdio>

#include "jit/tensorflow/tensorflow_api.h"

namespace frit::plugin {

// Registers an optimiser that TensorFlow never calls: no graph has such a device, and no other
// registration such a name.
inline void RegisterForNoDevice(TP_OptimizerRegistrationParams& params) {
  static std::atomic<int> count = 0;
  static thread_local char name[64];
  std::snprintf(name, sizeof(name), "FRIT_IS_OFF_%p_%d", static_cast<void*>(&count), count++);
  params.struct_size = sizeof(params);
  params.configs->struct_size =
      offsetof(TP_OptimizerConfigs, passes) + sizeof(params.configs->passes);
  params.optimizer->struct_size = sizeof(*params.optimizer);
  params.optimizer->optimize = [](void*, const TF_Buffer*, const TF_GrapplerItem*, TF_Buffer*,
                                  TF_Status*) {};
  params.device_type = name;
}

}  // namespace frit::plugin
