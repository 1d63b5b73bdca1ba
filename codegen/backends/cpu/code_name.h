#pragma once

#include <cstddef>
#include <memory>

#include "absl/strings/string_view.h"

namespace frit {

// For as long as it lives, debuggers know a function of generated code by name.
class CodeName {
 public:
  CodeName(absl::string_view name, const void* code, size_t size);
  ~CodeName();

 private:
  struct Registration;
  std::unique_ptr<Registration> registration_;
};

// From now on, each name is also added to /tmp/perf-PID.map, where perf looks for it. Under
// `perf record`, this happens without asking.
void EnablePerfMap();

}  // namespace frit
