#pragma once

#include <string>
#include <vector>

#include "jit/aot/capture.h"

// The C++ that comes with a library.
namespace frit::aot {

// What the generated code calls things.
struct Interface {
  struct Member {
    std::string identifier;
    const Capture::Port* port;
    size_t index;  // Among the capture's ports of that role.
  };

  // `capture` must outlive it.
  explicit Interface(const Capture& capture);

  std::vector<Member> arguments;
  std::vector<Member> results;
  std::vector<Member> variables;  // Without the hidden ones.

  std::string stem;        // Of the files.
  std::string class_name;  // With its namespaces.
  std::string prefix;      // Of the library's symbols.
  std::string processor;
  int64_t workspace_bytes = 0;
};

struct SourceFile {
  std::string name;
  std::string text;
};

// The class's header comes first.
std::vector<SourceFile> GenerateSources(const Interface& interface);

// The data of the generated test and benchmark: a SampleRun.
std::string SampleData(const Interface& interface);

}  // namespace frit::aot
