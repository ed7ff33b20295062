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

// The leading columns of a matrix that someone else owns: a row of scores for each observation.
struct Scores {
  std::ptrdiff_t rows = 0;
  std::ptrdiff_t columns = 0;
  const double* values = nullptr;
};

// G V G', for a gradient G with a row for each term. A sandwich is the same product.
Matrix delta_covariance(const Matrix& gradient, const Matrix& covariance);

// The inverse of an information matrix, or an empty matrix if it is not positive definite.
Matrix invert_information(const Matrix& information);

// The variance of the scores' sum, with Bartlett's weights on autocovariances up to `lag`. With a
// lag of 0 it is their outer product.
Matrix score_variance(const Scores& scores, std::ptrdiff_t lag);

// Newey and West's (1994) lag for Bartlett's weights, at most the root of the number of rows. It
// is the longest that any one column asks for, so the parameters' units do not matter.
std::ptrdiff_t bartlett_lag(const Scores& scores);

// `scores` holds records of `length` rows, which start `stride` rows apart. For each column of
// `gradients` (a row of the result) and each record (a column), this is the studentised efficient
// score, plus the term in its skewness by which it differs from the signed root of the deviance.
// It is NaN where a record's scores are collinear or not finite. Scores are first multiplied by
// `basis`, in whose coordinates the gradients are given.
Matrix score_roots(const Scores& scores, std::ptrdiff_t length, std::ptrdiff_t stride,
                   const Matrix& basis, const Matrix& gradients);

// For each row of `pulls`, the sums of the second, third and fourth powers of scores * pull.
Matrix influence_moments(const Scores& scores, const Matrix& pulls);

// A point among the parameters, and the bounds that estimates are kept within.
struct Anchor {
  std::vector<double> theta;
  std::vector<double> lower;
  std::vector<double> upper;
};

// Adds each row of `terms` to `sums`: a score U, then the lower triangle of an information J by
// columns. After each row it writes theta + J^-1 U to `estimates` and the roots of the diagonal of
// J^-1 to `errors`, or NaN to both where J is singular.
void running_estimates(const Scores& terms, const Anchor& anchor, std::vector<double>& sums,
                       double* estimates, double* errors);

}  // namespace mcerror
