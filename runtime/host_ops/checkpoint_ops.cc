#include <filesystem>

#include "absl/strings/str_format.h"
#include "runtime/base/status.h"
#include "runtime/checkpoints/checkpoint.h"
#include "runtime/files/file_access.h"
#include "runtime/files/file_io.h"
#include "runtime/host_ops/families.h"
#include "runtime/host_ops/host_kernel.h"

namespace frit {
namespace {

// The inputs that SaveV2 and RestoreV2 begin with.
struct SliceRequest {
  std::string prefix;
  std::vector<CheckpointEntry> entries;  // Without values.
};

absl::StatusOr<std::string> OneString(const Tensor& tensor, absl::string_view what) {
  if (tensor.size() == 1) return tensor.elements<std::string>()[0];
  return InvalidArgument(what, " must be one string, not ", tensor.TypeToString());
}

absl::StatusOr<SliceRequest> ParseRequest(const Node& node, std::span<const Tensor> inputs) {
  SliceRequest request;
  FRIT_ASSIGN_OR_RETURN(request.prefix, OneString(inputs[0], "the prefix"));
  const auto keys = inputs[1].elements<std::string>();
  const auto slices = inputs[2].elements<std::string>();
  const size_t count = node.attr<std::vector<DType>>("dtypes").size();
  if (keys.size() != count || slices.size() != count) {
    return InvalidArgument("there are ", count, " tensors, but ", keys.size(), " names and ",
                           slices.size(), " slices");
  }
  for (size_t i = 0; i < count; ++i) {
    request.entries.push_back({.key = keys[i]});
    if (slices[i].empty()) continue;
    FRIT_ASSIGN_OR_RETURN(request.entries[i].slice, ParseTensorSlice(slices[i]));
  }
  return request;
}

absl::Status Restore(const Node& node, KernelContext& context) {
  FRIT_ASSIGN_OR_RETURN(const SliceRequest request, ParseRequest(node, context.inputs));
  FRIT_RETURN_IF_ERROR(CheckCheckpointAccess(request.prefix, FileUse::kRead));
  FRIT_ASSIGN_OR_RETURN(const auto reader, CheckpointReader::Open(request.prefix));
  for (size_t i = 0; i < request.entries.size(); ++i) {
    const CheckpointEntry& entry = request.entries[i];
    Tensor& value = context.outputs[i];
    FRIT_ASSIGN_OR_RETURN(
        value, entry.slice ? reader->ReadSlice(entry.key, *entry.slice) : reader->Read(entry.key));
    if (value.dtype() != node.output_types[i]) {
      return InvalidArgument("tensor '", entry.key, "' of the checkpoint '", request.prefix,
                             "' is ", value.TypeToString(), ", but the graph expects ",
                             DTypeName(node.output_types[i]));
    }
  }
  return absl::OkStatus();
}

absl::Status Save(const Node& node, KernelContext& context) {
  FRIT_ASSIGN_OR_RETURN(SliceRequest request, ParseRequest(node, context.inputs));
  FRIT_RETURN_IF_ERROR(CheckCheckpointAccess(request.prefix, FileUse::kWrite));
  const std::span<Tensor> values = context.inputs.subspan(3);
  for (size_t i = 0; i < values.size(); ++i) request.entries[i].value = std::move(values[i]);
  return WriteCheckpoint(request.prefix, request.entries);
}

absl::Status Merge(const Node& node, KernelContext& context) {
  FRIT_ASSIGN_OR_RETURN(const std::string prefix, OneString(context.inputs[1], "the prefix"));
  FRIT_RETURN_IF_ERROR(CheckCheckpointAccess(prefix, FileUse::kWrite));
  std::vector<std::string> sources;
  for (const std::string& source : context.inputs[0].elements<std::string>()) {
    FRIT_RETURN_IF_ERROR(CheckCheckpointAccess(source, FileUse::kWrite));
    if (node.attr<bool>("allow_missing_files") && !FileExists(source + ".index")) continue;
    sources.push_back(source);
  }
  if (sources.empty())
    return InvalidArgument("there is no checkpoint to merge into '", prefix, "'");
  FRIT_RETURN_IF_ERROR(MergeCheckpoints(sources, prefix));
  if (!node.attr<bool>("delete_old_dirs")) return absl::OkStatus();
  for (const std::string& source : sources) {
    // Only an empty directory goes.
    std::error_code ignored;
    const std::filesystem::path directory = std::filesystem::path(source).parent_path();
    if (!std::filesystem::is_symlink(directory, ignored))
      std::filesystem::remove(directory, ignored);
  }
  return absl::OkStatus();
}

absl::Status ShardedFilename(const Node& /*node*/, KernelContext& context) {
  FRIT_ASSIGN_OR_RETURN(const std::string stem, OneString(context.inputs[0], "the basename"));
  FRIT_ASSIGN_OR_RETURN(const int64_t shard, ScalarInteger(context.inputs[1], "shard"));
  FRIT_ASSIGN_OR_RETURN(const int64_t count, ScalarInteger(context.inputs[2], "num_shards"));
  context.outputs[0] = Tensor::Scalar(absl::StrFormat("%s-%05d-of-%05d", stem, shard, count));
  return absl::OkStatus();
}

}  // namespace

void RegisterCheckpointOps(OpRegistry& registry) {
  registry.Add(
      "stateful RestoreV2(prefix: string, tensor_names: string, shape_and_slices: string)"
      " -> (tensors: dtypes) {dtypes: list(type)}",
      HostKernel(Restore));
  registry.Add(
      "stateful SaveV2(prefix: string, tensor_names: string, shape_and_slices: string,"
      " tensors: dtypes) -> () {dtypes: list(type)}",
      HostKernel(Save));
  registry.Add(
      "stateful MergeV2Checkpoints(checkpoint_prefixes: string, destination_prefix: string) -> ()"
      " {delete_old_dirs: bool = true, allow_missing_files: bool = false}",
      HostKernel(Merge));
  registry.Add(
      "ShardedFilename(basename: string, shard: i32, num_shards: i32) -> (filename: string)",
      CheapHostKernel(ShardedFilename));
}

}  // namespace frit
