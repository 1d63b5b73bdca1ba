#include "frit/environment.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>

#include "codegen/backends/cpu/cpu_target.h"
#include "codegen/backends/gpu/gpu_target.h"
#include "jit/api/boundary.h"
#include "jit/api/handles.h"
#include "jit/engine/disk/cache_directory.h"
#include "jit/engine/options/flag_text.h"
#include "jit/profile/json_text.h"
#include "runtime/device/thread_pool.h"
#include "runtime/gpu/gpu_device.h"

namespace frit::api {
namespace {

absl::StatusOr<Json> DescribeFlags(std::span<const std::string> overrides) {
  const char* variable = std::getenv("FRIT_FLAGS");
  FRIT_ASSIGN_OR_RETURN(const auto words, ReadFlags(variable != nullptr ? variable : ""));
  const std::string inside_frameworks[] = {"--auto_jit=off"};
  FRIT_ASSIGN_OR_RETURN(const Flags flags, ResolveFlags(overrides, inside_frameworks));
  // Paths may hold any bytes, and JSON may not.
  if (Json::parse(Dump(words)) != Json(words)) return InvalidArgument("FRIT_FLAGS is not UTF-8");
  return Json{{"words", words},
              {"auto_jit", flags.clustering.mode != ClusterMode::kOff},
              {"device", flags.device == DeviceKind::kGpu ? "gpu" : "cpu"}};
}

Json DescribeCpu(const Flags& flags) {
  const Target target = HostCpuTarget();
  return {{"name", target.processor},
          {"vector_bits", 8 * target.vector_bytes},
          {"threads", ThreadPool(flags.threads).size()}};
}

absl::StatusOr<Json> DescribeGpu(const Flags& flags) {
  FRIT_ASSIGN_OR_RETURN(const auto gpu, GpuDevice::Lease(flags.device_ordinal));
  const GpuProperties& properties = gpu->properties();
  FRIT_ASSIGN_OR_RETURN(const Target target, GpuTargetFor(properties.compute_capability));
  const int version = properties.driver_version;
  return Json{{"name", properties.model},
              {"arch", target.processor},
              {"cuda", absl::StrCat(version / 1000, ".", version % 1000 / 10)}};
}

absl::StatusOr<Json> DescribeCache(const CacheFlags& cache) {
  if (!cache.directory.empty()) {
    const auto open = cache.read_only ? CacheDirectory::Open : CacheDirectory::OpenOrCreate;
    FRIT_ASSIGN_OR_RETURN(const CacheDirectory directory, open(cache.directory));
    if (!cache.read_only && faccessat(directory.descriptor(), ".", W_OK, 0) != 0) {
      return FileError("write to the cache directory", cache.directory);
    }
  }
  return Json{{"directory", cache.directory}, {"read_only", cache.read_only}};
}

absl::StatusOr<Json> DescribeSubject(FritSubject subject, const char* const* given, size_t count) {
  FRIT_ASSIGN_OR_RETURN(const Flags flags, ReadFlagsOverEnvironment(given, count));
  if (subject == FRIT_SUBJECT_CPU) return DescribeCpu(flags);
  if (subject == FRIT_SUBJECT_GPU) return DescribeGpu(flags);
  if (subject == FRIT_SUBJECT_CACHE) return DescribeCache(flags.cache);
  if (subject != FRIT_SUBJECT_FLAGS) return InvalidArgument("no subject is numbered ", subject);
  FRIT_ASSIGN_OR_RETURN(const auto overrides, ReadStrings("flags", given, count));
  return DescribeFlags(overrides);
}

}  // namespace
}  // namespace frit::api

using namespace frit;
using namespace frit::api;

FritError* frit_environment_describe(FritSubject subject, const char* const* flags,
                                     size_t flag_count, FritTensor** json) {
  return Guard(__func__, {json}, [&] {
    FRIT_ASSIGN_OR_RETURN(const Json description, DescribeSubject(subject, flags, flag_count));
    return GiveTensor(Tensor::Scalar(Dump(description)), json);
  });
}
