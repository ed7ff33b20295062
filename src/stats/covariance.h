// The delta method and the covariances that it takes. Eigen stays behind this header.
#pragma once

#include <cstddef>
#include <vector>

namespace mcerror {

// Stored column by column, as in R.
struct Matrix {
  std::ptrdiff_t rows = 0;
  std::ptrdiff_t columns = 0;
  std::vector<double> values;
};

// G V G', for a gradient G with a row for each term. A sandwich is the same product.
Matrix delta_covariance(const Matrix& gradient, const Matrix& covariance);

}  // namespace mcerror
