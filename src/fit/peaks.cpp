#include "fit/peaks.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "transform/fft.h"

namespace mcerror {
namespace {

constexpr double kPi = 3.141592653589793;
constexpr std::size_t kWindowBins = 1024;

// The sums of the centred values, and of their squares, in bins of one `width` from `origin`.
struct Bins {
  std::vector<double> sums;
  std::vector<double> squares;
};

Bins bin(const std::vector<double>& place, const std::vector<double>& values, double origin,
         double width, std::size_t size) {
  const double mean =
      std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
  Bins bins{std::vector<double>(size), std::vector<double>(size)};
  for (std::size_t i = 0; i < place.size(); ++i) {
    const auto k = std::min(static_cast<std::size_t>((place[i] - origin) / width), size - 1);
    bins.sums[k] += values[i] - mean;
    bins.squares[k] += (values[i] - mean) * (values[i] - mean);
  }
  return bins;
}

double median_step(const std::vector<double>& place) {
  std::vector<double> steps(place.size() - 1);
  for (std::size_t i = 0; i < steps.size(); ++i) steps[i] = std::abs(place[i + 1] - place[i]);
  const auto middle = steps.begin() + static_cast<std::ptrdiff_t>(steps.size() / 2);
  std::nth_element(steps.begin(), middle, steps.end());
  return *middle;
}

struct Peak {
  double height;
  std::size_t from;
  std::size_t to;
};

void sort_by_height(std::vector<Peak>& peaks) {
  std::stable_sort(peaks.begin(), peaks.end(),
                   [](const Peak& a, const Peak& b) { return a.height > b.height; });
}

}  // namespace

std::vector<double> periodogram_peaks(const std::vector<double>& place,
                                      const std::vector<double>& values, std::size_t count) {
  if (place.size() < 2) return {};
  const auto [low, high] = std::minmax_element(place.begin(), place.end());
  const double span = *high - *low;
  const double step = std::max(median_step(place), span / static_cast<double>(2 * place.size()));
  if (!std::isnormal(step / 4) || !std::isfinite(span)) return {};
  // Bins of half a step, and room for four frequencies within each maximum.
  const std::size_t size = fast_fft_size(64 + static_cast<std::size_t>(8 * (span / step)));
  const std::vector<Complex> spectrum =
      real_fft(bin(place, values, *low - step / 4, step / 2, size).sums);
  std::vector<Peak> peaks;
  for (std::size_t k = 1; k <= size / 4; ++k) {
    const double power = std::norm(spectrum[k]);
    if (power > std::norm(spectrum[k - 1]) && power >= std::norm(spectrum[k + 1])) {
      peaks.push_back({power, k, k});
    }
  }
  sort_by_height(peaks);
  std::vector<double> frequencies(std::min(count, peaks.size()));
  for (std::size_t k = 0; k < frequencies.size(); ++k) {
    frequencies[k] =
        4 * kPi * static_cast<double>(peaks[k].from) / static_cast<double>(size) / step;
  }
  return frequencies;
}

std::vector<double> window_peaks(const std::vector<double>& place,
                                 const std::vector<double>& values, std::size_t count,
                                 double least) {
  if (place.size() < 2) return {};
  const auto [low, high] = std::minmax_element(place.begin(), place.end());
  const double width = (*high - *low) / kWindowBins;
  if (!std::isnormal(width)) return {};
  Bins windows = bin(place, values, *low, width, kWindowBins);
  std::vector<Peak> peaks;
  for (std::size_t length = 1; length < kWindowBins; length *= 2) {
    for (std::size_t k = 0; k + length <= kWindowBins; ++k) {
      const double height = std::abs(windows.sums[k]) / std::sqrt(windows.squares[k]);
      if (height >= least) peaks.push_back({height, k, k + length});
      if (k + length < kWindowBins) {
        windows.sums[k] += windows.sums[k + length];
        windows.squares[k] += windows.squares[k + length];
      }
    }
  }
  sort_by_height(peaks);
  std::vector<Peak> kept;
  std::vector<double> centres;
  for (const Peak& peak : peaks) {
    const auto overlaps = [&](const Peak& other) {
      return peak.from < other.to && other.from < peak.to;
    };
    if (kept.size() < count && std::none_of(kept.begin(), kept.end(), overlaps)) {
      kept.push_back(peak);
      centres.push_back(*low + width * static_cast<double>(peak.from + peak.to) / 2);
    }
  }
  return centres;
}

}  // namespace mcerror
