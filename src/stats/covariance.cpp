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

// The products of each pair of columns, those of two different columns times `cross`.
Eigen::MatrixXd pair_products(const Eigen::Ref<const Eigen::MatrixXd>& x, double cross) {
  Eigen::MatrixXd pairs(x.rows(), x.cols() * (x.cols() + 1) / 2);
  Eigen::Index pair = 0;
  for (Eigen::Index j = 0; j < x.cols(); ++j) {
    for (Eigen::Index i = 0; i <= j; ++i) {
      pairs.col(pair++) = (i == j ? 1 : cross) * x.col(i).cwiseProduct(x.col(j));
    }
  }
  return pairs;
}

// For each row p of `pulls`, the sums over the rows r of (r . p)^2, (r . p)^3 and, if `highest` is
// 4, (r . p)^4. Many pulls share the rows' moments, so that the cost is not their product.
Eigen::MatrixXd power_sums(const Eigen::Ref<const Eigen::MatrixXd>& rows,
                           const Eigen::MatrixXd& pulls, int highest) {
  Eigen::MatrixXd sums = Eigen::MatrixXd::Zero(pulls.rows(), highest - 1);
  if (2 * pulls.rows() <= rows.cols() * (rows.cols() + 1)) {
    Eigen::VectorXd parts(rows.rows());
    for (Eigen::Index k = 0; k < pulls.rows(); ++k) {
      parts.setZero();
      for (Eigen::Index j = 0; j < rows.cols(); ++j) parts += pulls(k, j) * rows.col(j);
      sums(k, 0) = parts.squaredNorm();
      sums(k, 1) = parts.array().cube().sum();
      if (highest == 4) sums(k, 2) = parts.array().square().square().sum();
    }
    return sums;
  }
  const Eigen::MatrixXd pairs = pair_products(rows, 1);
  const Eigen::MatrixXd pull_pairs = pair_products(pulls, 2);
  const auto contract = [&](const Eigen::MatrixXd& moments, const Eigen::MatrixXd& factors) {
    return Eigen::VectorXd(pull_pairs.lazyProduct(moments).cwiseProduct(factors).rowwise().sum());
  };
  const Eigen::VectorXd second = pairs.colwise().sum();
  sums.col(0) = pull_pairs.lazyProduct(second);
  sums.col(1) = contract(pairs.transpose().lazyProduct(rows), pulls);
  if (highest == 4) sums.col(2) = contract(pairs.transpose().lazyProduct(pairs), pull_pairs);
  return sums;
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

Matrix score_roots(const Scores& scores, std::ptrdiff_t length, std::ptrdiff_t stride,
                   const Matrix& basis, const Matrix& gradients) {
  if (length < 1 || stride < length || scores.rows < length || basis.rows != scores.columns ||
      gradients.rows != basis.columns) {
    throw std::invalid_argument("The scores do not match their records.");
  }
  const std::ptrdiff_t records = (scores.rows - length) / stride + 1;
  Eigen::MatrixXd roots(gradients.columns, records);
  roots.setConstant(std::numeric_limits<double>::quiet_NaN());
  Eigen::MatrixXd rows(length, basis.columns);
  for (std::ptrdiff_t record = 0; record < records; ++record) {
    rows = view(scores).middleRows(record * stride, length).lazyProduct(view(basis));
    const Eigen::MatrixXd information = rows.transpose().lazyProduct(rows);
    const Eigen::LLT<Eigen::MatrixXd> factor(information);
    if (!information.allFinite() || factor.info() != Eigen::Success) continue;
    const Eigen::MatrixXd pulls = factor.solve(Eigen::MatrixXd(view(gradients))).transpose();
    const Eigen::ArrayXXd sums = power_sums(rows, pulls, 3);
    const Eigen::VectorXd total = rows.colwise().sum();
    const Eigen::ArrayXd size = sums.col(0).sqrt();
    const Eigen::ArrayXd root = pulls.lazyProduct(total).array() / size;
    roots.col(record) = root + root.square() * sums.col(1) / (3 * size.cube());
  }
  return copy_of(roots);
}

Matrix influence_moments(const Scores& scores, const Matrix& pulls) {
  if (pulls.columns != scores.columns) {
    throw std::invalid_argument("The pulls do not match the scores.");
  }
  const Eigen::MatrixXd directions = view(pulls);
  Eigen::MatrixXd sums = Eigen::MatrixXd::Zero(pulls.rows, 3);
  const std::ptrdiff_t chunk = std::max(kChunk, pulls.rows);
  for (std::ptrdiff_t first = 0; first < scores.rows; first += chunk) {
    sums += power_sums(view(scores).middleRows(first, std::min(chunk, scores.rows - first)),
                       directions, 4);
  }
  return copy_of(sums);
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
