#include "transform/fft.h"

#include <algorithm>
#include <set>
#include <unsupported/Eigen/FFT>

#include "vm/program.h"

namespace mcerror {
namespace {

using Transform = Eigen::FFT<double>;

// Eigen keys its plans by twice the length, as an int.
constexpr std::size_t kMaxSize = std::size_t{1} << 28;

// Plans take about 32 bytes a point. They are dropped when their lengths add up to more than this.
constexpr std::size_t kMaxPlannedPoints = std::size_t{1} << 21;

Transform& transform_for(std::size_t size) {
  require(size <= kMaxSize, "too long a Fourier transform");
  thread_local Transform transform(Transform::impl_type(), Transform::HalfSpectrum);
  thread_local std::set<std::size_t> sizes;
  thread_local std::size_t points = 0;
  if (sizes.insert(size).second && (points += size) > kMaxPlannedPoints) {
    transform.impl().clear();
    sizes = {size};
    points = size;
  }
  return transform;
}

Eigen::Index as_index(std::size_t size) { return static_cast<Eigen::Index>(size); }

}  // namespace

std::size_t fast_fft_size(std::size_t size) {
  require(size <= kMaxSize, "too long a Fourier transform");
  std::size_t best = kMaxSize;
  for (std::size_t fives = 4; fives < best; fives *= 5) {
    for (std::size_t threes = fives; threes < best; threes *= 3) {
      std::size_t length = threes;
      while (length < size) length *= 2;
      best = std::min(best, length);
    }
  }
  return best;
}

// Eigen cannot plan a transform of fewer than two points, which is the identity.
std::vector<Complex> fft(const std::vector<Complex>& values) {
  if (values.size() < 2) return values;
  std::vector<Complex> spectrum(values.size());
  transform_for(values.size()).fwd(spectrum.data(), values.data(), as_index(values.size()));
  return spectrum;
}

std::vector<Complex> inverse_fft(const std::vector<Complex>& spectrum) {
  if (spectrum.size() < 2) return spectrum;
  std::vector<Complex> values(spectrum.size());
  transform_for(values.size()).inv(values.data(), spectrum.data(), as_index(values.size()));
  return values;
}

std::vector<Complex> real_fft(const std::vector<double>& values) {
  if (values.size() < 2) return {values.begin(), values.end()};
  std::vector<Complex> spectrum(values.size() / 2 + 1);
  transform_for(values.size()).fwd(spectrum.data(), values.data(), as_index(values.size()));
  return spectrum;
}

std::vector<double> inverse_real_fft(std::vector<Complex> spectrum, std::size_t size) {
  spectrum.resize(size / 2 + 1);
  std::vector<double> values(size, spectrum[0].real());
  if (size >= 2) transform_for(size).inv(values.data(), spectrum.data(), as_index(size));
  return values;
}

}  // namespace mcerror
