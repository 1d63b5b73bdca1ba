#include "jit/engine/options/flags.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>
#include <limits>
#include <mutex>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "jit/engine/options/flag_text.h"
#include "jit/engine/options/ranges_file.h"
#include "jit/engine/protocol/signing.h"
#include "jit/engine/protocol/url.h"
#include "runtime/base/status.h"
#include "runtime/base/suggest.h"
#include "runtime/base/warning.h"
#include "runtime/files/file_access.h"
#include "runtime/files/file_io.h"

namespace frit {
namespace {

using Text = absl::string_view;
using Mode = ClusterMode;

constexpr int kMaxThreads = 4096;
// What a thread's stack can take, of calls and of nested messages.
constexpr int64_t kMaxDepth = 1000;
// Far beyond any machine, and far from overflowing.
constexpr int64_t kMaxLimit = int64_t{1} << 56;

template <typename T>
absl::Status SetInteger(Text text, T& target, T least, T most = std::numeric_limits<T>::max()) {
  T value = 0;
  if (!absl::SimpleAtoi(text, &value) || value < least || value > most) {
    return InvalidArgument("expected a whole number from ", least, " to ", most);
  }
  target = value;
  return absl::OkStatus();
}

absl::Status SetBytes(Text text, int64_t& target) {
  const size_t unit =
      text.empty() ? Text::npos : Text("KMG").find(absl::ascii_toupper(text.back()));
  const int shift = unit == Text::npos ? 0 : 10 * static_cast<int>(unit + 1);
  if (shift > 0) text.remove_suffix(1);
  int64_t count = 0;
  if (!SetInteger<int64_t>(text, count, 0, std::numeric_limits<int64_t>::max() >> shift).ok()) {
    return InvalidArgument("expected a size in bytes, such as 4096, 64K, 512M or 2G");
  }
  target = count << shift;
  return absl::OkStatus();
}

// A flag that stands alone is on.
absl::Status SetSwitch(Text text, bool& target) {
  if (text.empty() || text == "on") text = "true";
  if (text == "off") text = "false";
  if (!absl::SimpleAtob(text, &target)) return InvalidArgument("expected on or off");
  return absl::OkStatus();
}

// Empty unless the variable holds an absolute path.
std::string DirectoryIn(const char* variable) {
  const char* value = std::getenv(variable);
  return value != nullptr && value[0] == '/' ? value : "";
}

// No shell expands a tilde in FRIT_FLAGS.
std::string WithHomeExpanded(Text text) {
  std::string path(text);
  if (const std::string home = DirectoryIn("HOME"); !home.empty() && path.starts_with("~/")) {
    path.replace(0, 1, home);
  }
  return path;
}

// The process may change its directory later.
absl::Status SetCacheDirectory(Flags& flags, Text text) {
  const std::string path = WithHomeExpanded(text);
  std::error_code error;
  flags.cache.directory = path.empty() ? "" : std::filesystem::absolute(path, error).string();
  return error ? InvalidArgument(error.message()) : absl::OkStatus();
}

std::string DefaultCacheDirectory() {
  if (const std::string xdg = DirectoryIn("XDG_CACHE_HOME"); !xdg.empty()) return xdg + "/frit";
  const std::string home = DirectoryIn("HOME");
  return home.empty() ? "" : home + "/.cache/frit";
}

template <typename T>
absl::Status SetChoice(Text text, T& target, std::initializer_list<std::pair<Text, T>> choices) {
  std::vector<Text> names;
  for (const auto& [name, value] : choices) {
    if (text == name) {
      target = value;
      return absl::OkStatus();
    }
    names.push_back(name);
  }
  return InvalidArgument("expected one of ", absl::StrJoin(names, ", "), DidYouMean(text, names));
}

absl::Status SetList(Text text, std::vector<std::string>& target) {
  target = absl::StrSplit(text, ',', absl::SkipWhitespace());
  return absl::OkStatus();
}

template <typename T>
absl::Status SetText(Text text, T& target) {
  target = std::string(text);
  return absl::OkStatus();
}

absl::Status SetAutoJit(Flags& flags, Text text) {
  if (text == "0") {
    flags.clustering.mode = flags.default_auto_jit;
    return absl::OkStatus();
  }
  if (text == "1" || text == "2") text = "on";
  if (text == "-1") text = "off";
  return SetChoice(text, flags.clustering.mode,
                   {{"on", Mode::kOn}, {"off", Mode::kOff}, {"fusible", Mode::kFusible}});
}

absl::Status SetTasks(Flags& flags, Text text) {
  FRIT_RETURN_IF_ERROR(SetList(text, flags.tasks));
  const auto names_a_job = [](const std::string& task) { return task.starts_with("/job:"); };
  if (std::ranges::all_of(flags.tasks, names_a_job)) return absl::OkStatus();
  return InvalidArgument("expected names such as /job:worker or /job:worker/task:1");
}

absl::Status SetCompile(Flags& flags, Text text) {
  using enum CompileMode;
  return SetChoice(text, flags.compile, {{"strict", kStrict}, {"lazy", kLazy}, {"async", kAsync}});
}

constexpr std::array kQuantizeModes = {"off", "weights8", "weights4", "dynamic8", "static8"};

absl::Status SetQuantize(Flags& flags, Text text) {
  const auto* const found = std::ranges::find(kQuantizeModes, text);
  if (found == kQuantizeModes.end())
    return InvalidArgument("expected one of ", absl::StrJoin(kQuantizeModes, ", "));
  flags.quantization.mode = static_cast<Quantization::Mode>(found - kQuantizeModes.begin());
  return absl::OkStatus();
}

absl::Status SetCalibration(Flags& flags, Text path) {
  flags.calibration_file = WithHomeExpanded(path);
  FRIT_ASSIGN_OR_RETURN(RangesFile file,
                        path.empty() ? RangesFile() : ReadRangesFile(flags.calibration_file));
  flags.calibrated_model = std::move(file.model);
  flags.quantization.ranges = std::move(file.ranges);
  return absl::OkStatus();
}

absl::Status SetDevice(Flags& flags, Text text) {
  flags.device_ordinal = 0;
  if (absl::ConsumePrefix(&text, "gpu:")) {
    flags.device = DeviceKind::kGpu;
    return SetInteger(text, flags.device_ordinal, 0);
  }
  return SetChoice(text, flags.device, {{"cpu", DeviceKind::kCpu}, {"gpu", DeviceKind::kGpu}});
}

absl::Status SetRemoteCache(Flags& flags, Text url) {
  if (!url.empty()) FRIT_RETURN_IF_ERROR(ParseRedisUrl(url).status());
  return SetText(url, flags.remote.cache_url);
}

absl::Status SetCompileService(Flags& flags, Text url) {
  if (!url.empty() && !absl::StartsWith(url, "http://") && !absl::StartsWith(url, "https://")) {
    return InvalidArgument("expected http://HOST:PORT or https://HOST:PORT");
  }
  return SetText(url, flags.remote.service_url);
}

absl::Status SetFromFile(Text path, std::string& target, decltype(&ReadToken) read) {
  FRIT_ASSIGN_OR_RETURN(target, path.empty() ? std::string() : read(std::string(path)));
  return absl::OkStatus();
}

absl::Status SetTrustedKeys(Flags& flags, Text paths) {
  std::vector<std::string>& keys = flags.remote.trusted_keys;
  FRIT_RETURN_IF_ERROR(SetList(paths, keys));
  for (std::string& key : keys) FRIT_RETURN_IF_ERROR(SetFromFile(key, key, ReadPublicKey));
  return absl::OkStatus();
}

absl::Status SetCaFile(Flags& flags, Text path) {
  flags.remote.ca_file = std::string(path);
  return path.empty() ? absl::OkStatus() : InputFile::Open(flags.remote.ca_file).status();
}

absl::Status SetByteLimit(Text text, int64_t& target) {
  FRIT_RETURN_IF_ERROR(SetBytes(text, target));
  target = std::min(target, kMaxLimit);
  return absl::OkStatus();
}

absl::Status SetAllowedFiles(Flags& flags, Text directories) {
  std::vector<FileGrant>& grants = flags.limits.files.emplace();
  for (const Text directory : absl::StrSplit(directories, ',', absl::SkipWhitespace())) {
    std::error_code ignored;
    const std::string path = WithHomeExpanded(directory);
    if (!std::filesystem::is_directory(path, ignored)) {
      return InvalidArgument("'", path, "' is not a directory");
    }
    grants.push_back(GrantDirectory(path, FileUse::kWrite));
  }
  return absl::OkStatus();
}

constexpr auto kFlagDefs = std::to_array<FlagDef>({
    {"auto_jit", "=on|off|fusible", "Whether to cluster and compile (default: on)", SetAutoJit},
    {"min_cluster_size", "=N", "Leave smaller clusters uncompiled (default: 1)",
     [](Flags& f, Text v) { return SetInteger(v, f.clustering.min_cluster_size, 0); }},
    {"max_cluster_size", "=N", "Put at most N nodes in a cluster",
     [](Flags& f, Text v) { return SetInteger(v, f.clustering.max_cluster_size, 1); }},
    {"ops_to_cluster", "=A,B", "Cluster only these ops",
     [](Flags& f, Text v) { return SetList(v, f.clustering.ops_to_cluster); }},
    {"cluster_exclude_ops", "=A,B", "Never cluster these ops",
     [](Flags& f, Text v) { return SetList(v, f.clustering.excluded_ops); }},
    {"clustering_fuel", "=N", "Cluster only the first N nodes that could be, for bisecting",
     [](Flags& f, Text v) { return SetInteger<int64_t>(v, f.clustering.fuel, 0); }},
    {"tasks", "=/job:A,/job:B/task:1",
     "The parts of a TensorFlow cluster that have Frit on (default: this process, by TF_CONFIG)",
     SetTasks},
    {"compile", "=strict|lazy|async",
     "Wait for the compiler always, for repeated shapes, or never (default: strict)", SetCompile},
    {"threads", "=N", "Threads to compute with (default: the CPUs that the process may use)",
     [](Flags& f, Text v) { return SetInteger(v, f.threads, 0, kMaxThreads); }},
    {"device", "=cpu|gpu[:N]", "Where clusters run (default: cpu)", SetDevice},
    {"arch", "=NAME", "Compile for this CPU or GPU, such as znver4 or sm_90, and run uncompiled",
     [](Flags& f, Text v) { return SetText(v, f.arch); }},
    {"winograd", "=on|off",
     "Whether convolutions may use Winograd's algorithm, which rounds differently (default: on)",
     [](Flags& f, Text v) { return SetSwitch(v, f.winograd); }},
    {"tf32", "=on|off",
     "Whether a GPU may round the factors of float32 products to 10 bits of fraction (default: "
     "off, or what TensorFlow or JAX would do)",
     [](Flags& f, Text v) { return SetSwitch(v, f.tf32); }},
    {"quantize", "=off|weights8|weights4|dynamic8|static8",
     "Quantise products by weights on a CPU, which changes results (default: off)", SetQuantize},
    {"calibration", "=RANGES.json", "The ranges for static8, from 'frit calibrate'",
     SetCalibration},
    {"keep_float", "=NODE,...", "Do not quantise the products of these nodes",
     [](Flags& f, Text v) { return SetList(v, f.quantization.kept_nodes); }},
    {"cache_dir", "=DIR",
     "Keep compiled code here; empty for nowhere (default: frit under the XDG cache directory)",
     SetCacheDirectory},
    {"cache_max_bytes", "=N", "Size bound of that directory; accepts K, M and G (default: 1G)",
     [](Flags& f, Text v) { return SetBytes(v, f.cache.max_bytes); }},
    {"cache_read_only", "[=on|off]", "Use that directory, and change nothing in it",
     [](Flags& f, Text v) { return SetSwitch(v, f.cache.read_only); }},
    {"remote_cache", "=URL", "Share kernels through Redis or Valkey: redis://[:PASSWORD@]HOST:PORT",
     SetRemoteCache},
    {"remote_cache_ttl", "=SECONDS", "When what is published there expires (default: 30 days)",
     [](Flags& f, Text v) { return SetInteger(v, f.remote.ttl_seconds, 1); }},
    {"compile_service", "=URL", "Have 'frit serve' compile kernels", SetCompileService},
    {"trusted_keys", "=FILE,...", "Run code from another machine only if one of these signed it",
     SetTrustedKeys},
    {"signing_key", "=FILE", "Sign with this secret key, and publish to the remote cache",
     [](Flags& f, Text v) { return SetFromFile(v, f.remote.signing_key, ReadSecretKey); }},
    {"token_file", "=FILE", "The compile service's bearer token",
     [](Flags& f, Text v) { return SetFromFile(v, f.remote.token, ReadToken); }},
    {"ca_file", "=FILE", "Check an HTTPS service against these certificates, and not the system's",
     SetCaFile},
    {"remote_timeout_ms", "=N",
     "The wait for the remote cache, or to connect to the service (default: 500)",
     [](Flags& f, Text v) { return SetInteger(v, f.remote.timeout_ms, 1); }},
    {"service_timeout_ms", "=N", "The wait for the service's whole answer (default: 5000)",
     [](Flags& f, Text v) { return SetInteger(v, f.remote.service_timeout_ms, 1); }},
    {"model_name", "=NAME", "What `frit cache` calls the model (default: its path, or the program)",
     [](Flags& f, Text v) { return SetText(v, f.model_name); }},
    {"memory_cache_max_bytes", "=N",
     "Memory for plans and their packed weights; accepts K, M and G (default: 1G)",
     [](Flags& f, Text v) { return SetBytes(v, f.memory_cache_max_bytes); }},
    {"dump_dir", "=DIR", "Write graphs, the IR after each pass, and machine code here",
     [](Flags& f, Text v) { return SetText(v, f.dump_dir); }},
    {"perf_map", "=on|off",
     "Name generated code in /tmp/perf-PID.map, for perf (default: on under perf record)",
     [](Flags& f, Text v) { return SetSwitch(v, f.perf_map); }},
    {"report", "[=FILE]",
     "At exit, write the stats and the clusters to standard error, or to FILE as JSON or .html",
     [](Flags& f, Text v) { return SetText(v, f.report); }},
    {"allow_files", "=DIR,...", "Let the graph read and write here, as in its model's directory",
     SetAllowedFiles},
    {"max_file_bytes", "=N", "The largest file to read whole (default: 2G)",
     [](Flags& f, Text v) { return SetByteLimit(v, f.limits.file_bytes); }},
    {"max_expansion_bytes", "=N", "What unpacking one file may add to its size (default: 2G)",
     [](Flags& f, Text v) { return SetByteLimit(v, f.limits.expansion_bytes); }},
    {"max_tensor_bytes", "=N", "The largest tensor (default: 64G)",
     [](Flags& f, Text v) { return SetByteLimit(v, f.limits.tensor_bytes); }},
    {"max_run_bytes", "=N",
     "The most memory that one run may hold (default: 3/4 of what the process may use)",
     [](Flags& f, Text v) { return SetByteLimit(v, f.limits.run_bytes); }},
    {"max_rank", "=N", "The most axes of a tensor (default: 254)",
     [](Flags& f, Text v) { return SetInteger<int64_t>(v, f.limits.rank, 1, INT16_MAX); }},
    {"max_nodes", "=N", "The most nodes in a file, or from inlining (default: 2000000)",
     [](Flags& f, Text v) { return SetInteger<int64_t>(v, f.limits.nodes, 1, INT32_MAX); }},
    {"max_call_depth", "=N", "How deep functions may call one another (default: 200)",
     [](Flags& f, Text v) { return SetInteger<int64_t>(v, f.limits.call_depth, 1, kMaxDepth); }},
    {"max_nesting", "=N", "How deep a file's messages may nest (default: 100)",
     [](Flags& f, Text v) { return SetInteger<int64_t>(v, f.limits.nesting, 1, kMaxDepth); }},
});

struct ParsedFlag {
  Text name;
  std::optional<Text> value;
};

absl::StatusOr<bool> ParseBool(const ParsedFlag& flag) {
  bool value = true;
  if (flag.value && !absl::SimpleAtob(*flag.value, &value)) {
    return InvalidArgument("expected true or false");
  }
  return value;
}

absl::Status ApplyOwnFlag(const ParsedFlag& flag, Flags& flags) {
  for (const FlagDef& def : kFlagDefs) {
    if (flag.name != def.name) continue;
    if (!flag.value && def.value[0] == '=') {
      return InvalidArgument("needs a value, as in --", def.name, def.value);
    }
    return def.set(flags, flag.value.value_or(""));
  }
  NameSuggester suggester(absl::StrCat("--", flag.name));
  for (const FlagDef& def : kFlagDefs) suggester.Consider(absl::StrCat("--", def.name));
  return InvalidArgument("unknown flag", suggester.Hint());
}

// Takes a flag of TF_XLA_FLAGS, less its prefix.
absl::Status ApplyTensorFlowFlag(const ParsedFlag& flag, Flags& flags) {
  constexpr auto kSameName =
      std::to_array<Text>({"auto_jit", "min_cluster_size", "max_cluster_size", "ops_to_cluster",
                           "cluster_exclude_ops", "clustering_fuel"});
  if (std::ranges::count(kSameName, flag.name) > 0) return ApplyOwnFlag(flag, flags);
  if (flag.name == "persistent_cache_directory") {
    return ApplyOwnFlag({"cache_dir", flag.value}, flags);
  }
  if (flag.name == "persistent_cache_read_only") {
    return ApplyOwnFlag({"cache_read_only", flag.value}, flags);
  }
  if (flag.name == "enable_lazy_compilation") {
    FRIT_ASSIGN_OR_RETURN(const bool on, ParseBool(flag));
    return SetCompile(flags, on ? "lazy" : "strict");
  }
  if (flag.name == "async_compilation") {
    FRIT_ASSIGN_OR_RETURN(const bool on, ParseBool(flag));
    if (on || flags.compile == CompileMode::kAsync) return SetCompile(flags, on ? "async" : "lazy");
    return absl::OkStatus();
  }
  static std::once_flag noticed;
  std::call_once(noticed, [&] {
    Warn(absl::StrCat("ignoring --tf_xla_", flag.name,
                      ", and any other TensorFlow flag that Frit has no counterpart for"));
  });
  return absl::OkStatus();
}

absl::Status ApplyFlags(std::span<const std::string> words, Flags& flags) {
  for (const std::string& word : words) FRIT_RETURN_IF_ERROR(ApplyFlag(word, flags));
  return absl::OkStatus();
}

absl::Status ApplyEnvironment(Flags& flags) {
  const char* value = std::getenv("FRIT_FLAGS");
  FRIT_ASSIGN_OR_RETURN(const std::vector<std::string> words, ReadFlags(value ? value : ""));
  return ApplyFlags(words, flags);
}

}  // namespace

std::span<const FlagDef> FlagDefs() { return kFlagDefs; }

std::string DescribeFlagsThatChangePlans(const Flags& flags) {
  const ClusterFlags& clustering = flags.clustering;
  return absl::StrCat(
      "--auto_jit: ", clustering.mode == Mode::kFusible ? "fusible" : "on",
      "\n--min_cluster_size: ", clustering.min_cluster_size,
      "\n--max_cluster_size: ", clustering.max_cluster_size,
      "\n--ops_to_cluster: ", absl::StrJoin(clustering.ops_to_cluster, ","),
      "\n--cluster_exclude_ops: ", absl::StrJoin(clustering.excluded_ops, ","),
      "\n--clustering_fuel: ", clustering.fuel, "\n--winograd: ", flags.winograd ? "on" : "off",
      "\n--tf32: ", flags.tf32 ? "on" : "off",
      "\n--quantize: ", kQuantizeModes[static_cast<size_t>(flags.quantization.mode)],
      "\n--calibration: ", flags.calibration_file,
      "\n--keep_float: ", absl::StrJoin(flags.quantization.kept_nodes, ","), "\n");
}

absl::Status ApplyFlag(absl::string_view flag, Flags& flags) {
  Text rest = flag;
  if (!absl::ConsumePrefix(&rest, "--")) {
    return InvalidArgument("'", WithoutPassword(flag),
                           "' is not a flag; expected --name or --name=value");
  }
  const bool is_tensorflows = absl::ConsumePrefix(&rest, "tf_xla_");
  const size_t equals = rest.find('=');
  ParsedFlag parsed{rest.substr(0, equals), {}};
  if (equals != Text::npos) parsed.value = rest.substr(equals + 1);
  return Annotate(is_tensorflows ? ApplyTensorFlowFlag(parsed, flags) : ApplyOwnFlag(parsed, flags),
                  WithoutPassword(flag));
}

absl::StatusOr<Flags> ResolveFlags(std::span<const std::string> overrides,
                                   std::span<const std::string> defaults) {
  Flags flags;
  flags.cache.directory = DefaultCacheDirectory();
  FRIT_RETURN_IF_ERROR(ApplyFlags(defaults, flags));
  flags.default_auto_jit = flags.clustering.mode;
  FRIT_RETURN_IF_ERROR(Annotate(ApplyEnvironment(flags), "FRIT_FLAGS"));
  FRIT_RETURN_IF_ERROR(ApplyFlags(overrides, flags));
  const RemoteFlags& remote = flags.remote;
  if (remote.trusted_keys.empty() && (!remote.cache_url.empty() || !remote.service_url.empty())) {
    return InvalidArgument(remote.cache_url.empty() ? "--compile_service" : "--remote_cache",
                           " needs --trusted_keys, as code from another machine gets executed; "
                           "'frit keygen' makes a pair");
  }
  return flags;
}

}  // namespace frit
