#include "jit/engine/protocol/protocol.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>

#include "jit/engine/protocol/frit_service.pb.h"

namespace frit {
namespace {

bool Parse(absl::string_view bytes, size_t max_fields, google::protobuf::MessageLite& message) {
  const int size = static_cast<int>(bytes.size());
  google::protobuf::io::CodedInputStream fields(reinterpret_cast<const uint8_t*>(bytes.data()),
                                                size);
  for (size_t count = 1; const uint32_t tag = fields.ReadTag(); ++count) {
    if (count > max_fields || !google::protobuf::internal::WireFormatLite::SkipField(&fields, tag))
      return false;
  }
  return message.ParseFromArray(bytes.data(), size);
}

}  // namespace

std::string EncodeCompileRequest(const CompileRequest& request) {
  service::Request message;
  message.set_compiler(request.compiler);
  for (const std::string& kernel : request.kernels) message.add_kernels(kernel);
  return message.SerializeAsString();
}

std::optional<CompileRequest> DecodeCompileRequest(absl::string_view bytes) {
  service::Request message;
  if (!Parse(bytes, 1 + kMaxKernelsPerMessage, message)) return std::nullopt;
  return CompileRequest{message.compiler(), {message.kernels().begin(), message.kernels().end()}};
}

std::string EncodeCompileResponse(const std::vector<absl::string_view>& signed_entries) {
  service::Response message;
  for (const absl::string_view entry : signed_entries)
    message.add_entries(entry.data(), entry.size());
  return message.SerializeAsString();
}

std::optional<std::vector<std::string>> DecodeCompileResponse(absl::string_view bytes) {
  service::Response message;
  if (!Parse(bytes, kMaxKernelsPerMessage, message)) return std::nullopt;
  return std::vector<std::string>(message.entries().begin(), message.entries().end());
}

}  // namespace frit
