#include "jit/aot/sources.h"

#include <span>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/substitute.h"
#include "jit/aot/data_writer.h"
#include "jit/aot/identifiers.h"
#include "jit/aot/runtime/samples.h"
#include "jit/aot/runtime_text.h"

namespace frit::aot {
namespace {

using Member = Interface::Member;
using Members = std::vector<Member>;

constexpr const char* kNotice =
    "// Written by `frit compile --aot`, which will overwrite any edit.\n";

constexpr const char* kHeader = R"(//
// Compiled for the processor @PROCESSOR@. Link with lib@STEM@.a.
#pragma once

#include "@STEM@_runtime.hpp"

extern "C" const std::byte @PREFIX@_data[];
extern "C" const frit::cpu::KernelFunction @PREFIX@_kernels[];

@OPEN@// Tensors are dense and row-major. An object has its own variables, and is not thread-safe.
class @NAME@ : public frit::aot::Compiled<@NAME@> {
 public:
  struct Arguments {
@ARGUMENTS@  };
  struct Results {
@RESULTS@  };

  // Each has a `shape`, and a `size` in elements.
  struct ArgumentShapes {
@ARGUMENT_SHAPES@  };
  struct ResultShapes {
@RESULT_SHAPES@  };
  // So have these, which are for Get, Set and Bind.
  struct Variables {
@VARIABLES@  };

  static constexpr std::size_t kWorkspaceBytes = @WORKSPACE@;

  explicit @NAME@(const frit::aot::Options& options = {})
      : Compiled(@PREFIX@_data, @PREFIX@_kernels, options) {}

  // Results must not overlap each other or the arguments. After an error they are unspecified.
  frit::aot::Status Run([[maybe_unused]] const Arguments& arguments,
                        [[maybe_unused]] const Results& results) {
    return Invoke(
        {
@PASSED_ARGUMENTS@        },
        {
@PASSED_RESULTS@        });
  }
};
@CLOSE@)";

constexpr const char* kProgram = R"(//
// @PURPOSE@
#include "@STEM@.hpp"
#include "@STEM@_harness.hpp"

extern "C" const std::byte @PREFIX@_samples[];

int main(int argc, char** argv) {
  using Model = ::@CLASS@;
  frit::aot::Harness harness(@PREFIX@_samples, argc, argv);
  Model model(harness.options());
  const Model::Arguments arguments = {
@ARGUMENTS@  };
  const Model::Results results = {
@RESULTS@  };
@BODY@}
)";

Members NameMembers(std::span<const Capture::Port> ports, const char* role) {
  Members members;
  std::vector<std::string> names;
  for (size_t i = 0; i < ports.size(); ++i) {
    if (ports[i].is_hidden) continue;
    members.push_back({"", &ports[i], i});
    names.push_back(ports[i].name);
  }
  std::vector<std::string> identifiers = MemberNames(names, role);
  for (size_t i = 0; i < members.size(); ++i) members[i].identifier = std::move(identifiers[i]);
  return members;
}

std::string ElementType(const Member& member) {
  switch (const DType dtype = StorageType(member.port->value.dtype())) {
    case DType::kBool: return "bool";
    case DType::kFloat16: return "frit::aot::Float16Bits";
    case DType::kBFloat16: return "frit::aot::BFloat16Bits";
    case DType::kFloat32: return "float";
    case DType::kFloat64: return "double";
    case DType::kComplex64: return "std::complex<float>";
    case DType::kComplex128: return "std::complex<double>";
    default: return absl::StrCat("std::", DTypeName(dtype), "_t");
  }
}

// The graph's name is escaped and quoted, so that it can neither end the comment nor continue it.
std::string Comment(const Member& member, const char* note = "") {
  return absl::StrCat("  // \"", absl::CEscape(member.port->name), "\", ",
                      member.port->value.TypeToString(), note);
}

std::string ExtentsOf(const Member& member) {
  const Tensor& value = member.port->value;
  return absl::StrCat("{{", absl::StrJoin(value.shape(), ", "), "}, ", value.size(), "}");
}

std::string Lines(const Members& members, int indentation,
                  absl::FunctionRef<std::string(const Member&)> line) {
  std::string text;
  for (const Member& member : members) {
    absl::StrAppend(&text, std::string(indentation, ' '), line(member), "\n");
  }
  return text;
}

std::string ShapeLines(const Members& members) {
  return Lines(members, 4, [](const Member& member) {
    return absl::Substitute("static constexpr frit::aot::Extents<$0> $1 = $2;",
                            member.port->value.rank(), member.identifier, ExtentsOf(member));
  });
}

