#include "jit/tensorflow/library.h"

#include <dlfcn.h>

#include <array>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <tuple>

#include "jit/api/failure.h"
#include "jit/tensorflow/tensorflow_api.h"

namespace frit::plugin {
namespace {

FritEngine* EngineFor(const std::string& default_flag, void* stream, int device) {
  static std::mutex mutex;
  // Kernels may outlive statics.
  static auto* const kEngines = new std::map<std::tuple<std::string, void*, int>, FritEngine*>;
  const std::scoped_lock lock(mutex);
  FritEngine*& engine = (*kEngines)[{default_flag, stream, device}];
  if (engine != nullptr) return engine;

  const std::array defaults = {"--auto_jit=off", "--min_cluster_size=2", default_flag.c_str()};
  const FritEngineOptions options{.struct_size = sizeof(options),
                                  .default_flags = defaults.data(),
                                  .default_flag_count = defaults.size(),
                                  .gpu_stream = stream};
  Check(library.engine_create(&options, &engine));
  return engine;
}

}  // namespace

void LoadLibrary() {
  // Where TensorFlow's symbols are global, its protobuf would otherwise stand in for ours.
  const int binding = IsTensorFlowGlobal() ? RTLD_DEEPBIND : 0;
  // By its soname, so that the Python package shares this copy and its counters.
  void* handle = dlopen(FRIT_SONAME, RTLD_NOW | RTLD_LOCAL | binding);
  if (handle == nullptr) throw Failure(FRIT_NOT_FOUND, dlerror());
#define FRIT_REQUIRE(name)                                                               \
  library.name = reinterpret_cast<decltype(library.name)>(dlsym(handle, "frit_" #name)); \
  if (library.name == nullptr) {                                                         \
    throw Failure(FRIT_NOT_FOUND, FRIT_SONAME " is too old: it has no frit_" #name);     \
  }
  FRIT_LIBRARY_FUNCTIONS(FRIT_REQUIRE)
#undef FRIT_REQUIRE
}

void Check(FritError* error) {
  if (error == nullptr) return;
  const std::unique_ptr<FritError, void (*)(FritError*)> owned(error, library.error_free);
  throw Failure(library.error_code(error), library.error_message(error));
}

FritEngine* EngineWith(int threads) {
  return EngineFor("--threads=" + std::to_string(threads), nullptr, -1);
}

FritEngine* EngineOnGpu(void* stream, int device, bool uses_tf32) {
  return EngineFor(uses_tf32 ? "--tf32=on" : "--tf32=off", stream, device);
}

FritLaunch* CreateLaunch(FritEngine* engine, const TF_Buffer& node_def) {
  FritLaunch* launch = nullptr;
  Check(library.launch_create(engine, node_def.data, node_def.length, &launch));
  return launch;
}

}  // namespace frit::plugin
