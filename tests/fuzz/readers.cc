#include <array>
#include <filesystem>

#include "absl/strings/match.h"
#include "codegen/ir/text.h"
#include "jit/cache_tools/request.h"
#include "jit/engine/entries/entry.h"
#include "jit/engine/options/flag_text.h"
#include "jit/engine/protocol/protocol.h"
#include "jit/session/model_note.h"
#include "runtime/arrays/npy.h"
#include "runtime/arrays/npz.h"
#include "runtime/base/status.h"
#include "runtime/checkpoints/checkpoint.h"
#include "runtime/checkpoints/sorted_table.h"
#include "runtime/files/bytes.h"
#include "runtime/files/file_io.h"
#include "runtime/formats/graph_def.h"
#include "tests/fuzz/targets.h"
#include "tests/support/codegen/parse.h"
#include "tests/support/codegen/random_function.h"
#include "tests/support/runtime/scratch_directory.h"

namespace frit {
namespace {

using Seeds = std::vector<std::string>;

const ScratchDirectory& Scratch() {
  static const ScratchDirectory kScratch;
  return kScratch;
}

std::string SourceFile(const std::string& path) {
  return ReadFile(FRIT_SOURCE_DIR "/" + path).value();
}
std::string FormatSample(const std::string& name) {
  return SourceFile("tests/runtime/formats/data/" + name);
}

absl::Status ReadModel(const std::string& bytes) {
  FRIT_ASSIGN_OR_RETURN(Model model, LoadModel(Scratch().Write("model", bytes)));
  FRIT_RETURN_IF_ERROR(ReadModelNote(model));
  FRIT_ASSIGN_OR_RETURN(const std::string written,
                        SerializeGraphDef(model.graph, Encoding::kBinary));
  const absl::StatusOr<Graph> again = ParseGraphDef(written, Encoding::kBinary);
  if (again.ok() && again->size() == model.graph.size()) return absl::OkStatus();
  return Internal("the graph does not read back: ", again.status().message());
}

Seeds ModelSeeds() {
  Seeds seeds = GraphDefSeeds();
  seeds.resize(8);
  seeds.push_back(SourceFile("examples/models/regression/saved_model.pb"));
  seeds.push_back(SourceFile("tests/jit/cli/data/rewritten_1.pbtxt"));
  return seeds;
}

absl::Status ReadWholeCheckpoint() {
  FRIT_ASSIGN_OR_RETURN(const auto reader, CheckpointReader::Open(Scratch().Path("c")));
  for (const std::string& key : reader->Keys()) reader->Read(key).IgnoreError();
  return absl::OkStatus();
}

// Checksums would stop nearly every change to an index, so the input also replaces each entry of a
// good one in turn.
absl::Status ReadCheckpoint(const std::string& bytes) {
  static const SortedTable kGood = DecodeSortedTable(FormatSample("checkpoint.index")).value();
  Scratch().Write("c.data-00000-of-00001", FormatSample("checkpoint.data-00000-of-00001"));
  for (const auto& [key, value] : kGood) {
    SortedTable table = kGood;
    table[key] = bytes;
    Scratch().Write("c.index", EncodeSortedTable(table));
    ReadWholeCheckpoint().IgnoreError();
  }
  Scratch().Write("c.index", bytes);
  return ReadWholeCheckpoint();
}

Seeds CheckpointSeeds() {
  Seeds seeds = {FormatSample("checkpoint.index")};
  const SortedTable table = DecodeSortedTable(seeds[0]).value();
  for (const auto& [key, value] : table) seeds.push_back(value);
  return seeds;
}

absl::Status ReadArrays(const std::string& bytes) {
  const std::string path = Scratch().Write("arrays", bytes);
  return IsNpyFile(path) ? ReadNpy(path).status() : ReadNpz(path).status();
}

Seeds ArraySeeds() {
  Seeds seeds = {FormatSample("compressed.npz"), FormatSample("zip64.npz")};
  const NamedTensors arrays = ReadNpz(Scratch().Write("arrays", seeds[0])).value();
  for (const auto& [name, array] : arrays) {
    const NpyParts parts = EncodeNpy(array).value();
    seeds.push_back(parts.header + std::string(RawBytes(parts.data)));
  }
  return seeds;
}

absl::Status ReadIr(const std::string& text) {
  FRIT_ASSIGN_OR_RETURN(const ir::Function function, ir::Parse(text));
  const std::string printed = Print(function);
  const absl::StatusOr<ir::Function> again = ir::Parse(printed);
  if (again.ok() && Print(*again) == printed) return absl::OkStatus();
  return Internal("the function does not read back: ", again.status().message());
}

Seeds IrSeeds() {
  Seeds seeds;
  for (uint64_t seed = 0; seeds.size() < 24; ++seed) {
    std::string text = Print(ir::RandomFunction(seed));
    if (text.size() < 4096) seeds.push_back(std::move(text));
  }
  return seeds;
}

absl::Status ReadCacheFile(const std::string& bytes) {
  if (!absl::StartsWith(bytes, "FRITEXP")) return DecodeEntry(bytes, "").status();
  CacheRequest request{.command = "import", .operand = Scratch().Write("export", bytes)};
  request.flags.cache = {.directory = Scratch().Path("cache"), .max_bytes = 1 << 20};
  return RunCacheRequest(request).status();
}

Seeds CacheSeeds() {
  return {SourceFile("tests/jit/cache/data/version_1.frit"),
          SourceFile("tests/jit/cache/data/version_1.frits")};
}

absl::Status ReadFlagText(const std::string& text) {
  FRIT_ASSIGN_OR_RETURN(const std::vector<std::string> words, SplitFlags(text));
  Flags flags;
  for (const std::string& word : words) {
    // These would open whatever the input names.
    if (absl::StrContains(word, "_key") || absl::StrContains(word, "token_file")) continue;
    FRIT_RETURN_IF_ERROR(ApplyFlag(word, flags));
  }
  return absl::OkStatus();
}

Seeds FlagSeeds() {
  Seeds seeds = {
      "--threads=2 # A comment.\n--ops_to_cluster='A,B' \"--device=gpu:1\" --max_file_bytes=1G",
      "--tf_xla_auto_jit=2 --remote_cache=redis://user:p%40ss@[::1]:1/2"};
  for (const FlagDef& def : FlagDefs()) seeds.push_back(absl::StrCat("--", def.name, "=1"));
  return seeds;
}

// As far as the service goes itself. Compiling happens in workers, which may die.
absl::Status ReadServiceMessage(const std::string& bytes) {
  for (const std::string& entry : DecodeCompileResponse(bytes).value_or(Seeds())) {
    DecodeEntry(entry, "").IgnoreError();
  }
  return DecodeCompileRequest(bytes) ? absl::OkStatus() : InvalidArgument("it is malformed");
}

Seeds ServiceSeeds() {
  const std::string entry = CacheSeeds()[0];
  const std::string source(DecodeEntry(entry, "").value().section(kSourceSection));
  return {EncodeCompileRequest({"compiler", {source}}), EncodeCompileResponse({entry})};
}

constexpr auto kTargets =
    std::to_array<FuzzTarget>({{"model", ReadModel, ModelSeeds},
                               {"checkpoint", ReadCheckpoint, CheckpointSeeds},
                               {"arrays", ReadArrays, ArraySeeds},
                               {"ir", ReadIr, IrSeeds},
                               {"cache", ReadCacheFile, CacheSeeds},
                               {"flags", ReadFlagText, FlagSeeds},
                               {"service", ReadServiceMessage, ServiceSeeds},
                               {"stablehlo", RunStablehlo, StablehloSeeds},
                               {"run", RunGraphDef, GraphDefSeeds, MutateGraphDef}});

}  // namespace

std::span<const FuzzTarget> FuzzTargets() { return kTargets; }

absl::Status RunFuzzTarget(const FuzzTarget& target, const std::string& bytes) {
  const Limits limits = {.expansion_bytes = 1 << 20,
                         .tensor_bytes = 1 << 20,
                         .nodes = 5000,
                         .files = std::vector<FileGrant>()};
  const ScopedLimits scoped(limits);
  return target.run(bytes);
}

std::vector<std::string> PastFindings(const FuzzTarget& target) {
  Seeds findings;
  std::error_code absent;
  const std::string directory = absl::StrCat(FRIT_SOURCE_DIR "/tests/fuzz/findings/", target.name);
  for (const auto& file : std::filesystem::directory_iterator(directory, absent)) {
    findings.push_back(ReadFile(file.path()).value());
  }
  return findings;
}

}  // namespace frit
