#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"

// The messages of frit_service.proto.
namespace frit {

inline constexpr const char* kCompileRoute = "/v1/compile";
inline constexpr const char* kProtobufType = "application/x-protobuf";
// A message with more kernels is malformed, since each would cost far more memory than its bytes.
inline constexpr size_t kMaxKernelsPerMessage = 4096;
inline constexpr size_t kMaxResponseBytes = size_t{64} << 20;

struct CompileRequest {
  std::string compiler;
  std::vector<std::string> kernels;  // See KernelSource.
};

std::string EncodeCompileRequest(const CompileRequest& request);
std::optional<CompileRequest> DecodeCompileRequest(absl::string_view bytes);

std::string EncodeCompileResponse(const std::vector<absl::string_view>& signed_entries);
std::optional<std::vector<std::string>> DecodeCompileResponse(absl::string_view bytes);

}  // namespace frit
