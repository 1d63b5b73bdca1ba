#include "jit/service/protocol.h"

#include "jit/service/frit_service.pb.h"

namespace frit {

std::string EncodeCompileRequest(const CompileRequest& request) {
  service::Request message;
  message.set_compiler(request.compiler);
  for (const std::string& kernel : request.kernels) message.add_kernels(kernel);
  return message.SerializeAsString();
}

std::optional<CompileRequest> DecodeCompileRequest(absl::string_view bytes) {
  service::Request message;
  if (!message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) return std::nullopt;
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
  if (!message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) return std::nullopt;
  return std::vector<std::string>(message.entries().begin(), message.entries().end());
}

}  // namespace frit
