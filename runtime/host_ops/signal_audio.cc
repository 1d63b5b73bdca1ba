// The front end of speech models: WAV files, spectrograms and mel-frequency cepstra.

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>
#include <numeric>

#include "runtime/files/bytes.h"
#include "runtime/host_ops/arrays.h"
#include "runtime/host_ops/families.h"
#include "runtime/host_ops/signal_transform.h"
#include "runtime/tensor/tensor_limits.h"

namespace frit {
namespace {

constexpr float kFullScale = 1 << 15;

// The contents of a WAV file's "fmt " chunk.
struct WavFormat {
  uint16_t encoding = 1;  // Linear PCM.
  uint16_t channels;
  uint32_t sample_rate;
  uint32_t bytes_per_second;
  uint16_t bytes_per_frame;
  uint16_t bits_per_sample = 16;
};

struct Wav {
  WavFormat format;
  absl::string_view samples;
};

absl::StatusOr<Wav> ParseWav(absl::string_view file) {
  if (TakeBytes(file, 4) != "RIFF" || !TakeBytes(file, 4) || TakeBytes(file, 4) != "WAVE") {
    return InvalidArgument("the contents are not a WAV file");
  }
  std::optional<WavFormat> format;
  while (const std::optional<absl::string_view> name = TakeBytes(file, 4)) {
    std::optional<absl::string_view> chunk = TakeBytes(file, TakeFixed<uint32_t>(file).value_or(1));
    if (!chunk) return InvalidArgument("the WAV file is cut short");
    if (chunk->size() % 2 == 1) TakeBytes(file, 1);
    if (*name == "fmt ") format = TakeFixed<WavFormat>(*chunk);
    if (*name != "data") continue;
    if (format && format->encoding == 1 && format->bits_per_sample == 16 && format->channels > 0) {
      return Wav{*format, *chunk};
    }
    return InvalidArgument("Can only read 16-bit PCM WAV files");
  }
  return InvalidArgument("No data chunk found in WAV");
}

absl::Status DecodeWav(const Node& node, KernelContext& context) {
  FRIT_RETURN_IF_ERROR(RequireRank(context.inputs[0], 0, "contents"));
  FRIT_ASSIGN_OR_RETURN(const Wav wav, ParseWav(ElementBytes(context.inputs[0], 0)));
  const int64_t stored_channels = wav.format.channels;
  const int64_t stored_frames = std::ssize(wav.samples) / 2 / stored_channels;
  const auto desired = [&](const char* attr, int64_t stored) {
    return node.attr<int64_t>(attr) == -1 ? stored : node.attr<int64_t>(attr);
  };
  const int64_t frames = desired("desired_samples", stored_frames);
  const int64_t channels = desired("desired_channels", stored_channels);
  FRIT_ASSIGN_OR_RETURN(context.outputs[0], Tensor::Zeros(DType::kFloat32, {frames, channels}));
  auto result = context.outputs[0].mutable_elements<float>().begin();
  for (int64_t frame = 0; frame < std::min(frames, stored_frames); ++frame) {
    for (int64_t channel = 0; channel < channels; ++channel) {
      absl::string_view sample = wav.samples.substr(
          2 * (frame * stored_channels + std::min(channel, stored_channels - 1)));
      *result++ = static_cast<float>(*TakeFixed<int16_t>(sample)) / kFullScale;
    }
  }
  context.outputs[1] = Tensor::Scalar(static_cast<int32_t>(wav.format.sample_rate));
  return absl::OkStatus();
}

absl::Status EncodeWav(const Node& /*node*/, KernelContext& context) {
  const Tensor& audio = context.inputs[0];
  FRIT_RETURN_IF_ERROR(RequireRank(audio, 2, "audio"));
  FRIT_ASSIGN_OR_RETURN(const int64_t rate, ScalarInteger(context.inputs[1], "sample_rate"));
  if (rate <= 0 || audio.dim(1) == 0 || audio.dim(1) > INT16_MAX || audio.size() > INT32_MAX - 64) {
    return InvalidArgument("no WAV file holds ", audio.TypeToString(), " at a rate of ", rate);
  }
  const auto channels = static_cast<uint16_t>(audio.dim(1));
  const auto data_bytes = static_cast<uint32_t>(2 * audio.size());
  std::string file = "RIFF";
  AppendFixed<uint32_t>(file, 36 + data_bytes);
  file += "WAVEfmt ";
  AppendFixed<uint32_t>(file, sizeof(WavFormat));
  AppendFixed(file, WavFormat{.channels = channels,
                              .sample_rate = static_cast<uint32_t>(rate),
                              .bytes_per_second = static_cast<uint32_t>(rate * channels * 2),
                              .bytes_per_frame = static_cast<uint16_t>(channels * 2)});
  file += "data";
  AppendFixed(file, data_bytes);
  for (const float sample : audio.elements<float>()) {
    AppendFixed(file,
                static_cast<int16_t>(std::fmin(
                    std::fmax(std::round(sample * kFullScale), -kFullScale), kFullScale - 1)));
  }
  context.outputs[0] = Tensor::Scalar(std::move(file));
  return absl::OkStatus();
}

absl::Status Spectrogram(const Node& node, KernelContext& context) {
  const Tensor& input = context.inputs[0];
  FRIT_RETURN_IF_ERROR(RequireRank(input, 2, "input"));
  const int64_t window_size = node.attr<int64_t>("window_size");
  const int64_t stride = node.attr<int64_t>("stride");
  if (window_size < 2 || window_size > INT32_MAX || stride < 1) {
    return InvalidArgument("window_size must be 2 or more and stride 1 or more, got ", window_size,
                           " and ", stride);
  }
  const int64_t channels = input.dim(1);
  const int64_t slices = input.dim(0) < window_size ? 0 : 1 + (input.dim(0) - window_size) / stride;
  const auto length = static_cast<int64_t>(std::bit_ceil<uint64_t>(window_size));
  FRIT_ASSIGN_OR_RETURN(context.outputs[0],
                        Tensor::Allocate(DType::kFloat32, {channels, slices, length / 2 + 1}));
  if (context.outputs[0].size() == 0) return absl::OkStatus();

  std::vector<double> hann(window_size);
  for (int64_t i = 0; i < window_size; ++i)
    hann[i] = 0.5 - 0.5 * std::cos(2 * std::numbers::pi * i / window_size);
  FourierTransform transform(length, /*inverse=*/false);
  std::vector<double> frame(length);
  std::vector<Complex> bins((length / 2) + 1);
  const bool is_squared = node.attr<bool>("magnitude_squared");
  auto result = context.outputs[0].mutable_elements<float>().begin();
  for (int64_t n = 0; n < channels * slices; ++n) {
    const float* samples = &input.elements<float>()[n % slices * stride * channels + n / slices];
    for (int64_t i = 0; i < window_size; ++i) frame[i] = samples[i * channels] * hann[i];
    transform.ApplyToReal(frame.data(), bins.data());
    for (const Complex& bin : bins) {
      const auto power = static_cast<float>(bin.real() * bin.real() + bin.imag() * bin.imag());
      *result++ = is_squared ? power : std::sqrt(power);
    }
  }
  return absl::OkStatus();
}

// Overlapping triangular filters, evenly spaced in mel. Each bin is shared between the filters
// that peak below and above it.
class MelFilters {
 public:
  static absl::StatusOr<MelFilters> Create(const Node& node, int64_t bins, int64_t sample_rate) {
    const double lowest = node.attr<float>("lower_frequency_limit");
    const double highest = node.attr<float>("upper_frequency_limit");
    MelFilters filters;
    filters.count_ = node.attr<int64_t>("filterbank_channel_count");
    const double hertz_per_bin = 0.5 * sample_rate / (bins - 1);
    if (bins < 2 || sample_rate <= 0 ||
        !(lowest >= 0 && highest > lowest && highest / hertz_per_bin < bins)) {
      return InvalidArgument("the frequencies from ", lowest, " to ", highest, " do not fit ", bins,
                             " bins at a sample rate of ", sample_rate);
    }
    FRIT_RETURN_IF_ERROR(CheckItemLimit(bins, sizeof(filters.taps_[0])));
    const double spacing = (Mel(highest) - Mel(lowest)) / (filters.count_ + 1);
    const auto last_bin = static_cast<int64_t>(highest / hertz_per_bin);
    for (auto bin = static_cast<int64_t>(1.5 + lowest / hertz_per_bin); bin <= last_bin; ++bin) {
      const double position = (Mel(bin * hertz_per_bin) - Mel(lowest)) / spacing;
      const int64_t below = std::clamp<int64_t>(std::ceil(position) - 1, 0, filters.count_);
      filters.taps_.push_back({bin, below, below + 1 - position});
    }
    return filters;
  }

