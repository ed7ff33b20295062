// Discrete Fourier transforms, by Eigen. Any length works, and is fast if its prime factors are at
// most 5. A real transform takes half the time if its length is also a multiple of 4. Each thread
// keeps its own plans, so these may be called from workers.
#pragma once

#include <complex>
#include <cstddef>
#include <vector>

namespace mcerror {

using Complex = std::complex<double>;

// The least length of at least `size` at which a real transform is fast.
std::size_t fast_fft_size(std::size_t size);

// X[k] = sum over j of x[j] exp(-2 pi i j k / n).
std::vector<Complex> fft(const std::vector<Complex>& values);

// x[j] = sum over k of X[k] exp(2 pi i j k / n) / n.
std::vector<Complex> inverse_fft(const std::vector<Complex>& spectrum);

// The terms k = 0, ..., n / 2 of fft(). The others are their conjugates.
std::vector<Complex> real_fft(const std::vector<double>& values);

// The `size` values whose real_fft() is `spectrum`. A short spectrum is padded with zeros.
std::vector<double> inverse_real_fft(std::vector<Complex> spectrum, std::size_t size);

}  // namespace mcerror
