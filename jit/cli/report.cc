#include "jit/cli/report.h"

#include <algorithm>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "runtime/tensor/half.h"

namespace frit::cli {
namespace {

template <typename T>
T At(const Tensor& tensor, size_t index) {
  return reinterpret_cast<const T*>(tensor.bytes().data())[index];
}

template <typename T>
std::string FormatComplex(std::complex<T> value) {
  return absl::StrFormat("%g%+gj", value.real(), value.imag());
}

std::string FormatElement(const Tensor& tensor, size_t i) {
  constexpr size_t kMaxStringBytes = 40;
  switch (tensor.dtype()) {
    case DType::kBool: return At<uint8_t>(tensor, i) != 0 ? "true" : "false";
    case DType::kQInt8:
    case DType::kInt8: return absl::StrCat(At<int8_t>(tensor, i));
    case DType::kQInt16:
    case DType::kInt16: return absl::StrCat(At<int16_t>(tensor, i));
    case DType::kQInt32:
    case DType::kInt32: return absl::StrCat(At<int32_t>(tensor, i));
    case DType::kInt64: return absl::StrCat(At<int64_t>(tensor, i));
    case DType::kQUInt8:
    case DType::kUInt8: return absl::StrCat(At<uint8_t>(tensor, i));
    case DType::kQUInt16:
    case DType::kUInt16: return absl::StrCat(At<uint16_t>(tensor, i));
    case DType::kUInt32: return absl::StrCat(At<uint32_t>(tensor, i));
    case DType::kUInt64: return absl::StrCat(At<uint64_t>(tensor, i));
    case DType::kFloat16: return absl::StrCat(static_cast<float>(At<Float16>(tensor, i)));
    case DType::kBFloat16: return absl::StrCat(static_cast<float>(At<BFloat16>(tensor, i)));
    case DType::kFloat32: return absl::StrCat(At<float>(tensor, i));
    case DType::kFloat64: return absl::StrCat(At<double>(tensor, i));
    case DType::kComplex64: return FormatComplex(At<std::complex<float>>(tensor, i));
    case DType::kComplex128: return FormatComplex(At<std::complex<double>>(tensor, i));
    case DType::kString: {
      const std::string shown(tensor.string(i).substr(0, kMaxStringBytes));
      return absl::StrCat("\"", absl::Utf8SafeCHexEscape(shown),
                          tensor.string(i).size() > shown.size() ? "...\"" : "\"");
    }
    default: return "?";
  }
}

}  // namespace

void Report::AddStats(const Stats& stats) {
  Json& counters = json["stats"];
  for (size_t i = 0; i < frit_counter_count(); ++i) {
    const char* name = frit_counter_name(i);
    const double value = stats.at(name);
    counters[name] = absl::EndsWith(name, "_ms") ? Json(value) : Json(static_cast<int64_t>(value));
  }
  Line("clusters: %.0f, holding %.0f of %.0f nodes", stats.at("clusters"),
       stats.at("nodes_clustered"), stats.at("nodes"));
  if (stats.at("launches") + stats.at("fallback_runs") == 0) return;
  Line("launches: %.0f, and %.0f uncompiled; plans: %.0f; kernels compiled: %.0f, in %.1f ms",
       stats.at("launches"), stats.at("fallback_runs"), stats.at("plans"),
       stats.at("kernels_compiled"), stats.at("compile_ms"));
}

double Median(std::vector<double> values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

std::string Summarize(const Tensor& tensor) {
  constexpr size_t kShown = 6;
  std::string text =
      absl::StrCat(Name(tensor.dtype()), "[", absl::StrJoin(tensor.shape(), ","), "]");
  for (size_t i = 0; i < std::min(tensor.size(), kShown); ++i) {
    absl::StrAppend(&text, " ", FormatElement(tensor, i));
  }
  return tensor.size() > kShown ? text + " ..." : text;
}

}  // namespace frit::cli
