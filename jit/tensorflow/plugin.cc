// What TensorFlow calls when it loads the plugin. It aborts the process if this reports an error or
// takes a device type that another plugin has, so whatever goes wrong only leaves Frit off.

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>
#include <utility>

#include "jit/api/failure.h"
#include "jit/tensorflow/launch_op.h"
#include "jit/tensorflow/library.h"
#include "jit/tensorflow/neighbours.h"
#include "jit/tensorflow/optimizer.h"
#include "jit/tensorflow/registration.h"
#include "jit/tensorflow/tensorflow_api.h"
#include "runtime/base/warning.h"

namespace frit::plugin {
namespace {

std::atomic<bool> is_active = false;

std::string_view Environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

void WarnOfSurroundings() {
  const std::pair version = TensorFlowVersion();
  if (version < kOldestTested || version > kNewestTested) {
    Warn(std::string("Frit is on, but was not tested with TensorFlow ") + tf.Version());
  }
  if (Environment("TF_XLA_FLAGS").find("--tf_xla_cpu_global_jit") != std::string_view::npos) {
    Warn("TF_XLA_FLAGS asks for XLA on the CPU too. Frit clusters first, and XLA gets the rest");
  }
}

// Returns whether the flags ask for Frit and no other copy of it serves them.
bool Activate(const TP_OptimizerRegistrationParams& params) {
  if (Environment("FRIT_FLAGS").empty()) return false;
  FindTensorFlow();
  LoadLibrary();
  if (library.engine_auto_jit(EngineWith(0)) == 0) return false;

  const Neighbours neighbours = FindNeighbours();
  if (neighbours.has_active_copy) return false;
  if (!neighbours.rival.empty()) {
    throw Failure(FRIT_ALREADY_EXISTS, "'" + neighbours.rival +
                                           "' is a graph plugin too, and TensorFlow aborts if two "
                                           "of them serve the CPU");
  }
  if (params.major_version != 0) {
    throw Failure(FRIT_UNIMPLEMENTED, "this TensorFlow has version " +
                                          std::to_string(params.major_version) +
                                          " of the graph plugin interface, and Frit knows 0");
  }
  RegisterLaunchOp();
  WarnOfSurroundings();
  return true;
}

// Both libraries may come first, and TensorFlow may reach one file by several paths.
bool IsActive(const TP_OptimizerRegistrationParams& params) {
  static std::atomic<bool> was_called = false;
  if (was_called.exchange(true)) return is_active;
  if (const auto failure = Attempt([&] { is_active = Activate(params); })) {
    std::fprintf(stderr, "frit: error: %s. TensorFlow runs without Frit\n", failure->what());
  }
  return is_active;
}

void Serve(const char* device_type, TP_OptimizerRegistrationParams& params) {
  params.device_type = device_type;
  params.optimizer->optimize = OptimizeGraph;
  if (library.engine_names_nodes(EngineWith(0)) != 0)
    params.configs->passes[TP_OptimizerConfigs::kRemapper] = TP_OptimizerConfigs::kOff;
}

}  // namespace
}  // namespace frit::plugin

using namespace frit::plugin;

extern "C" FRIT_API int frit_tensorflow_is_active() { return is_active ? 1 : 0; }

extern "C" FRIT_API void TF_InitGraph(TP_OptimizerRegistrationParams* params,
                                      TF_Status* /*status*/) {
  RegisterForNoDevice(*params);
  static std::atomic<bool> serves_cpu = false;
  if (IsActive(*params) && !serves_cpu.exchange(true)) Serve("CPU", *params);
}

// The second library's TF_InitGraph calls this, with a registration for no device.
extern "C" FRIT_API void frit_tensorflow_serve_gpu(TP_OptimizerRegistrationParams* params) {
  if (!IsActive(*params) || serves_gpu || library.engine_uses_gpu(EngineWith(0)) == 0) return;
  const auto failure = frit::Attempt([] {
    FindTensorFlowsGpu();
    RegisterGpuKernel();
  });
  if (failure)
    return frit::Warn(std::string("TensorFlow's GPUs run without Frit: ") + failure->what());
  serves_gpu = true;
  Serve("GPU", *params);
}
