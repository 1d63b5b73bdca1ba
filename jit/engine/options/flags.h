#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "codegen/passes/quantization.h"
#include "runtime/base/cluster_mode.h"
#include "runtime/base/limits.h"
#include "runtime/device/device.h"

namespace frit {

// What a launch does when it has no plan for its signature.
enum class CompileMode : uint8_t {
  kStrict,  // Waits for the compiler.
  kLazy,    // Waits for a cluster's first signature, and for others when they come again.
  kAsync,   // Runs uncompiled while the compiler works in the background.
};

// Which parts of a graph an adapter hands over.
struct ClusterFlags {
  ClusterMode mode = ClusterMode::kOn;
  int min_cluster_size = 1;
  int max_cluster_size = INT32_MAX;
  std::vector<std::string> ops_to_cluster;
  std::vector<std::string> excluded_ops;
  int64_t fuel = INT64_MAX;
};

struct CacheFlags {
  std::string directory;  // Empty if there is no disk cache. ResolveFlags supplies the default.
  int64_t max_bytes = int64_t{1} << 30;
  bool read_only = false;
};

// The keys and the token are the contents of the files that the flags name.
struct RemoteFlags {
  std::string cache_url;
  std::string service_url;
  std::vector<std::string> trusted_keys;
  std::string signing_key;
  std::string token;
  std::string ca_file;
  int timeout_ms = 500;  // For a round trip to the cache, or to connect to the service.
  int service_timeout_ms = 5000;
  int ttl_seconds = 30 * 24 * 3600;
};

struct Flags {
  ClusterFlags clustering;
  ClusterMode default_auto_jit = ClusterMode::kOn;  // What --auto_jit=0 means.
  std::vector<std::string> tasks;  // Of a TensorFlow cluster, those that have Frit.
  CompileMode compile = CompileMode::kStrict;
  int threads = 0;  // Zero for the CPUs that the process may use.
  DeviceKind device = DeviceKind::kCpu;
  int device_ordinal = 0;
  std::string arch;  // If it is set, clusters are compiled for it and run uncompiled.
  int64_t memory_cache_max_bytes = int64_t{1} << 30;
  CacheFlags cache;
  RemoteFlags remote;
  std::string model_name;  // For the labels of cache entries.
  bool winograd = true;
  bool tf32 = false;
  Quantization quantization;
  std::string calibration_file;
  std::string calibrated_model;  // The identity that the file gives.
  std::string dump_dir;
  std::optional<std::string> report;  // Empty for standard error.
  bool perf_map = false;
  Limits limits;
};

struct FlagDef {
  const char* name;
  const char* value;  // What follows the name: "=N", "[=FILE]" or "".
  const char* help;
  absl::Status (*set)(Flags& flags, absl::string_view value);
};

// The flags that this version implements.
std::span<const FlagDef> FlagDefs();

// A line for each flag that changes which plans are made: "--winograd: on".
std::string DescribeFlagsThatChangePlans(const Flags& flags);

// Applies one flag, "--name" or "--name=value". Errors name the flag and what it would take.
absl::Status ApplyFlag(absl::string_view flag, Flags& flags);

// The built-in defaults, overridden by `defaults`, then by the environment's FRIT_FLAGS, and then
// by `overrides`.
absl::StatusOr<Flags> ResolveFlags(std::span<const std::string> overrides,
                                   std::span<const std::string> defaults = {});

}  // namespace frit
