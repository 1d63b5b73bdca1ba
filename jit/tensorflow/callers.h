#pragma once

#include <dlfcn.h>

#include <vector>

namespace frit::plugin {

// Why TensorFlow is optimising a graph, which only this thread's stack tells. Reading that takes
// milliseconds.
class Callers {
 public:
  Callers();

  bool AreExporting() const;
  // As opposed to a partial run. In doubt they are not.
  bool WantWholeRuns() const;
  bool AreEager() const;

 private:
  std::vector<Dl_info> callers_;  // Nearest first. Those that are not exported have no name.
};

}  // namespace frit::plugin
