#pragma once

#include <complex>
#include <cstdint>
#include <memory>
#include <vector>

namespace frit {

using Complex = std::complex<double>;

// The discrete Fourier transform of one length, unscaled, in O(n log n) time whatever the length.
// For one thread at a time.
class FourierTransform {
 public:
  FourierTransform(int64_t length, bool inverse);
  ~FourierTransform();

  // Transforms `length` values that lie `stride` apart, in place.
  void Apply(Complex* values, int64_t stride = 1);
  // Writes the first `length` / 2 + 1 bins, in half the time. Only forward, for a power of two.
  void ApplyToReal(const double* values, Complex* bins);

 private:
  class Plan;

  void ApplyAsConvolution(Complex* values, int64_t stride);

  int64_t length_;
  std::unique_ptr<Plan> plan_;
  std::vector<Complex> scratch_;
  std::vector<Complex> padded_;
  // Empty unless the length has a large prime factor.
  std::vector<Complex> chirp_;
  std::vector<Complex> filter_spectrum_;
};

}  // namespace frit
