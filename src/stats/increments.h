// The inner loops of the likelihoods of jump models. Matrices are stored by column.
#pragma once

#include <cstddef>

namespace mcerror {

constexpr int kSplineOrder = 8;
constexpr int kMixtureInputs = 5;

// The density of a normal variable plus a Poisson number of normal jumps. The columns of `inputs`
// are the value, the variance without jumps, the mean count, and a jump's mean and variance. Those
// of `outputs` are the log-density's derivative in each, and last the log-density. A row whose
// inputs are out of range gets NaN.
void poisson_mixture(const double* inputs, std::size_t rows, double* outputs);

// `count` finite positions, in cells, on a circular lattice of `cells` cells.
struct Places {
  const double* positions;
  std::size_t count;
  std::size_t cells;
};

// Adds each row of `values` to the rows of `lattice` about its place, with B-spline weights.
void spread(const Places& places, const double* values, std::size_t columns, double* lattice);

// The transpose of spread(): adds to each row of `values` the rows of `lattice` about its place.
void gather(const Places& places, const double* lattice, std::size_t columns, double* values);

}  // namespace mcerror
