// What follows a run of paths: merging batches, extrapolating over grids, and errors by group.
#pragma once

#include <cstddef>
#include <vector>

namespace mcerror {

// Some quantities' means in each independent group of paths, with the groups of a quantity side by
// side, and each quantity's sum of squares about its mean over all paths (NaN if it is not known).
struct Batch {
  std::vector<double> sizes;
  std::vector<double> means;
  std::vector<double> scatter;
};

Batch merge(const Batch& earlier, const Batch& later);

// The batch of a matrix of `count` columns with a row for each of `paths` paths. Path i is in group
// i modulo `groups`.
Batch group_paths(const double* values, std::size_t paths, std::size_t count, std::size_t groups);

// Each has a value for each quantity, but the deviations, which have one for each group too. Their
// sums of squares and products are Monte Carlo covariances.
struct Summary {
  std::vector<double> mean, se, deviations;
  std::vector<double> sd;  // over paths
  std::vector<double> bias, bias_se, bias_deviations;
  std::vector<double> correction;  // what extrapolation added
  std::vector<double> median;      // of the groups' means
  std::vector<double> reach;  // how far the groups' means go to both sides of their mean, at least
  std::vector<double> largest;  // the greatest distance of a group's mean from the mean
};

// `grids` has the same paths on one grid, or on three whose steps double. `orders` has the weak
// order of each quantity, which is infinite if it has no grid bias. Independent paths give their
// own standard error; Sobol points need the groups'.
Summary summarise(const std::vector<Batch>& grids, const std::vector<double>& orders,
                  bool is_independent);

}  // namespace mcerror
