#pragma once

#include <map>
#include <string>

namespace frit::aot {

// The headers of runtime/program and jit/aot/runtime, by path.
const std::map<std::string, const char*>& RuntimeHeaders();

// An identifier that changes with them. Their code goes into an inline namespace of this name, so
// that one program can hold models from several versions of Frit.
std::string RuntimeEdition();

// What a model needs, and what its test and benchmark need besides, each as one file.
struct RuntimeText {
  std::string runtime;
  std::string harness;
};
RuntimeText JoinRuntime();

}  // namespace frit::aot
