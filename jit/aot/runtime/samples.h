#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace frit::aot {

// One uncompiled run of the model, for its test and its benchmark. Offsets are into the data that
// this describes, which is a member of the library that only those two programs link.
struct SampleRun {
  struct Value {
    std::string name;  // Its identifier.
    int64_t offset = 0;
    int64_t bytes = 0;
  };

  std::vector<Value> arguments;
  std::vector<Value> results;
  std::vector<Value> variables;  // Those that the run updates, after it.
};

}  // namespace frit::aot
