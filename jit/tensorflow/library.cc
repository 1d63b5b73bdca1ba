#include "jit/tensorflow/library.h"

#include <dlfcn.h>

#include <array>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "jit/api/failure.h"
#include "jit/tensorflow/tensorflow_api.h"

namespace frit::plugin {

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
  static std::mutex mutex;
  static auto* const kEngines = new std::map<int, FritEngine*>;  // Kernels may outlive statics.
  const std::scoped_lock lock(mutex);
  FritEngine*& engine = (*kEngines)[threads];
  if (engine != nullptr) return engine;

  const std::string thread_flag = "--threads=" + std::to_string(threads);
  const std::array defaults = {"--auto_jit=off", "--min_cluster_size=2", thread_flag.c_str()};
  const FritEngineOptions options{.struct_size = sizeof(options),
                                  .default_flags = defaults.data(),
                                  .default_flag_count = defaults.size()};
  Check(library.engine_create(&options, &engine));
  return engine;
}

}  // namespace frit::plugin
