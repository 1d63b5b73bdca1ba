#pragma once

#include <complex>
#include <cstdint>
#include <memory>
#include <vector>

template <typename Scalar>
class kissfft;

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

 private:
  void ApplyAsConvolution(Complex* values, int64_t stride);

  int64_t length_;
  std::unique_ptr<kissfft<double>> plan_;
  std::vector<Complex> scratch_;
  // Empty unless the length has a large prime factor.
  std::vector<Complex> chirp_;
  std::vector<Complex> filter_spectrum_;
  std::vector<Complex> padded_;
};

}  // namespace frit
