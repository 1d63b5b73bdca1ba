#include "jit/cli/quantization.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "frit/inspect.hpp"
#include "jit/cli/quantization_page.h"
#include "jit/cli/report.h"
#include "jit/cli/workload.h"

namespace frit::cli {
namespace {

constexpr double kTimingMs = 300;
constexpr size_t kLayersShown = 5;

// Of the last that is given; empty if none is.
std::string FlagValue(const CommandLine& line, const std::string& prefix) {
  for (const std::string& flag : std::views::reverse(line.flags())) {
    if (flag.starts_with(prefix)) return flag.substr(prefix.size());
  }
  return "";
}

// By set of inputs.
std::vector<Tensors> RunEachSet(Workload& workload, const char* activity) {
  std::vector<Tensors> outputs;
  for (size_t set = 0; set < workload.input_sets(); ++set) {
    workload.progress().Set(absl::StrCat(activity, " ", set + 1, " of ", workload.input_sets()));
    workload.Step(set);
    outputs.push_back(workload.outputs());
  }
  return outputs;
}

// How one output differs from float's, over all the sets.
struct Agreement {
  double squared_error = 0;
  double squared_norm = 0;
  int64_t rows = 0;  // Along its last axis, if there is a choice.
  int64_t rows_with_same_top = 0;

  double error() const { return squared_error == 0 ? 0 : std::sqrt(squared_error / squared_norm); }

  void Add(const Tensor& got, const Tensor& wanted) {
    if (wanted.dtype() != DType::kFloat32) return;
    if (got.shape() != wanted.shape()) {
      squared_error = INFINITY;
      return;
    }
    const std::span<const float> a = got.values<float>();
    const std::span<const float> b = wanted.values<float>();
    for (size_t i = 0; i < b.size(); ++i) {
      if (!std::isfinite(b[i])) continue;
      squared_error += std::isfinite(a[i]) ? std::pow(double{a[i]} - b[i], 2) : INFINITY;
      squared_norm += std::pow(double{b[i]}, 2);
    }
    const size_t width = wanted.shape().empty() ? 1 : wanted.shape().back();
    for (size_t start = 0; width > 1 && start < b.size(); start += width) {
      const auto top = [&](std::span<const float> all) {
        const auto row = all.subspan(start, width);
        return std::ranges::max_element(row) - row.begin();
      };
      ++rows;
      rows_with_same_top += top(a) == top(b) ? 1 : 0;
    }
  }
};

std::map<std::string, Agreement> Compare(const std::vector<Tensors>& got,
                                         const std::vector<Tensors>& wanted) {
  std::map<std::string, Agreement> outputs;
  for (size_t set = 0; set < wanted.size(); ++set) {
    for (const auto& [name, value] : wanted[set]) outputs[name].Add(got[set].at(name), value);
  }
  std::erase_if(outputs, [&](const auto& output) {
    return wanted[0].at(output.first).dtype() != DType::kFloat32;
  });
  return outputs;
}

// The model under one more flag.
struct Trial {
  enum Depth : uint8_t { kOutputs, kTime, kTimeAndLayers };

  Trial(const CommandLine& line, const std::string& flag, Depth depth) {
    Workload workload(line, {"--compile=strict", flag});
    workload.MakeUpMissingInputs(line, report);
    outputs = RunEachSet(workload, "running inputs");
    if (depth == kOutputs) return;
    workload.progress().Set("measuring");
    workload.KeepLastSet({});
    ms = Median(Repeat(workload, kTimingMs, 3));
    if (depth == kTime) return;
    workload.progress().Set("judging each layer");
    const Survey survey(workload.session());
    workload.Step(0);
    layers = Json::parse(survey.Layers());
  }

