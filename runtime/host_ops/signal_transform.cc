#include "runtime/host_ops/signal_transform.h"

#include <algorithm>
#include <bit>
#include <numbers>
#include <unsupported/Eigen/FFT>

namespace frit {
namespace {

// Eigen's transform takes time in proportion to each prime factor.
bool HasLargePrimeFactor(int64_t length) {
  for (int64_t factor = 2; factor < 64; ++factor) {
    while (length % factor == 0) length /= factor;
  }
  return length > 1;
}

}  // namespace

class FourierTransform::Plan {
 public:
  explicit Plan(bool inverse) : inverse_(inverse) {
    fft_.SetFlag(Eigen::FFT<double>::Unscaled);
    fft_.SetFlag(Eigen::FFT<double>::HalfSpectrum);
  }

  void Transform(const std::vector<Complex>& values, std::vector<Complex>& result) {
    if (inverse_) return fft_.inv(result.data(), values.data(), std::ssize(values));
    fft_.fwd(result.data(), values.data(), std::ssize(values));
  }
  void Transform(const double* values, int64_t length, Complex* bins) {
    fft_.fwd(bins, values, length);
  }

 private:
  bool inverse_;
  Eigen::FFT<double> fft_;
};

FourierTransform::FourierTransform(int64_t length, bool inverse) : length_(length) {
  if (!HasLargePrimeFactor(length)) {
    plan_ = std::make_unique<Plan>(inverse);
    scratch_ = padded_ = std::vector<Complex>(length);
    return;
  }
  // Bluestein's algorithm: as jk = (j² + k² - (k - j)²) / 2, the transform is a convolution with a
  // chirp, which can be padded to a power of two.
  const size_t size = std::bit_ceil<uint64_t>(2 * length - 1);
  plan_ = std::make_unique<Plan>(false);
  scratch_ = padded_ = filter_spectrum_ = std::vector<Complex>(size);
  for (int64_t i = 0; i < length; ++i) {
    const double angle =
        std::numbers::pi * static_cast<double>(i * i % (2 * length)) / static_cast<double>(length);
    chirp_.push_back(std::polar(1.0, inverse ? angle : -angle));
    padded_[i] = padded_[(size - i) % size] = std::conj(chirp_[i]) / static_cast<double>(size);
  }
  plan_->Transform(padded_, filter_spectrum_);
}

FourierTransform::~FourierTransform() = default;

void FourierTransform::Apply(Complex* values, int64_t stride) {
  if (length_ == 1) return;
  if (!chirp_.empty()) return ApplyAsConvolution(values, stride);
  for (int64_t i = 0; i < length_; ++i) padded_[i] = values[i * stride];
  plan_->Transform(padded_, scratch_);
  for (int64_t i = 0; i < length_; ++i) values[i * stride] = scratch_[i];
}

void FourierTransform::ApplyToReal(const double* values, Complex* bins) {
  plan_->Transform(values, length_, bins);
}

void FourierTransform::ApplyAsConvolution(Complex* values, int64_t stride) {
  std::ranges::fill(padded_, 0);
  for (int64_t i = 0; i < length_; ++i) padded_[i] = values[i * stride] * chirp_[i];
  plan_->Transform(padded_, scratch_);
  // Conjugating before and after turns the forward transform into the inverse.
  for (size_t i = 0; i < padded_.size(); ++i)
    padded_[i] = std::conj(scratch_[i] * filter_spectrum_[i]);
  plan_->Transform(padded_, scratch_);
  for (int64_t i = 0; i < length_; ++i) values[i * stride] = std::conj(scratch_[i]) * chirp_[i];
}

}  // namespace frit
