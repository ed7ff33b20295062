#include "engine/accumulator.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <numeric>

#include "vm/program.h"

namespace mcerror {
namespace {

constexpr double kUnknown = std::numeric_limits<double>::quiet_NaN();

// The groups of one batch. Those with no path count for nothing.
class Groups {
 public:
  explicit Groups(const std::vector<double>& sizes)
      : sizes_(sizes), paths_(std::accumulate(sizes.begin(), sizes.end(), 0.0)) {
    const auto used = std::count_if(sizes.begin(), sizes.end(), [](double n) { return n > 0; });
    weights_.reserve(sizes.size());
    for (const double size : sizes) {
      weights_.push_back(std::sqrt(size / paths_ / static_cast<double>(used - 1)));
    }
  }

  [[nodiscard]] double paths() const { return paths_; }

  // Exact where all the groups agree.
  [[nodiscard]] double pooled(const double* means) const {
    double sum = 0;
    for (std::size_t g = 1; g < sizes_.size(); ++g) {
      if (sizes_[g] > 0) sum += sizes_[g] * (means[g] - means[0]);
    }
    return means[0] + sum / paths_;
  }

  // Writes the deviations of `means` from `mean`, and returns the standard error.
  double deviate(const double* means, double mean, double* deviations) const {
    double squares = 0;
    for (std::size_t g = 0; g < sizes_.size(); ++g) {
      deviations[g] = sizes_[g] > 0 ? (means[g] - mean) * weights_[g] : 0;
      squares += deviations[g] * deviations[g];
    }
    return std::sqrt(squares);
  }

