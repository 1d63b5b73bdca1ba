// Non-maximum suppression: choosing the best boxes that do not overlap better ones.

#include <algorithm>
#include <cmath>
#include <limits>
#include <queue>
#include <tuple>

#include "runtime/host_ops/arrays.h"
#include "runtime/host_ops/families.h"

namespace frit {
namespace {

struct Box {
  // From any two opposite corners.
  explicit Box(const float* corners)
      : top(std::min(corners[0], corners[2])),
        left(std::min(corners[1], corners[3])),
        bottom(std::max(corners[0], corners[2])),
        right(std::max(corners[1], corners[3])),
        area((bottom - top) * (right - left)) {}

  float top, left, bottom, right, area;
};

float IntersectionOverUnion(const Box& a, const Box& b) {
  if (a.area <= 0 || b.area <= 0) return 0;
  const float common = std::max(std::min(a.bottom, b.bottom) - std::max(a.top, b.top), 0.0F) *
                       std::max(std::min(a.right, b.right) - std::max(a.left, b.left), 0.0F);
  return common / (a.area + b.area - common);
}

struct SelectionLimits {
  int64_t count = 0;
  float overlap = 0;
  float score = std::numeric_limits<float>::lowest();
  // If positive, overlap lowers a box's score by a Gaussian instead of ruling it out.
  float sigma = 0;
};

struct Candidate {
  float score;
  int64_t index;
  size_t compared = 0;  // With how many of the chosen boxes.

