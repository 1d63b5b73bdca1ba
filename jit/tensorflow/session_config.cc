// A ConfigProto is read and written by hand, so that the plugin needs no protobuf.

#include "jit/tensorflow/session_config.h"

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <string_view>

#include "frit/frit.h"

namespace frit::plugin {
namespace {

enum WireType { kVarint = 0, kFixed64 = 1, kDelimited = 2, kFixed32 = 5 };

enum ConfigField {
  kDeviceCount = 1,
  kIntraOpThreads = 2,
  kInterOpThreads = 5,
  kAllowSoftPlacement = 7,
  kGraphOptions = 10,
  kInterOpPools = 12,
};

uint64_t TakeVarint(std::string_view& bytes) {
  uint64_t value = 0;
  for (int shift = 0; shift < 64 && !bytes.empty(); shift += 7) {
    const auto byte = static_cast<uint8_t>(bytes.front());
    bytes.remove_prefix(1);
    value |= uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) break;
  }
  return value;
}

// Zero if the message lacks it.
int IntegerField(std::string_view message, uint64_t field) {
  int value = 0;
  while (!message.empty()) {
    const uint64_t tag = TakeVarint(message);
    const uint64_t type = tag & 7;
    uint64_t length = type == kFixed64 ? 8 : 4;
    if (type == kVarint || type == kDelimited) length = TakeVarint(message);
    if (type != kVarint) {
      message.remove_prefix(std::min<uint64_t>(length, message.size()));
    } else if (tag >> 3 == field) {
      value = static_cast<int>(length);
    }
  }
  return value;
}

std::string Varint(uint64_t value) {
  std::string bytes;
  for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
  return bytes += static_cast<char>(value);
}

std::string Field(int number, int64_t value) {
  return Varint((number << 3) | kVarint) + Varint(value);
}

std::string Field(int number, const std::string& bytes) {
  return Varint((number << 3) | kDelimited) + Varint(bytes.size()) + bytes;
}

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