 private:
  const std::vector<double>& sizes_;
  double paths_;
  std::vector<double> weights_;
};

void check_shape(const Batch& batch, std::size_t groups, std::size_t count) {
  require(groups > 0 && batch.sizes.size() == groups && batch.scatter.size() == count &&
              batch.means.size() == groups * count,
          "batches of different shapes");
}

// What is left after extrapolation, over its change from the coarser pair of grids, if it shrinks
// as the square of the step.
constexpr double kUsualRest = 1.0 / 3;

// The same for errors that shrink too slowly to tell how. It suits an order of a third.
constexpr double kLargestRest = 4;

// A difference between grids counts as sure beyond this many standard errors.
constexpr double kSureErrors = 2;

struct Change {
  double mean;
  double noise;  // kSureErrors standard errors
};

Change change_between(const Groups& groups, const double* from, const double* to,
                      std::size_t size) {
  std::vector<double> changes(size);
  std::transform(to, to + size, from, changes.begin(), std::minus<>());
  const double mean = groups.pooled(changes.data());
  return {mean, kSureErrors * groups.deviate(changes.data(), mean, changes.data())};
}

// The audit of the declared order. If the change between grids falls by a ratio r at each halving,
// so does the error that extrapolation leaves, which is then 1 / (r - 1) of its own change. The
// ratio is the largest that the noise allows. Changes of opposite signs show no order at all.
double observed_rest(Change fine, Change coarse) {
  const double least = std::abs(fine.mean) - fine.noise;
  if (!(least > 0)) return kUsualRest;
  if (fine.mean * coarse.mean < 0) return kLargestRest;
  const double ratio = (std::abs(coarse.mean) + coarse.noise) / least;
  return std::max(1 / std::max(ratio - 1, 1 / kLargestRest), kUsualRest);
}

// Richardson's extrapolation removes the leading error (Talay and Tubaro 1990). The `bias` is what
// is usually left.
void extrapolate(const double* fine, const double* middle, const double* coarse, double order,
                 std::vector<double>& means, std::vector<double>& bias) {
  const double gain = 1 / (std::exp2(order) - 1);
  for (std::size_t g = 0; g < means.size(); ++g) {
    means[g] = fine[g] + gain * (fine[g] - middle[g]);
    bias[g] = (middle[g] + gain * (middle[g] - coarse[g]) - means[g]) * kUsualRest;
  }
}

// Fills in the k-th quantity's figures of how its groups' `means` lie, and reorders those.
void describe_groups(std::vector<double>& means, std::size_t used, std::size_t k, Summary& out) {
  if (!std::isfinite(out.mean[k])) return;
  const auto end = means.begin() + static_cast<std::ptrdiff_t>(used);
  const auto [low, high] = std::minmax_element(means.begin(), end);
  out.reach[k] = std::min(*high - out.mean[k], out.mean[k] - *low);
  out.largest[k] = std::max(*high - out.mean[k], out.mean[k] - *low);
  const auto middle = means.begin() + static_cast<std::ptrdiff_t>(used / 2);
  std::nth_element(means.begin(), middle, end);
  out.median[k] = *middle;
}

}  // namespace

// The pairwise update of Chan, Golub and LeVeque (1983).
Batch merge(const Batch& earlier, const Batch& later) {
  const std::size_t groups = earlier.sizes.size();
  check_shape(earlier, groups, earlier.scatter.size());
  check_shape(later, groups, earlier.scatter.size());
  const Groups first(earlier.sizes);
  const Groups second(later.sizes);
  Batch merged = earlier;
  for (std::size_t g = 0; g < groups; ++g) merged.sizes[g] += later.sizes[g];
  for (std::size_t k = 0; k < earlier.scatter.size(); ++k) {
    double* means = &merged.means[k * groups];
    const double* added = &later.means[k * groups];
    const double gap = second.pooled(added) - first.pooled(means);
    merged.scatter[k] += later.scatter[k] + gap * gap / (1 / first.paths() + 1 / second.paths());
    for (std::size_t g = 0; g < groups; ++g) {
      if (later.sizes[g] > 0) means[g] += (added[g] - means[g]) * later.sizes[g] / merged.sizes[g];
    }
  }
  return merged;
}

Batch group_paths(const double* values, std::size_t paths, std::size_t count, std::size_t groups) {
  require(groups > 0 && paths > 0, "a batch with no path");
  Batch batch{std::vector<double>(groups), std::vector<double>(groups * count),
              std::vector<double>(count)};
  for (std::size_t i = 0; i < paths; ++i) ++batch.sizes[i % groups];
  const Groups sizes(batch.sizes);
  for (std::size_t k = 0; k < count; ++k) {
    const double* column = values + k * paths;
    double* means = &batch.means[k * groups];
    // Sums about the first value keep a small variance beside a large mean.
    for (std::size_t i = 0; i < paths; ++i) means[i % groups] += column[i] - column[0];
    for (std::size_t g = 0; g < groups; ++g) {
      if (batch.sizes[g] > 0) means[g] = column[0] + means[g] / batch.sizes[g];
    }
    const double mean = sizes.pooled(means);
    for (std::size_t i = 0; i < paths; ++i)
      batch.scatter[k] += (column[i] - mean) * (column[i] - mean);
  }
  return batch;
}

Summary summarise(const std::vector<Batch>& grids, const std::vector<double>& orders,
                  bool is_independent) {
  require(grids.size() == 1 || grids.size() == 3, "neither one grid nor three");
  const Batch& finest = grids.front();
  const std::size_t size = finest.sizes.size();
  const std::size_t count = orders.size();
  for (const Batch& grid : grids) check_shape(grid, size, count);
  const Groups groups(finest.sizes);
  const auto used = static_cast<std::size_t>(std::min(groups.paths(), static_cast<double>(size)));
  require(used > 0, "a batch with no path");

  Summary out;
  for (auto* figure : {&out.mean, &out.se, &out.sd, &out.bias, &out.bias_se, &out.correction,
                       &out.median, &out.reach, &out.largest}) {
    figure->resize(count);
  }
  out.deviations.resize(size * count);
  out.bias_deviations.resize(size * count);
  std::vector<double> means(size);
  std::vector<double> bias(size);
  for (std::size_t k = 0; k < count; ++k) {
    const std::size_t first = k * size;
    const double* fine = &finest.means[first];
    const bool is_exact = std::isinf(orders[k]);
    const bool is_extrapolated = !is_exact && grids.size() == 3;
    if (is_extrapolated) {
      extrapolate(fine, &grids[1].means[first], &grids[2].means[first], orders[k], means, bias);
    } else {
      std::copy_n(fine, size, means.begin());
      std::fill(bias.begin(), bias.end(), is_exact ? 0 : kUnknown);
    }
    out.mean[k] = groups.pooled(means.data());
    out.se[k] = groups.deviate(means.data(), out.mean[k], &out.deviations[first]);
    out.bias[k] = groups.pooled(bias.data());
    out.bias_se[k] = groups.deviate(bias.data(), out.bias[k], &out.bias_deviations[first]);
    const double sure = std::abs(out.bias[k]) - kSureErrors * out.bias_se[k];
    if (is_extrapolated && sure > 0) {
      const double* middle = &grids[1].means[first];
      const double rest =
          observed_rest(change_between(groups, fine, middle, size),
                        change_between(groups, middle, &grids[2].means[first], size));
      out.bias[k] += std::copysign(sure * (rest / kUsualRest - 1), out.bias[k]);
    }
    out.correction[k] = out.mean[k] - groups.pooled(fine);
    out.sd[k] = std::sqrt(finest.scatter[k] / (groups.paths() - 1));
    if (!std::isnan(out.sd[k])) {
      if (is_independent && !is_extrapolated) out.se[k] = out.sd[k] / std::sqrt(groups.paths());
      // Sobol groups can agree exactly on a count, which is still uncertain by a path or so.
      if (out.se[k] == 0) out.se[k] = out.sd[k] / groups.paths();
    }
    describe_groups(means, used, k, out);
  }
  return out;
}

}  // namespace mcerror
