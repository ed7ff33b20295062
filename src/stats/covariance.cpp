#include "stats/covariance.h"

#include <Eigen/Dense>
#include <algorithm>
#include <cmath>
#include <limits>
#include <stdexcept>

namespace mcerror {
namespace {

Eigen::Map<const Eigen::MatrixXd> view(const Matrix& matrix) {
  return {matrix.values.data(), matrix.rows, matrix.columns};
}

Eigen::Map<const Eigen::MatrixXd> view(const Scores& scores) {
  return {scores.values, scores.rows, scores.columns};
}

// Rows handled at a time, so that they stay in the cache.
constexpr std::ptrdiff_t kChunk = 1024;

Matrix copy_of(const Eigen::MatrixXd& matrix) {
  return {matrix.rows(), matrix.cols(), {matrix.data(), matrix.data() + matrix.size()}};
}

// Eigen inverts a matrix of a fixed size up to 4 in closed form, several times faster.
template <int Size>
void run_estimates(const Scores& terms, const Anchor& anchor, double* sums, double* estimates,
                   double* errors) {
  using Square = Eigen::Matrix<double, Size, Size>;
  using Column = Eigen::Matrix<double, Size, 1>;
  const Eigen::Index size =
      Size == Eigen::Dynamic ? static_cast<Eigen::Index>(anchor.theta.size()) : Size;
  const Eigen::Map<const Column> theta(anchor.theta.data(), size);
  const Eigen::Map<const Column> lower(anchor.lower.data(), size);
  const Eigen::Map<const Column> upper(anchor.upper.data(), size);
  const Eigen::Map<const Column> score(sums, size);
  const auto rows = view(terms);
  Square information = Square::Zero(size, size);
  Square inverse = information;
  for (Eigen::Index row = 0; row < terms.rows; ++row) {
    Eigen::Index k = 0;
    for (; k < size; ++k) sums[k] += rows(row, k);
    for (Eigen::Index j = 0; j < size; ++j) {
      for (Eigen::Index i = j; i < size; ++i, ++k) {
        information(i, j) = information(j, i) = sums[k] += rows(row, k);
      }
    }
    if constexpr (Size == Eigen::Dynamic) {
      const Eigen::LLT<Square> factor(information);
      inverse.setZero();
      if (factor.info() == Eigen::Success) inverse = factor.solve(Square::Identity(size, size));
    } else {
      inverse = information.inverse();
    }
    Eigen::Map<Column> estimate(estimates + row * size, size);
    Eigen::Map<Column> error(errors + row * size, size);
    const Column step = inverse.lazyProduct(score);
    if (std::isfinite(step.sum()) && (inverse.diagonal().array() > 0).all()) {
      estimate = (theta + step).cwiseMax(lower).cwiseMin(upper);
      error = inverse.diagonal().cwiseSqrt();
    } else {
      estimate.setConstant(std::numeric_limits<double>::quiet_NaN());
      error = estimate;
    }
  }
}

}  // namespace

Matrix delta_covariance(const Matrix& gradient, const Matrix& covariance) {
  if (covariance.rows != gradient.columns || covariance.columns != gradient.columns) {
    throw std::invalid_argument("The covariance does not match the gradient.");
  }
  const Eigen::MatrixXd half = view(gradient).lazyProduct(view(covariance));
  const Eigen::MatrixXd product = half.lazyProduct(view(gradient).transpose());
  return copy_of((product + product.transpose()) / 2);
}

Matrix invert_information(const Matrix& information) {
  if (information.rows != information.columns) {
    throw std::invalid_argument("The information is not square.");
  }
  const Eigen::LLT<Eigen::MatrixXd> factor(view(information));
  if (!view(information).allFinite() || factor.info() != Eigen::Success) return {};
  return copy_of(factor.solve(Eigen::MatrixXd::Identity(information.rows, information.rows)));
}

// Two rows k apart share lag + 1 - k windows of lag + 1 rows. So the outer product of the windows'
// sums has Bartlett's weights, at a cost that does not grow with the lag.
Matrix score_variance(const Scores& scores, std::ptrdiff_t lag) {
  if (lag < 0) throw std::invalid_argument("The lag is negative.");
  const auto rows = view(scores);
  Eigen::MatrixXd total = Eigen::MatrixXd::Zero(scores.columns, scores.columns);
  Eigen::MatrixXd windows(kChunk, scores.columns);
  Eigen::VectorXd running = Eigen::VectorXd::Zero(scores.columns);
  for (std::ptrdiff_t first = 0; first < scores.rows + lag; first += kChunk) {
    const std::ptrdiff_t size = std::min(kChunk, scores.rows + lag - first);
    for (std::ptrdiff_t j = 0; j < scores.columns; ++j) {
      double sum = running[j];
      for (std::ptrdiff_t i = first; i < first + size; ++i) {
        const double entering = i < scores.rows ? rows(i, j) : 0;
        const double leaving = i > lag ? rows(i - lag - 1, j) : 0;
        sum = lag == 0 ? entering : sum + (entering - leaving);
        windows(i - first, j) = sum;
      }
      running[j] = sum;
    }
    total += windows.topRows(size).transpose().lazyProduct(windows.topRows(size));
  }
  return copy_of(total / static_cast<double>(lag + 1));
}

std::ptrdiff_t bartlett_lag(const Scores& scores) {
  const auto count = static_cast<double>(scores.rows);
  const auto pilot = static_cast<std::ptrdiff_t>(4 * std::pow(count / 100, 2.0 / 9));
  double lag = 0;
  for (std::ptrdiff_t j = 0; j < scores.columns; ++j) {
    const auto column = view(scores).col(j);
    double level = 0;
    double moment = 0;
    // The sum of the `pilot` rows before this one, and the same weighted by their distance.
    double window = 0;
    double weighted = 0;
    for (std::ptrdiff_t i = 0; i < scores.rows; ++i) {
      level += column[i] * (column[i] + 2 * window);
      moment += 2 * column[i] * weighted;
      const double leaving = i >= pilot ? column[i - pilot] : 0;
      window += column[i] - leaving;
      weighted += window - static_cast<double>(pilot) * leaving;
    }
    lag = std::fmax(lag, 1.1447 * std::cbrt(moment / level * (moment / level) * count));
  }
  return static_cast<std::ptrdiff_t>(std::min(lag, std::sqrt(count)));
}

void running_estimates(const Scores& terms, const Anchor& anchor, std::vector<double>& sums,
                       double* estimates, double* errors) {
  const std::size_t size = anchor.theta.size();
  if (anchor.lower.size() != size || anchor.upper.size() != size ||
      sums.size() != size * (size + 3) / 2 ||
      terms.columns != static_cast<std::ptrdiff_t>(sums.size())) {
    throw std::invalid_argument("The sums do not match the parameters.");
  }
  const auto run = size == 1   ? run_estimates<1>
                   : size == 2 ? run_estimates<2>
                   : size == 3 ? run_estimates<3>
                   : size == 4 ? run_estimates<4>
                               : run_estimates<Eigen::Dynamic>;
  run(terms, anchor, sums.data(), estimates, errors);
}

}  // namespace mcerror