  Report report;
  std::vector<Tensors> outputs;
  double ms = 0;
  Json layers;
};

// The flag that keeps the fewest of the worst layers in float, for every output to be within
// `most`.
std::string KeepWorstLayers(const CommandLine& line, const Json& layers, const Trial& floats,
                            double most) {
  const auto flag_for = [&](size_t count) {
    std::vector<std::string> nodes;
    if (const std::string given = FlagValue(line, "--keep_float="); !given.empty())
      nodes.push_back(given);
    for (size_t i = 0; i < count; ++i) nodes.push_back(layers[i]["node"]);
    return "--keep_float=" + absl::StrJoin(nodes, ",");
  };
  const auto falls_short = [&](size_t count) {
    return std::ranges::any_of(
        Compare(Trial(line, flag_for(count), Trial::kOutputs).outputs, floats.outputs),
        [&](const auto& output) { return output.second.error() > most; });
  };
  const auto counts = std::views::iota(size_t{0}, layers.size());
  return flag_for(std::ranges::partition_point(counts, falls_short) - counts.begin());
}

void ReportOutputs(const std::map<std::string, Agreement>& outputs, Report& report) {
  report.json["outputs"] = Json::object();
  for (const auto& [name, output] : outputs) {
    Json& json = report.json["outputs"][name] = {{"error", output.error()}};
    std::string top;
    if (output.rows > 0) {
      json["top1_agreement"] =
          static_cast<double>(output.rows_with_same_top) / static_cast<double>(output.rows);
      top = absl::StrCat("; the top answer agrees in ", output.rows_with_same_top, " of ",
                         output.rows, " rows");
    }
    report.Line("output '%s': relative error %.2g%s", name, output.error(), top);
  }
}

void ReportLayers(const Json& layers, Report& report) {
  int64_t bytes = 0;
  int64_t float_bytes = 0;
  size_t quantized = 0;
  for (const Json& layer : layers) {
    bytes += layer["bytes"].get<int64_t>();
    float_bytes += layer["float_bytes"].get<int64_t>();
    quantized += layer["bytes"] != layer["float_bytes"] ? 1 : 0;
  }
  report.Line("weights: %.3g MB, against %.3g in float; %d of %d products are quantised",
              1e-6 * static_cast<double>(bytes), 1e-6 * static_cast<double>(float_bytes), quantized,
              layers.size());
  if (quantized > 0) report.Line("the layers that add most error:");
  for (size_t i = 0; i < std::min(quantized, kLayersShown); ++i) {
    report.Line("  %-8.2g %s", layers[i]["error"].get<double>(),
                layers[i]["node"].get<std::string>());
  }
  report.json.update({{"bytes", bytes}, {"float_bytes", float_bytes}, {"layers", layers}});
}

}  // namespace

void Calibrate(const CommandLine& line, Report& report) {
  if (!line.Has("output")) throw UsageError("expected -o RANGES.json");
  if (!line.Has("inputs"))
    throw UsageError("expected --inputs F.npz, like those that the model will be given");
  Workload workload(line, {"--compile=strict", "--quantize=off"});
  const Survey survey(workload.session());
  RunEachSet(workload, "calibrating on inputs");
  const std::string text = survey.Ranges();
  const size_t layers = Json::parse(text)["ranges"].size();
  report.Line("recorded the ranges of %d products, from %d sets of inputs", layers,
              workload.input_sets());
  report.json["ranges"] = layers;
  WriteFile(line, "output", text, report);
}

bool AsksToQuantize(const CommandLine& line) {
  const std::string mode = FlagValue(line, "--quantize=");
  return !mode.empty() && mode != "off";
}

void CheckQuantization(const CommandLine& line, Report& report) {
  const double most = line.PositiveNumber("max_error", 0);
  const std::string mode = FlagValue(line, "--quantize=");
  Trial quantized(line, "--quantize=" + mode, Trial::kTimeAndLayers);
  const Trial floats(line, "--quantize=off", Trial::kTime);
  report = floats.report;
  report.json["quantize"] = mode;
  if (most > 0) {
    const std::string flag = KeepWorstLayers(line, quantized.layers, floats, most);
    report.json["keep_float"] = flag.substr(flag.find('=') + 1);
    if (!flag.ends_with('=')) {
      report.Line("to stay within %g, add %s", most, flag);
      quantized = Trial(line, flag, Trial::kTimeAndLayers);
    }
  }
  ReportOutputs(Compare(quantized.outputs, floats.outputs), report);
  report.Line("step: %.4g ms, against %.4g in float: %.2f times as fast", quantized.ms, floats.ms,
              floats.ms / quantized.ms);
  report.json.update({{"median_ms", quantized.ms}, {"float_median_ms", floats.ms}});
  ReportLayers(quantized.layers, report);
  if (line.Has("html")) WriteFile(line, "html", QuantizationPage(line.model(), report), report);
}

}  // namespace frit::cli
