// Reading files, and decoding images from them. Each decoding op takes either format.

#include "runtime/arrays/image_file.h"
#include "runtime/files/file_access.h"
#include "runtime/host_ops/arrays.h"
#include "runtime/host_ops/families.h"

namespace frit {
namespace {

absl::StatusOr<ImageOptions> ReadOptions(const Node& node) {
  const int64_t channels = node.attr<int64_t>("channels");
  if (channels < 0 || channels == 2 || channels > 4)
    return InvalidArgument("channels must be 0, 1, 3 or 4, got ", channels);
  ImageOptions options = {.channels = static_cast<int>(channels),
                          .sixteen_bits = node.output_types[0] != DType::kUInt8};
  if (node.op != "DecodeJpeg") return options;
  const int64_t ratio = node.attr<int64_t>("ratio");
  if (ratio != 1 && ratio != 2 && ratio != 4 && ratio != 8)
    return InvalidArgument("ratio must be 1, 2, 4 or 8, got ", ratio);
  options.shrink_by = static_cast<int>(ratio);
  options.fast_dct = node.attr<std::string>("dct_method") != "INTEGER_ACCURATE";
  options.smooth_chroma = node.attr<bool>("fancy_upscaling");
  return options;
}

absl::Status DecodeImage(const Node& node, KernelContext& context) {
  FRIT_RETURN_IF_ERROR(RequireRank(context.inputs[0], 0, "contents"));
  FRIT_ASSIGN_OR_RETURN(const ImageOptions options, ReadOptions(node));
  FRIT_ASSIGN_OR_RETURN(const Tensor decoded,
                        DecodeImageFile(ElementBytes(context.inputs[0], 0), options));
  Tensor& image = context.outputs[0] = ConvertNumbers(decoded, node.output_types[0]);
  if (image.dtype() == DType::kFloat32) {
    const float scale = decoded.dtype() == DType::kUInt8 ? 1.0F / UINT8_MAX : 1.0F / UINT16_MAX;
    for (float& value : image.mutable_elements<float>()) value *= scale;
  } else if (image.dtype() != decoded.dtype()) {
    for (uint16_t& value : image.mutable_elements<uint16_t>()) value <<= 8;
  }
  return absl::OkStatus();
}

absl::Status ReadWholeFile(const Node& /*node*/, KernelContext& context) {
  FRIT_ASSIGN_OR_RETURN(const std::string path, ScalarString(context.inputs[0], "filename"));
  FRIT_ASSIGN_OR_RETURN(context.outputs[0], Tensor::Allocate(DType::kString, {}));
  FRIT_ASSIGN_OR_RETURN(context.outputs[0].mutable_elements<std::string>()[0],
                        ReadGrantedFile(path));
  return absl::OkStatus();
}

}  // namespace

void RegisterImageFileOps(OpRegistry& registry) {
  registry.Add("stateful ReadFile(filename: string) -> (contents: string)",
               HostKernel(ReadWholeFile));
  registry.Add(
      "DecodeJpeg(contents: string) -> (image: u8) {channels: int = 0, ratio: int = 1,"
      " fancy_upscaling: bool = true, dct_method: ''|'INTEGER_FAST'|'INTEGER_ACCURATE' = ''}",
      HostKernel(DecodeImage));
  registry.Add(
      "DecodePng(contents: string) -> (image: dtype) {channels: int = 0, dtype: u8|u16 = u8}",
      HostKernel(DecodeImage));
  registry.Add(
      "DecodeImage(contents: string) -> (image: dtype) {channels: int = 0, dtype: u8|u16|f32 = u8}",
      HostKernel(DecodeImage));
}

}  // namespace frit
