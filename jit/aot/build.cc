#include "jit/aot/build.h"

#include <filesystem>
#include <utility>
#include <vector>

#include "absl/strings/str_replace.h"
#include "codegen/backends/cpu/cpu_target.h"
#include "jit/aot/archive.h"
#include "jit/aot/describe_library.h"
#include "jit/aot/identifiers.h"
#include "jit/aot/runtime_text.h"
#include "jit/aot/sources.h"
#include "jit/engine/entries/key.h"
#include "jit/engine/options/target_choices.h"
#include "jit/engine/reporting/dump.h"
#include "jit/profile/json_text.h"
#include "runtime/base/status.h"
#include "runtime/files/file_io.h"

namespace frit::aot {
namespace {

absl::StatusOr<Target> TargetOf(const Flags& flags) {
  if (flags.device != DeviceKind::kCpu) {
    return InvalidArgument("ahead-of-time builds are for CPUs, and --device is gpu");
  }
  FRIT_ASSIGN_OR_RETURN(Target target,
                        flags.arch.empty() ? HostCpuTarget() : NamedCpuTarget(flags.arch));
  return WithChoices(std::move(target), flags);
}

// The digest keeps a header from linking with a library that it was not written with.
std::string SymbolPrefix(const Interface& interface, const Target& target, absl::string_view data) {
  const std::string digest =
      Digest({CompilerIdentity(), RuntimeEdition(), interface.class_name, target.Key(), data});
  return absl::StrCat("frit_", absl::StrReplaceAll(interface.class_name, {{"::", "_"}}), "_",
                      ShortKey(digest));
}

absl::Status WriteFiles(const std::filesystem::path& directory, std::vector<SourceFile>& files) {
  std::error_code error;
  std::filesystem::create_directories(directory, error);
  if (error) {
    return InvalidArgument("cannot create the directory '", directory.string(),
                           "': ", error.message());
  }
  for (SourceFile& file : files) {
    file.name = directory / file.name;
    FRIT_RETURN_IF_ERROR(WriteFileAtomically(file.name, file.text));
  }
  return absl::OkStatus();
}

Json Describe(const std::vector<Interface::Member>& members) {
  Json all = Json::array();
  for (const Interface::Member& member : members) {
    const Tensor& value = member.port->value;
    all.push_back({{"name", member.port->name},
                   {"identifier", member.identifier},
                   {"dtype", DTypeName(value.dtype())},
                   {"shape", std::vector(value.shape().begin(), value.shape().end())}});
  }
  return all;
}

std::string Describe(const Interface& interface, const std::vector<SourceFile>& files,
                     size_t kernels) {
  Json json = {{"class", interface.class_name},
               {"target", interface.processor},
               {"kernels", kernels},
               {"workspace_bytes", interface.workspace_bytes},
               {"arguments", Describe(interface.arguments)},
               {"results", Describe(interface.results)},
               {"variables", Describe(interface.variables)}};
  for (size_t i = 0; i < interface.arguments.size(); ++i) {
    json["arguments"][i]["fixed"] = interface.arguments[i].port->parameter < 0;
  }
  for (size_t i = 0; i < interface.variables.size(); ++i) {
    json["variables"][i]["updated"] = interface.variables[i].port->successor >= 0;
  }
  for (const SourceFile& file : files) json["files"].push_back(file.name);
  return Dump(json);
}

}  // namespace

absl::StatusOr<std::string> BuildAheadOfTime(Session& session, const Call& call,
                                             std::span<const Tensor> inputs, BuildOptions options) {
  const Flags& flags = session.flags();
  if (options.directory.empty()) return InvalidArgument("the directory to write must not be empty");
  if (options.name.empty()) options.name = FileStemFor(flags.model_name);
  FRIT_RETURN_IF_ERROR(CheckFileStem(options.name));
  if (options.class_name.empty()) options.class_name = ClassNameFor(options.name);
  FRIT_RETURN_IF_ERROR(CheckClassName(options.class_name));
  FRIT_ASSIGN_OR_RETURN(const Target target, TargetOf(flags));

  const DumpSink dump = OpenDump(flags.dump_dir, options.name);
  FRIT_ASSIGN_OR_RETURN(Capture capture, CaptureCall(session, call, inputs));
  FRIT_ASSIGN_OR_RETURN(const Program program, Compile(std::move(capture.module), target,
                                                       {.quantization = flags.quantization}, dump));
  const LibraryData data = DescribeLibrary(capture, program, target);

  Interface interface(capture);
  interface.stem = std::move(options.name);
  interface.class_name = std::move(options.class_name);
  interface.prefix = SymbolPrefix(interface, target, data.bytes);
  interface.processor = flags.arch.empty() ? target.processor : flags.arch;
  interface.workspace_bytes = data.workspace_bytes;

  std::vector<SourceFile> files = GenerateSources(interface);
  FRIT_ASSIGN_OR_RETURN(std::string archive,
                        CompileArchive(program, data.bytes, SampleData(interface), interface.prefix,
                                       target, session.environment().host->pool(), dump));
  files.push_back({absl::StrCat("lib", interface.stem, ".a"), std::move(archive)});
  FRIT_RETURN_IF_ERROR(WriteFiles(options.directory, files));
  return Describe(interface, files, program.kernels.size());
}

}  // namespace frit::aot
