// A graph plugin serves one type of device, and a library holds one plugin. This second library has
// the first, which lies beside it, serve GPUs too.

#include <dlfcn.h>

#include <string>

#include "frit/frit.h"
#include "jit/tensorflow/registration.h"

// So that the first takes it for no rival.
extern "C" FRIT_API int frit_tensorflow_is_active() { return 0; }

extern "C" FRIT_API void TF_InitGraph(TP_OptimizerRegistrationParams* params,
                                      TF_Status* /*status*/) {
  frit::plugin::RegisterForNoDevice(*params);
  static const char kAnchor = 0;
  Dl_info own{};
  if (dladdr(&kAnchor, &own) == 0) return;
  std::string path = own.dli_fname;
  path.replace(path.rfind('/') + 1, std::string::npos, FRIT_FIRST_LIBRARY);
  void* const first = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* const serve = first != nullptr ? dlsym(first, "frit_tensorflow_serve_gpu") : nullptr;
  if (serve != nullptr) reinterpret_cast<void (*)(TP_OptimizerRegistrationParams*)>(serve)(params);
}