  std::vector<double> LogEnergies(const float* powers) const {
    // The first and last stand for the limits, and are dropped.
    std::vector<double> sums(count_ + 2);
    for (const Tap& tap : taps_) {
      const double magnitude = std::sqrt(static_cast<double>(powers[tap.bin]));
      sums[tap.below] += magnitude * tap.weight_below;
      sums[tap.below + 1] += magnitude - magnitude * tap.weight_below;
    }
    std::vector<double> energies(count_);
    for (int64_t i = 0; i < count_; ++i) energies[i] = std::log(std::max(sums[i + 1], 1e-12));
    return energies;
  }

 private:
  struct Tap {
    int64_t bin;
    int64_t below;
    double weight_below;
  };

  static double Mel(double hertz) { return 1127 * std::log1p(hertz / 700); }

  int64_t count_ = 0;
  std::vector<Tap> taps_;
};

absl::Status Mfcc(const Node& node, KernelContext& context) {
  constexpr int64_t kMaxFilters = 1 << 12;
  const Tensor& input = context.inputs[0];
  FRIT_RETURN_IF_ERROR(RequireRank(input, 3, "spectrogram"));
  FRIT_ASSIGN_OR_RETURN(const int64_t sample_rate, ScalarInteger(context.inputs[1], "sample_rate"));
  const int64_t count = node.attr<int64_t>("filterbank_channel_count");
  const int64_t coefficients = node.attr<int64_t>("dct_coefficient_count");
  if (coefficients < 1 || coefficients > count || count > kMaxFilters) {
    return InvalidArgument("cannot take ", coefficients, " coefficients of ", count, " filters");
  }
  FRIT_ASSIGN_OR_RETURN(const MelFilters filters,
                        MelFilters::Create(node, input.dim(2), sample_rate));
  std::vector<double> cosines(coefficients * count);
  for (int64_t i = 0; i < std::ssize(cosines); ++i) {
    const int64_t frequency = i / count;
    cosines[i] =
        std::sqrt(2.0 / count) * std::cos(frequency * std::numbers::pi / count * (i % count + 0.5));
  }
  FRIT_ASSIGN_OR_RETURN(
      context.outputs[0],
      Tensor::Allocate(DType::kFloat32, {input.dim(0), input.dim(1), coefficients}));
  auto result = context.outputs[0].mutable_elements<float>().begin();
  for (int64_t start = 0; start < input.size(); start += input.dim(2)) {
    const std::vector<double> energies = filters.LogEnergies(&input.elements<float>()[start]);
    for (int64_t i = 0; i < coefficients; ++i) {
      *result++ = static_cast<float>(
          std::inner_product(energies.begin(), energies.end(), &cosines[i * count], 0.0));
    }
  }
  return absl::OkStatus();
}

}  // namespace

void RegisterAudioOps(OpRegistry& registry) {
  registry.Add(
      "DecodeWav(contents: string) -> (audio: f32, sample_rate: i32) {desired_channels: int = -1, "
      "desired_samples: int = -1}",
      HostKernel(DecodeWav));
  registry.Add("EncodeWav(audio: f32, sample_rate: i32) -> (contents: string)",
               HostKernel(EncodeWav));
  registry.Add(
      "AudioSpectrogram(input: f32) -> (spectrogram: f32) {window_size: int, stride: int, "
      "magnitude_squared: bool = false}",
      HostKernel(Spectrogram));
  registry.Add(
      "Mfcc(spectrogram: f32, sample_rate: i32) -> (output: f32) {upper_frequency_limit: float = "
      "4000,"
      " lower_frequency_limit: float = 20, filterbank_channel_count: int = 40, "
      "dct_coefficient_count: int = 13}",
      HostKernel(Mfcc));
}

}  // namespace frit
