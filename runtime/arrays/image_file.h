#pragma once

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "runtime/tensor/tensor.h"

namespace frit {

struct ImageOptions {
  int channels = 0;  // Zero for as many as the file has.
  // Of JPEG files.
  int shrink_by = 1;
  bool fast_dct = true;
  bool smooth_chroma = true;
  // Of PNG files: gives uint16 instead of uint8.
  bool sixteen_bits = false;
};

// A JPEG or PNG file's pixels, as [height, width, channels].
absl::StatusOr<Tensor> DecodeImageFile(absl::string_view file, const ImageOptions& options);

}  // namespace frit
