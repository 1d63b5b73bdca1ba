#include "jit/tensorflow/session_config.h"

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <string_view>

#include "frit/frit.h"
#include "runtime/base/wire_fields.h"

namespace frit::plugin {
namespace {

// Fields of ConfigProto. The plugin links no protobuf, as TensorFlow has its own in the process.
enum ConfigField : uint8_t {
  kDeviceCount = 1,
  kIntraOpThreads = 2,
  kInterOpThreads = 5,
  kGpuOptions = 6,
  kAllowSoftPlacement = 7,
  kGraphOptions = 10,
  kInterOpPools = 12,
};

int ThreadCount(std::string_view config, ConfigField field, const char* variable) {
  constexpr int64_t kMostThreads = 4096;
  int64_t count = wire::ReadInteger(config, field);
  if (const char* text = std::getenv(variable); count == 0 && text != nullptr) {
    count = std::strtol(text, nullptr, 10);
  }
  // A negative count of inter-op threads asks to run ops on the caller's.
  return static_cast<int>(
      count < 0 && field == kInterOpThreads ? 1 : std::clamp<int64_t>(count, 0, kMostThreads));
}

// A process's sessions share each GPU's allocator and streams, and must number the GPUs alike.
std::string GpuFields(std::string_view config) {
  std::string fields;
  for (const ConfigField number : {kDeviceCount, kGpuOptions}) {
    for (const std::string_view value : wire::ReadAll(config, number))
      fields += wire::Bytes(number, std::string(value));
  }
  return fields;
}

}  // namespace

ThreadSettings ReadThreadSettings(TF_OpKernelContext* context, bool is_on_gpu) {
  const Owned<TF_Status> status(tf.NewStatus());
  const Owned<TF_Buffer> buffer(tf.NewBuffer());
  tf.GetSerializedConfigProto(context, buffer.get(), status.get());
  std::string_view config;
  if (tf.GetCode(status.get()) == FRIT_OK) {
    config = {static_cast<const char*>(buffer->data), buffer->length};
  }
  return {ThreadCount(config, kIntraOpThreads, "TF_NUM_INTRAOP_THREADS"),
          ThreadCount(config, kInterOpThreads, "TF_NUM_INTEROP_THREADS"),
          is_on_gpu ? std::optional(GpuFields(config)) : std::nullopt};
}

std::string FallbackConfig(const ThreadSettings& threads) {
  using wire::Bytes, wire::Integer;
  enum Field : uint8_t {
    kKey = 1,
    kValue = 2,  // Of a map's entry.
    kOptimizerOptions = 3,
    kRewriteOptions = 10,  // Of GraphOptions.
    kOptimizerLevel = 3,
    kJitLevel = 5,          // Of OptimizerOptions.
    kDisableGrappler = 19,  // Of RewriterConfig.
    kPoolName = 2,          // Of ThreadPoolOptionProto.
  };
  // A GPU's kernels differ from the CPU's, as in what they make of an index that is out of range.
  const std::string gpus =
      threads.gpus.value_or(Bytes(kDeviceCount, Bytes(kKey, "GPU") + Integer(kValue, 0)));
  // The graph has been through TensorFlow's passes already.
  constexpr int kOff = -1;
  const std::string no_passes = Bytes(
      kGraphOptions,
      Bytes(kRewriteOptions, Integer(kDisableGrappler, 1)) +
          Bytes(kOptimizerOptions, Integer(kOptimizerLevel, kOff) + Integer(kJitLevel, kOff)));
  // A launch waits for the session on one of TensorFlow's inter-op threads, and all of those may be
  // waiting. So the sessions share a pool of their own.
  const std::string own_pool = Bytes(kInterOpPools, Bytes(kPoolName, "frit_fallback"));
  return gpus + Integer(kIntraOpThreads, threads.intra_op) +
         Integer(kInterOpThreads, threads.inter_op) + Integer(kAllowSoftPlacement, 1) + no_passes +
         own_pool;
}

}  // namespace frit::plugin
