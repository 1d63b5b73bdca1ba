#include "jit/tensorflow/session_config.h"

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>
#include <string_view>

#include "frit/frit.h"

namespace frit::plugin {
namespace {

// Fields of ConfigProto. The plugin links no protobuf, as TensorFlow has its own in the process.
enum ConfigField : uint8_t {
  kDeviceCount = 1,
  kIntraOpThreads = 2,
  kInterOpThreads = 5,
  kAllowSoftPlacement = 7,
  kGraphOptions = 10,
  kInterOpPools = 12,
};

int ThreadCount(std::string_view config, ConfigField field, const char* variable) {
  constexpr int64_t kMostThreads = 4096;
  int64_t count = 0;
  for (protozero::pbf_reader reader(config.data(), config.size()); reader.next(field);)
    count = reader.get_int32();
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
  using Writer = protozero::pbf_writer;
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
  std::string bytes;
  Writer config(bytes);
  {
    Writer no_gpus(config, kDeviceCount);
    no_gpus.add_string(kKey, "GPU");
    no_gpus.add_int32(kValue, 0);
  }
  config.add_int32(kIntraOpThreads, threads.intra_op);
  config.add_int32(kInterOpThreads, threads.inter_op);
  config.add_bool(kAllowSoftPlacement, true);
  {
    // The graph has been through TensorFlow's passes already.
    constexpr int kOff = -1;
    Writer graph(config, kGraphOptions);
    Writer(graph, kRewriteOptions).add_bool(kDisableGrappler, true);
    Writer optimizer(graph, kOptimizerOptions);
    optimizer.add_enum(kOptimizerLevel, kOff);
    optimizer.add_enum(kJitLevel, kOff);
  }
  // A launch waits for the session on one of TensorFlow's inter-op threads, and all of those may be
  // waiting. So the sessions share a pool of their own.
  Writer(config, kInterOpPools).add_string(kPoolName, "frit_fallback");
  return bytes;
}

}  // namespace frit::plugin