std::string Header(const Interface& interface) {
  const size_t scope_end = interface.class_name.rfind("::");
  const bool has_scope = scope_end != std::string::npos;
  const std::string scope = interface.class_name.substr(0, scope_end);
  const auto argument = [](const Member& member) {
    return absl::Substitute(
        "std::span<const $0> $1;$2", ElementType(member), member.identifier,
        Comment(member,
                member.port->parameter < 0 ? ", with the value that it was compiled for" : ""));
  };
  const auto result = [](const Member& member) {
    return absl::Substitute("std::span<$0> $1;$2", ElementType(member), member.identifier,
                            Comment(member));
  };
  const auto variable = [](const Member& member) {
    return absl::Substitute(
        "static constexpr Variable<$0, $1> $2 = {$3, $4};$5", ElementType(member),
        member.port->value.rank(), member.identifier, ExtentsOf(member), member.index,
        Comment(member, member.port->successor >= 0 ? ", which Run updates" : ""));
  };
  const auto passed = [](const Members& members, const char* start) {
    return Lines(members, 12, [&](const Member& member) {
      return absl::StrCat(start, member.identifier, "),");
    });
  };
  return absl::StrReplaceAll(
      kHeader,
      {{"@PROCESSOR@", interface.processor},
       {"@STEM@", interface.stem},
       {"@PREFIX@", interface.prefix},
       {"@OPEN@", has_scope ? absl::StrCat("namespace ", scope, " {\n\n") : ""},
       {"@CLOSE@", has_scope ? absl::StrCat("\n}  // namespace ", scope, "\n") : ""},
       {"@NAME@", interface.class_name.substr(has_scope ? scope_end + 2 : 0)},
       {"@ARGUMENTS@", Lines(interface.arguments, 4, argument)},
       {"@RESULTS@", Lines(interface.results, 4, result)},
       {"@ARGUMENT_SHAPES@", ShapeLines(interface.arguments)},
       {"@RESULT_SHAPES@", ShapeLines(interface.results)},
       {"@VARIABLES@", Lines(interface.variables, 4, variable)},
       {"@WORKSPACE@", absl::StrCat(interface.workspace_bytes)},
       {"@PASSED_ARGUMENTS@", passed(interface.arguments, "std::as_bytes(arguments.")},
       {"@PASSED_RESULTS@", passed(interface.results, "std::as_writable_bytes(results.")}});
}

std::string ProgramText(const Interface& interface, const char* purpose, const std::string& body) {
  const auto fields = [](const Members& members, const char* getter) {
    return Lines(members, 6, [&](const Member& member) {
      return absl::Substitute(".$0 = harness.$1<$2>($3),", member.identifier, getter,
                              ElementType(member), member.index);
    });
  };
  return absl::StrReplaceAll(kProgram, {{"@PURPOSE@", purpose},
                                        {"@STEM@", interface.stem},
                                        {"@PREFIX@", interface.prefix},
                                        {"@CLASS@", interface.class_name},
                                        {"@ARGUMENTS@", fields(interface.arguments, "Argument")},
                                        {"@RESULTS@", fields(interface.results, "Result")},
                                        {"@BODY@", body}});
}

Members UpdatedVariables(const Interface& interface) {
  Members updated = interface.variables;
  std::erase_if(updated, [](const Member& member) { return member.port->successor < 0; });
  return updated;
}

std::string TestBody(const Interface& interface) {
  size_t position = 0;
  return absl::StrCat("  harness.Require(model.Run(arguments, results));\n",
                      Lines(interface.results, 2,
                            [](const Member& member) {
                              return absl::Substitute("harness.CompareResult<$0>($1);",
                                                      ElementType(member), member.index);
                            }),
                      Lines(UpdatedVariables(interface), 2,
                            [&](const Member& member) {
                              return absl::Substitute(
                                  "harness.CompareVariable($0, model.Get(Model::Variables::$1));",
                                  position++, member.identifier);
                            }),
                      "  return harness.Verdict();\n");
}

// Each model has a copy, and the guard lets one file include several. The warnings that a user
// has chosen are for the user's own code.
std::string Shared(const char* part, const std::string& text) {
  const std::string guard =
      absl::AsciiStrToUpper(absl::StrCat("frit_", RuntimeEdition(), "_", part));
  return absl::StrCat("#ifndef ", guard, "\n#define ", guard, "\n#pragma GCC system_header\n", text,
                      "\n#endif\n");
}

}  // namespace

Interface::Interface(const Capture& capture)
    : arguments(NameMembers(capture.arguments, "argument")),
      results(NameMembers(capture.results, "result")),
      variables(NameMembers(capture.variables, "variable")) {}

std::vector<SourceFile> GenerateSources(const Interface& interface) {
  const RuntimeText shared = JoinRuntime();
  std::vector<SourceFile> files = {
      {".hpp", Header(interface)},
      {"_runtime.hpp", Shared("runtime", shared.runtime)},
      {"_harness.hpp", Shared("harness", shared.harness)},
      {"_test.cc",
       ProgramText(interface, "Compares one step with what Frit computed without compiling.",
                   TestBody(interface))},
      {"_benchmark.cc",
       ProgramText(interface, "Prints the time of a step, as JSON.",
                   "  harness.Time([&] { return model.Run(arguments, results); });\n")}};
  for (SourceFile& file : files) file = {interface.stem + file.name, kNotice + file.text};
  return files;
}

std::string SampleData(const Interface& interface) {
  DataWriter data;
  const auto store = [&](const Members& members, Tensor Capture::Port::* field) {
    std::vector<SampleRun::Value> values;
    values.reserve(members.size());
    for (const Member& member : members) {
      const Tensor& value = member.port->*field;
      values.push_back({member.identifier, data.Add(value), value.byte_size()});
    }
    return values;
  };
  const SampleRun run = {store(interface.arguments, &Capture::Port::value),
                         store(interface.results, &Capture::Port::value),
                         store(UpdatedVariables(interface), &Capture::Port::new_value)};
  return std::move(data).Finish(run);
}

}  // namespace frit::aot
