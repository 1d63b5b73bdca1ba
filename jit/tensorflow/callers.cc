#include "jit/tensorflow/callers.h"

#include <execinfo.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <span>

namespace frit::plugin {
namespace {

bool IsNamed(const Dl_info& caller, const char* part) {
  return caller.dli_sname != nullptr && std::strstr(caller.dli_sname, part) != nullptr;
}

}  // namespace

Callers::Callers() {
  std::array<void*, 48> frames{};
  const int depth = backtrace(frames.data(), frames.size());
  for (void* frame : std::span(frames).first(depth)) {
    if (Dl_info info{}; dladdr(frame, &info) != 0) callers_.push_back(info);
  }
}

// Converters call TensorFlow's optimisers straight from Python, and save what comes out. Their
// graphs are not placed, unless the user has named a device in full for every node, and then only
// the stack tells them from a session's.
bool Callers::AreExporting() const {
  bool called_optimizer = false;
  for (const Dl_info& caller : callers_) {
    const bool is_optimizer = IsNamed(caller, "MetaOptimizer");
    if (called_optimizer && !is_optimizer)
      return std::strstr(caller.dli_fname, "pywrap") != nullptr;
    called_optimizer = is_optimizer;
  }
  return false;
}

bool Callers::WantWholeRuns() const {
  return std::ranges::any_of(callers_, [](const Dl_info& caller) {
    return IsNamed(caller, "DirectSession3Run") || IsNamed(caller, "TF_SessionRun") ||
           IsNamed(caller, "MakeCallable");
  });
}

bool Callers::AreEager() const {
  return std::ranges::any_of(callers_,
                             [](const Dl_info& caller) { return IsNamed(caller, "TFE_Execute"); });
}

}  // namespace frit::plugin
