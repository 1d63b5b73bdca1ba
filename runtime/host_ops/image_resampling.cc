// Cropping, and the resizes that have no lowering. Each samples rows and columns separately, so
// they differ only in which inputs and weights make an output position.

#include <algorithm>
#include <cmath>
#include <numbers>

#include "runtime/device/thread_pool.h"
#include "runtime/host_ops/arrays.h"
#include "runtime/host_ops/families.h"

namespace frit {
namespace {

struct Tap {
  int64_t index;
  float weight;
};
using Taps = absl::InlinedVector<Tap, 4>;
// For each output position along an axis. One with no taps lies outside the image.
using Sampling = std::vector<Taps>;

// Writes one output row.
void SampleRow(const float* image, int64_t width, int64_t channels, const Taps& rows,
               const Sampling& columns, float outside, float* result) {
  for (const Taps& taps : columns) {
    std::fill_n(result, channels, rows.empty() || taps.empty() ? outside : 0);
    for (const Tap& row : rows) {
      for (const Tap& column : taps) {
        const float* pixel = image + (row.index * width + column.index) * channels;
        const float weight = row.weight * column.weight;
        for (int64_t c = 0; c < channels; ++c) result[c] += weight * pixel[c];
      }
    }
    result += channels;
  }
}

absl::StatusOr<Tensor> AllocateResult(const Tensor& images, const Tensor& size,
                                      std::optional<int64_t> count) {
  FRIT_RETURN_IF_ERROR(RequireRank(images, 4, "the image"));
  FRIT_RETURN_IF_ERROR(RequireShape(size, {2}, "the size"));
  const Dims extents = size.ToDims();
  if (extents[0] <= 0 || extents[1] <= 0)
    return InvalidArgument("output dimensions must be positive");
  if (images.dim(1) == 0 || images.dim(2) == 0)
    return InvalidArgument("image dimensions must be positive");
  return Tensor::Allocate(DType::kFloat32,
                          {count.value_or(images.dim(0)), extents[0], extents[1], images.dim(3)});
}

// `first` and `last` are fractions of the image.
Sampling CropSampling(float first, float last, int64_t extent, int64_t size, bool is_nearest) {
  const auto end = static_cast<float>(extent - 1);
  const float step = size > 1 ? (last - first) * end / static_cast<float>(size - 1) : 0;
  Sampling sampling(size);
  for (int64_t i = 0; i < size; ++i) {
    const float at =
        size > 1 ? first * end + static_cast<float>(i) * step : 0.5F * (first + last) * end;
    if (!(at >= 0 && at <= end)) continue;
    const auto index = [&](float rounded) {
      return std::min(static_cast<int64_t>(rounded), extent - 1);
    };
    const float fraction = at - std::floor(at);
    sampling[i] =
        is_nearest ? Taps{{index(std::round(at)), 1}}
                   : Taps{{index(std::floor(at)), 1 - fraction}, {index(std::ceil(at)), fraction}};
  }
  return sampling;
}

absl::Status CropAndResize(const Node& node, KernelContext& context, ThreadPool& pool) {
  const Tensor images = ConvertNumbers(context.inputs[0], DType::kFloat32);
  const Indices sources = ToIndices(context.inputs[2]);
  const auto boxes = context.inputs[1].elements<float>();
  if (!boxes.empty() || !sources.empty()) {
    FRIT_RETURN_IF_ERROR(RequireRank(context.inputs[2], 1, "box_index"));
    FRIT_RETURN_IF_ERROR(RequireShape(context.inputs[1], {std::ssize(sources), 4}, "boxes"));
  }
  Tensor& crops = context.outputs[0];
  FRIT_ASSIGN_OR_RETURN(crops, AllocateResult(images, context.inputs[3], sources.size()));
  if (std::ranges::any_of(sources,
                          [&](int64_t image) { return image < 0 || image >= images.dim(0); })) {
    return OutOfRange("box_index has values outside [0, batch_size)");
  }
  if (!std::ranges::all_of(boxes, [](float corner) { return std::isfinite(corner); })) {
    return InvalidArgument("Boxes contains at least one element that is not finite");
  }
  if (crops.size() == 0) return absl::OkStatus();
  const bool is_nearest = node.attr<std::string>("method") == "nearest";
  const float outside = node.attr<float>("extrapolation_value");
  const Dims image_strides = RowMajorStrides(images.shape());
  const Dims crop_strides = RowMajorStrides(crops.shape());
  pool.ParallelFor(crops.dim(0), [&](int64_t crop) {
    const float* box = &boxes[4 * crop];
    const Sampling rows = CropSampling(box[0], box[2], images.dim(1), crops.dim(1), is_nearest);
    const Sampling columns = CropSampling(box[1], box[3], images.dim(2), crops.dim(2), is_nearest);
    for (int64_t y = 0; y < crops.dim(1); ++y) {
      SampleRow(&images.elements<float>()[sources[crop] * image_strides[0]], images.dim(2),
                images.dim(3), rows[y], columns, outside,
                &crops.mutable_elements<float>()[crop * crop_strides[0] + y * crop_strides[1]]);
    }
  });
  return absl::OkStatus();
}

// The taps of output position `i`, where `scale` input positions go to one output position.
using TapFunction = Taps (*)(const Node& node, int64_t i, float scale, int64_t extent);

Taps AreaTaps(const Node& /*node*/, int64_t i, float scale, int64_t extent) {
  const float begin = static_cast<float>(i) * scale;
  const float end = static_cast<float>(i + 1) * scale;
  Taps taps;
  for (auto index = static_cast<int64_t>(begin); static_cast<float>(index) < end; ++index) {
    const float covered = std::min<float>(index + 1, end) - std::max<float>(index, begin);
    taps.push_back({std::min(index, extent - 1), covered / scale});
  }
  return taps;
}

double KeysCubic(double a, double x) {
  return x <= 1 ? ((a + 2) * x - (a + 3)) * x * x + 1 : ((a * x - 5 * a) * x + 8 * a) * x - 4 * a;
}

// TensorFlow reads the cubic from a table, so the fraction is rounded to the table's step.
// With half-pixel centres its shape differs, and taps outside the image are dropped, not clamped.
Taps CubicTaps(const Node& node, int64_t i, float scale, int64_t extent) {
  constexpr float kTableSize = 1024;
  const bool is_centred = node.attr<bool>("half_pixel_centers");
  const float at =
      is_centred ? (static_cast<float>(i) + 0.5F) * scale - 0.5F : static_cast<float>(i) * scale;
  const double fraction = std::nearbyint((at - std::floor(at)) * kTableSize) / kTableSize;
  const double a = is_centred ? -0.5 : -0.75;
  Taps taps;
  float total = 0;
  for (int offset = -1; offset <= 2; ++offset) {
    const int64_t index = static_cast<int64_t>(std::floor(at)) + offset;
    if (is_centred && (index < 0 || index >= extent)) continue;
    const double weight = KeysCubic(a, std::abs(offset - fraction));
    taps.push_back({std::clamp<int64_t>(index, 0, extent - 1), static_cast<float>(weight)});
    total += taps.back().weight;
  }
  for (Tap& tap : taps) tap.weight /= is_centred ? total : 1;
  return taps;
}

Sampling ResizeSampling(const Node& node, TapFunction taps, int64_t extent, int64_t size) {
  const int64_t margin = node.attr<bool>("align_corners") && size > 1 ? 1 : 0;
  const float scale = static_cast<float>(extent - margin) / static_cast<float>(size - margin);
  Sampling sampling(size);
  for (int64_t i = 0; i < size; ++i) sampling[i] = taps(node, i, scale, extent);
  return sampling;
}

// The taps of one axis, given the extents of the input and the output.
using AxisSampler = absl::FunctionRef<Sampling(int axis, int64_t extent, int64_t size)>;

absl::Status Resample(KernelContext& context, ThreadPool& pool, AxisSampler sample) {
  const Tensor images = ConvertNumbers(context.inputs[0], DType::kFloat32);
  Tensor& result = context.outputs[0];
  FRIT_ASSIGN_OR_RETURN(result, AllocateResult(images, context.inputs[1], std::nullopt));
  const int64_t channels = images.dim(3);
  if (channels == 0) return InvalidArgument("image must have at least one channel");
  if (result.size() == 0) return absl::OkStatus();
  const Sampling rows = sample(0, images.dim(1), result.dim(1));
  const Sampling columns = sample(1, images.dim(2), result.dim(2));
  const int64_t row_size = images.dim(2) * channels;
  const Taps only = {{0, 1}};
  pool.ParallelFor(result.dim(0) * result.dim(1), [&](int64_t row) {
    // Blends whole rows first, as if each were one pixel, so that taps add up and do not multiply.
    std::vector<float> blend(row_size);
    SampleRow(&images.elements<float>()[row / result.dim(1) * images.dim(1) * row_size], 1,
              row_size, rows[row % result.dim(1)], {only}, 0, blend.data());
    SampleRow(blend.data(), images.dim(2), channels, only, columns, 0,
              &result.mutable_elements<float>()[row * result.dim(2) * channels]);
  });
  return absl::OkStatus();
}

absl::Status Resize(TapFunction taps, const Node& node, KernelContext& context, ThreadPool& pool) {
  if (taps == CubicTaps && node.attr<bool>("half_pixel_centers") &&
      node.attr<bool>("align_corners")) {
    return InvalidArgument("If half_pixel_centers is True, align_corners must be False.");
  }
  return Resample(context, pool, [&](int /*axis*/, int64_t extent, int64_t size) {
    return ResizeSampling(node, taps, extent, size);
  });
}

// A weight for each distance from the sample's position, up to a radius.
struct Filter {
  const char* name;
  float radius;
  double (*weight)(double distance);
};

template <int kRadius>
double Lanczos(double x) {
  const double angle = std::numbers::pi * x;
  return x <= 1e-3 ? 1 : kRadius * std::sin(angle) * std::sin(angle / kRadius) / (angle * angle);
}

double Mitchell(double x) {
  return x < 1 ? (7.0 / 6 * x - 2) * x * x + 8.0 / 9
               : ((-7.0 / 18 * x + 2) * x - 10.0 / 3) * x + 16.0 / 9;
}

constexpr Filter kFilters[] = {
    {"lanczos1", 1, Lanczos<1>},
    {"lanczos3", 3, Lanczos<3>},
    {"lanczos5", 5, Lanczos<5>},
    {"gaussian", 1.5, [](double x) { return x < 1.5 ? std::exp(-2 * x * x) : 0; }},
    {"box", 1, [](double x) { return x < 0.5    ? 1
                                     : x == 0.5 ? 0.5
                                                : 0; }},
    {"triangle", 1, [](double x) { return 1 - x; }},
    {"keyscubic", 2, [](double x) { return KeysCubic(-0.5, x); }},
    {"mitchellcubic", 2, Mitchell},
};

// `spread` widens the filter.
Taps FilterTaps(const Filter& filter, float at, float spread, int64_t extent) {
  if (!(at >= 0 && at <= static_cast<float>(extent))) return {};
  const auto clamp = [&](float index) {
    return static_cast<int64_t>(std::clamp<double>(index, 0, extent - 1));
  };
  const int64_t last = clamp(std::floor(at + filter.radius * spread - 0.5F));
  Taps taps;
  float total = 0;
  for (int64_t index = clamp(std::ceil(at - filter.radius * spread - 0.5F)); index <= last;
       ++index) {
    const float distance = std::abs((static_cast<float>(index) + 0.5F - at) * (1 / spread));
    if (distance > filter.radius) continue;
    total += taps.emplace_back(Tap{index, static_cast<float>(filter.weight(distance))}).weight;
  }
  for (Tap& tap : taps) tap.weight = total == 0 ? 0 : tap.weight / total;
  return taps;
}

absl::Status ScaleAndTranslate(const Node& node, KernelContext& context, ThreadPool& pool) {
  const auto& name = node.attr<std::string>("kernel_type");
  const auto* filter = std::ranges::find(kFilters, name, &Filter::name);
  if (filter == std::end(kFilters)) return InvalidArgument("Unrecognized kernel type: ", name);
  FRIT_RETURN_IF_ERROR(RequireShape(context.inputs[2], {2}, "scale"));
  FRIT_RETURN_IF_ERROR(RequireShape(context.inputs[3], {2}, "translation"));
  const auto scales = context.inputs[2].elements<float>();
  if (!(scales[0] > 0 && scales[1] > 0)) return InvalidArgument("Scale must be greater than zero.");
  return Resample(context, pool, [&](int axis, int64_t extent, int64_t size) {
    const float step = 1 / scales[axis];
    const float origin = -step * context.inputs[3].elements<float>()[axis];
    const float spread = node.attr<bool>("antialias") ? std::max(step, 1.0F) : 1;
    Sampling sampling(size);
    for (int64_t i = 0; i < size; ++i) {
      sampling[i] =
          FilterTaps(*filter, (static_cast<float>(i) + 0.5F) * step + origin, spread, extent);
    }
    return sampling;
  });
}

}  // namespace

void RegisterResamplingOps(OpRegistry& registry) {
  registry.Add(
      "CropAndResize(image: T, boxes: f32, box_ind: i32, crop_size: i32) -> (crops: f32)"
      " {T: real, method: 'bilinear'|'nearest' = 'bilinear', extrapolation_value: float = 0}",
      ParallelHostKernel(CropAndResize));
  registry.Add(
      "ResizeArea(images: T, size: i32) -> (resized_images: f32) {T: real, align_corners: bool = "
      "false}",
      ParallelHostKernel(std::bind_front(Resize, AreaTaps)));
  registry.Add(
      "ResizeBicubic(images: T, size: i32) -> (resized_images: f32) {T: real, align_corners: bool "
      "= false, half_pixel_centers: bool = false}",
      ParallelHostKernel(std::bind_front(Resize, CubicTaps)));
  registry.Add(
      "ScaleAndTranslate(images: T, size: i32, scale: f32, translation: f32) -> (resized_images: "
      "f32)"
      " {T: real, kernel_type: string = 'lanczos3', antialias: bool = true}",
      ParallelHostKernel(ScaleAndTranslate));
}

}  // namespace frit
