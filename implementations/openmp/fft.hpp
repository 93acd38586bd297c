// An unscaled inverse FFT of any length: radix 2, under Bluestein's algorithm where need be.
// It is here so that the baseline needs nothing but a compiler.
#pragma once

#include <algorithm>
#include <cmath>
#include <complex>
#include <vector>

using Complex = std::complex<float>;

// operator* would also test every product for infinities.
inline Complex times(Complex a, Complex b) {
  return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
}

class InverseFft {
 public:
  explicit InverseFft(size_t length) : length_(length) {
    const bool power_of_two = (length & (length - 1)) == 0;
    while (padded_ < (power_of_two ? length : 2 * length - 1)) padded_ *= 2;
    for (size_t half = 1; half < padded_; half *= 2)
      for (size_t k = 0; k < half; ++k) twiddles_.emplace_back(std::polar(1.0, M_PI * k / half));
    if (power_of_two) return;

    filter_.resize(padded_);
    std::vector<Complex> taps(2 * padded_);
    for (size_t k = 0; k < length; ++k) {
      chirp_.emplace_back(std::polar(1.0, M_PI * (k * k % (2 * length)) / length));
      taps[k] = taps[(padded_ - k) % padded_] = std::conj(chirp_[k]) / float(padded_);
    }
    std::copy_n(radix2(taps.data(), taps.data() + padded_), padded_, filter_.begin());
  }

  size_t work_size() const { return 2 * padded_; }

  // `work` starts with the spectrum. The result lies somewhere in it.
  const Complex* operator()(Complex* work) const {
    if (chirp_.empty()) return radix2(work, work + padded_);
    for (size_t k = 0; k < padded_; ++k) work[k] = k < length_ ? times(work[k], chirp_[k]) : 0;
    Complex* product = radix2(work, work + padded_);
    for (size_t k = 0; k < padded_; ++k) product[k] = std::conj(times(product[k], filter_[k]));
    Complex* result = radix2(product, product == work ? work + padded_ : work);
    for (size_t k = 0; k < length_; ++k) result[k] = times(std::conj(result[k]), chirp_[k]);
    return result;
  }

 private:
  // Stockham's ordering: each pass goes from one buffer to the other, with no bit reversal.
  Complex* radix2(Complex* from, Complex* to) const {
    for (size_t half = 1; half < padded_; half *= 2) {
      const Complex* twiddle = &twiddles_[half - 1];
      for (size_t start = 0; start < padded_ / 2; start += half) {
        for (size_t k = 0; k < half; ++k) {
          const Complex even = from[start + k];
          const Complex odd = times(from[start + k + padded_ / 2], twiddle[k]);
          to[2 * start + k] = even + odd;
          to[2 * start + k + half] = even - odd;
        }
      }
      std::swap(from, to);
    }
    return from;
  }

  size_t length_, padded_ = 1;
  std::vector<Complex> twiddles_, chirp_, filter_;
};
