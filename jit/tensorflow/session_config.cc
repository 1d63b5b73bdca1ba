#include "jit/tensorflow/session_config.h"

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <string_view>

#include "frit/frit.h"
#include "jit/tensorflow/wire_format.h"

namespace frit::plugin {
namespace {

enum ConfigField {
  kDeviceCount = 1,
  kIntraOpThreads = 2,
  kInterOpThreads = 5,
  kAllowSoftPlacement = 7,
  kGraphOptions = 10,
  kInterOpPools = 12,
};

int ThreadCount(std::string_view config, ConfigField field, const char* variable) {
  constexpr int64_t kMostThreads = 4096;
  int64_t count = IntegerField(config, field);
  if (const char* text = std::getenv(variable); count == 0 && text != nullptr) {
    count = std::strtol(text, nullptr, 10);
  }
  // A negative count of inter-op threads asks to run ops on the caller's.
  return static_cast<int>(
      count < 0 && field == kInterOpThreads ? 1 : std::clamp<int64_t>(count, 0, kMostThreads));
}

}  // namespace

ThreadSettings ReadThreadSettings(TF_OpKernelContext* context) {
  const Owned<TF_Status> status(tf.NewStatus());
  const Owned<TF_Buffer> buffer(tf.NewBuffer());
  tf.GetSerializedConfigProto(context, buffer.get(), status.get());
  std::string_view config;
  if (tf.GetCode(status.get()) == FRIT_OK) {
    config = {static_cast<const char*>(buffer->data), buffer->length};
  }
  return {ThreadCount(config, kIntraOpThreads, "TF_NUM_INTRAOP_THREADS"),
          ThreadCount(config, kInterOpThreads, "TF_NUM_INTEROP_THREADS")};
}

std::string FallbackConfig(const ThreadSettings& threads) {
  const std::string no_gpus = Field(1, "GPU") + Field(2, 0);
  // The graph has been through TensorFlow's passes already.
  const std::string level_zero_without_xla = Field(3, -1) + Field(5, -1);
  const std::string without_grappler = Field(19, 1);
  // A launch waits for the session on one of TensorFlow's inter-op threads, and all of those may be
  // waiting. So the sessions share a pool of their own.
  const std::string pool = Field(2, "frit_fallback");
  return Field(kDeviceCount, no_gpus) + Field(kIntraOpThreads, threads.intra_op) +
         Field(kInterOpThreads, threads.inter_op) + Field(kAllowSoftPlacement, 1) +
         Field(kGraphOptions, Field(3, level_zero_without_xla) + Field(10, without_grappler)) +
         Field(kInterOpPools, pool);
}

}  // namespace frit::plugin
