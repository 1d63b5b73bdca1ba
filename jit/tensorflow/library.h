#pragma once

#include "frit/launch.h"
#include "jit/tensorflow/tensorflow_api.h"

// libfrit.so, which holds the compiler, and so is loaded only if the flags may ask for it.
namespace frit::plugin {

// Each name lacks its "frit_".
// clang-format off
#define FRIT_LIBRARY_FUNCTIONS(X)                                                              \
  X(error_code) X(error_message) X(error_free)                                                 \
  X(tensor_dtype) X(tensor_rank) X(tensor_shape) X(tensor_data) X(tensor_byte_size)            \
  X(tensor_free)                                                                               \
  X(cancellation_create) X(cancellation_cancel) X(cancellation_free)                           \
  X(engine_create) X(engine_auto_jit) X(engine_names_nodes) X(engine_rewrite)                  \
  X(engine_uses_gpu) X(engine_copy)                                                            \
  X(graph_data) X(graph_size) X(graph_free)                                                    \
  X(launch_create) X(launch_free) X(launch_input_count) X(launch_output_count) X(launch_input) \
  X(launch_run) X(launch_fallback)
// clang-format on

struct Library {
// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a member.
#define FRIT_DECLARE(name) decltype(&frit_##name) name = nullptr;
  FRIT_LIBRARY_FUNCTIONS(FRIT_DECLARE)
#undef FRIT_DECLARE
};

inline constinit Library library;

// Fills in `library`, or throws a Failure.
void LoadLibrary();

// Unless the error is null, frees it and throws it as a Failure.
void Check(FritError* error);

// The process's engine with so many threads, unless FRIT_FLAGS says otherwise. Zero is for the CPUs
// that the process may use. Throws a Failure if the flags are wrong.
FritEngine* EngineWith(int threads);

// The same for one of TensorFlow's GPUs. `device` tells apart those whose streams cannot be named.
FritEngine* EngineOnGpu(void* stream, int device, bool uses_tf32);

FritLaunch* CreateLaunch(FritEngine* engine, const TF_Buffer& node_def);

}  // namespace frit::plugin