  bool operator<(const Candidate& other) const {
    return score < other.score || (score == other.score && index > other.index);
  }
};

// Boxes lie `box_stride` floats apart, and scores `score_stride`. Gives the chosen, best first.
std::vector<Candidate> Suppress(const float* boxes, int64_t box_stride, const float* scores,
                                int64_t score_stride, int64_t count,
                                const SelectionLimits& limits) {
  std::priority_queue<Candidate> queue;
  for (int64_t i = 0; i < count; ++i) {
    if (scores[i * score_stride] > limits.score) queue.push({scores[i * score_stride], i});
  }
  std::vector<Candidate> chosen;
  std::vector<Box> chosen_boxes;
  while (!queue.empty() && std::ssize(chosen) < limits.count) {
    Candidate next = queue.top();
    queue.pop();
    const Box box(boxes + next.index * box_stride);
    const float original_score = next.score;
    bool is_out = false;
    for (size_t i = chosen.size(); i-- > next.compared && !is_out;) {
      const float overlap = IntersectionOverUnion(box, chosen_boxes[i]);
      if (limits.sigma > 0) next.score *= std::exp(-0.5F / limits.sigma * overlap * overlap);
      is_out = limits.sigma > 0 ? !(next.score > limits.score) : overlap > limits.overlap;
    }
    if (is_out) continue;
    next.compared = chosen.size();
    if (next.score == original_score) {
      chosen.push_back(next);
      chosen_boxes.push_back(box);
    } else {
      queue.push(next);
    }
  }
  return chosen;
}

// Later versions of the op take more of the limits as inputs, in this order.
absl::StatusOr<SelectionLimits> ReadLimits(const Node& node, const Tensor& count,
                                           std::span<const Tensor> rest) {
  SelectionLimits limits;
  FRIT_ASSIGN_OR_RETURN(limits.count, ScalarInteger(count, "max_output_size"));
  if (rest.empty()) limits.overlap = node.attr<float>("iou_threshold");
  const std::pair<const char*, float*> fields[] = {{"iou_threshold", &limits.overlap},
                                                   {"score_threshold", &limits.score},
                                                   {"soft_nms_sigma", &limits.sigma}};
  for (size_t i = 0; i < rest.size(); ++i) {
    FRIT_ASSIGN_OR_RETURN(*fields[i].second, ScalarFloat(rest[i], fields[i].first));
  }
  if (limits.count < 0) return InvalidArgument("max_output_size must be non-negative");
  if (!(limits.overlap >= 0 && limits.overlap <= 1))
    return InvalidArgument("iou_threshold must be in [0, 1]");
  if (!(limits.sigma >= 0)) return InvalidArgument("soft_nms_sigma must be >= 0");
  return limits;
}

absl::Status NonMaxSuppression(const Node& node, KernelContext& context) {
  const Tensor boxes = ConvertNumbers(context.inputs[0], DType::kFloat32);
  const Tensor scores = ConvertNumbers(context.inputs[1], DType::kFloat32);
  FRIT_RETURN_IF_ERROR(RequireRank(scores, 1, "scores"));
  FRIT_RETURN_IF_ERROR(RequireShape(boxes, {scores.size(), 4}, "boxes"));
  FRIT_ASSIGN_OR_RETURN(const SelectionLimits limits,
                        ReadLimits(node, context.inputs[2], context.inputs.subspan(3)));
  const std::vector<Candidate> chosen = Suppress(
      boxes.elements<float>().data(), 4, scores.elements<float>().data(), 1, scores.size(), limits);

  const bool is_padded = context.outputs.size() > 1 && node.attr<bool>("pad_to_max_output_size");
  const Shape shape = {is_padded ? limits.count : std::ssize(chosen)};
  FRIT_ASSIGN_OR_RETURN(context.outputs[0], Tensor::Zeros(DType::kInt32, shape));
  FRIT_ASSIGN_OR_RETURN(Tensor final_scores, Tensor::Zeros(DType::kFloat32, shape));
  for (size_t i = 0; i < chosen.size(); ++i) {
    context.outputs[0].mutable_elements<int32_t>()[i] = static_cast<int32_t>(chosen[i].index);
    final_scores.mutable_elements<float>()[i] = chosen[i].score;
  }
  if (context.outputs.size() > 2)
    context.outputs[1] = ConvertNumbers(final_scores, node.output_types[1]);
  if (context.outputs.size() > 1)
    context.outputs.back() = Tensor::Scalar(static_cast<int32_t>(chosen.size()));
  return absl::OkStatus();
}

struct Detection {
  float score;
  int64_t category;
  const float* corners;
};

// One image's detections of all classes, best first. Its boxes may be shared by the classes.
std::vector<Detection> Detect(const Tensor& boxes, const Tensor& scores, int64_t image,
                              const SelectionLimits& limits) {
  const int64_t count = scores.dim(1);
  const int64_t classes = scores.dim(2);
  const int64_t box_stride = 4 * boxes.dim(2);
  std::vector<Detection> detections;
  for (int64_t category = 0; count > 0 && category < classes; ++category) {
    const float* first_box =
        &boxes.elements<float>()[image * count * box_stride + 4 * (category % boxes.dim(2))];
    const float* first_score = &scores.elements<float>()[image * count * classes + category];
    for (const Candidate& chosen :
         Suppress(first_box, box_stride, first_score, classes, count, limits)) {
      detections.push_back({chosen.score, category, first_box + chosen.index * box_stride});
    }
  }
  std::ranges::sort(detections, {}, [](const Detection& detection) {
    return std::tuple(-detection.score, detection.category, detection.corners);
  });
  return detections;
}

absl::Status CombinedSuppression(const Node& node, KernelContext& context) {
  const Tensor& boxes = context.inputs[0];
  const Tensor& scores = context.inputs[1];
  FRIT_RETURN_IF_ERROR(RequireRank(boxes, 4, "boxes"));
  FRIT_RETURN_IF_ERROR(RequireRank(scores, 3, "scores"));
  const int64_t images = scores.dim(0);
  FRIT_RETURN_IF_ERROR(RequireShape(
      boxes, {images, scores.dim(1), boxes.dim(2) == 1 ? 1 : scores.dim(2), 4}, "boxes"));
  FRIT_ASSIGN_OR_RETURN(const SelectionLimits limits,
                        ReadLimits(node, context.inputs[2], context.inputs.subspan(4)));
  FRIT_ASSIGN_OR_RETURN(int64_t width, ScalarInteger(context.inputs[3], "max_total_size"));
  if (limits.count == 0 || width <= 0)
    return InvalidArgument("max_output_size_per_class and max_total_size must be positive");
  if (node.attr<bool>("pad_per_class"))
    width = std::min(width, limits.count * std::min(width, scores.dim(2)));

  const Shape shapes[] = {{images, width, 4}, {images, width}, {images, width}, {images}};
  for (int i = 0; i < 4; ++i) {
    FRIT_ASSIGN_OR_RETURN(context.outputs[i], Tensor::Zeros(node.output_types[i], shapes[i]));
  }
  const bool clips = node.attr<bool>("clip_boxes");
  for (int64_t image = 0; image < images; ++image) {
    std::vector<Detection> detections = Detect(boxes, scores, image, limits);
    detections.resize(std::min(width, std::ssize(detections)));
    int64_t slot = image * width;
    for (const Detection& detection : detections) {
      std::transform(detection.corners, detection.corners + 4,
                     &context.outputs[0].mutable_elements<float>()[4 * slot],
                     [&](float corner) { return clips ? std::clamp(corner, 0.0F, 1.0F) : corner; });
      context.outputs[1].mutable_elements<float>()[slot] = detection.score;
      context.outputs[2].mutable_elements<float>()[slot++] = static_cast<float>(detection.category);
    }
    context.outputs[3].mutable_elements<int32_t>()[image] = static_cast<int32_t>(detections.size());
  }
  return absl::OkStatus();
}

}  // namespace

void RegisterBoxOps(OpRegistry& registry) {
  const KernelFactory kernel = HostKernel(NonMaxSuppression);
  const std::string inputs =
      "(boxes: T, scores: T, max_output_size: i32, iou_threshold: T_threshold";
  const std::string attrs = " {T: f16|f32 = f32, T_threshold: f16|f32 = f32";
  registry.Add(
      "NonMaxSuppression(boxes: f32, scores: f32, max_output_size: i32) -> (selected_indices: i32) "
      "{iou_threshold: float = 0.5}",
      kernel);
  registry.Add("NonMaxSuppressionV2" + inputs + ") -> (selected_indices: i32)" + attrs + "}",
               kernel);
  registry.Add("NonMaxSuppressionV3" + inputs +
                   ", score_threshold: T_threshold) -> (selected_indices: i32)" + attrs + "}",
               kernel);
  registry.Add(
      "NonMaxSuppressionV4" + inputs +
          ", score_threshold: T_threshold) -> (selected_indices: i32, valid_outputs: i32)" + attrs +
          ", pad_to_max_output_size: bool = false}",
      kernel);
  registry.Add(
      "NonMaxSuppressionV5(boxes: T, scores: T, max_output_size: i32, iou_threshold: T, "
      "score_threshold: T, soft_nms_sigma: T)"
      " -> (selected_indices: i32, selected_scores: T, valid_outputs: i32) {T: f16|f32 = f32, "
      "pad_to_max_output_size: bool = false}",
      kernel);
  registry.Add(
      "CombinedNonMaxSuppression(boxes: f32, scores: f32, max_output_size_per_class: i32, "
      "max_total_size: i32,"
      " iou_threshold: f32, score_threshold: f32) -> (nmsed_boxes: f32, nmsed_scores: f32, "
      "nmsed_classes: f32,"
      " valid_detections: i32) {pad_per_class: bool = false, clip_boxes: bool = true}",
      HostKernel(CombinedSuppression));
}

}  // namespace frit
